"""The asymptotics of methods that separate by non-Gaussianity.

FastICA solves T_ij = M_ij mean(ψ_i z_j) - M_ji mean(ψ_j z_i) = 0 for scores ψ_i of each source.
In the symmetric forms M is all ones; in deflation only the source that is found first counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.fourth_products import cross_block_sums
from tsbss._numerics.functions import Function
from tsbss._numerics.moments import by_channel
from tsbss._theory.equations import orthogonal_influence
from tsbss._theory.errors import PairwiseError
from tsbss._theory.pairwise_tests import pairwise_pvalues
from tsbss._theory.refusals import refuse_pairs, require_moments
from tsbss.simulate import IID

NEGLIGIBLE = 1e-8  # the error of a quadrature


@dataclass(frozen=True)
class FastICATheory:
    """Each source has a function G, and the score outer'(mean G(z) - E G(normal)) G'(z)."""

    functions: tuple[Function, ...]
    outer: Function
    found: Indices | None = None
    """For deflation, when each source was found."""

    def block_influence(self, sources: Sample, cuts: Indices) -> Array:
        z, (scores, bends), counts = by_channel(sources.values), self._scores(sources), self._counts
        sums = cross_block_sums(scores, z, cuts) * counts
        slopes = counts * (bends @ (z * z).T) - counts.T * np.vecdot(scores, z)
        return orthogonal_influence(sources, cuts, sums - sums.mT, slopes)

    def iid_error(self, sources: Sample) -> PairwiseError:
        z, (scores, bends), n = by_channel(sources.values), self._scores(sources), sources.n
        own = np.vecdot(scores, z) / n
        noise, signal = np.vecdot(scores, scores) / n - own**2, own - bends.mean(axis=1)
        return pair_error(noise, signal, (z * z).var(axis=1) - 2, self._counts, n)

    def iid_limit(self, sources: Sequence[IID]) -> PairwiseError:
        weights, counts = self.outer.slope(self._excesses(sources)), self._counts
        noise, signal = np.array(list(map(one_unit_limits, sources, self.functions))).T
        pulls = counts * (weights * signal)[:, None]
        refuse_pairs(
            pulls + pulls.T < NEGLIGIBLE,
            sources,
            "no maximum of this contrast in their directions, so FastICA cannot separate them. At "
            "most one source may be Gaussian; if they are not, use another contrast.",
        )
        kurtoses = np.array([source.excess_kurtosis for source in sources])
        return pair_error(weights**2 * noise, weights * signal, kurtoses, counts, 1)

    def strongest_first(self, sources: Sequence[IID]) -> Self:
        """The theory of a deflation that finds these sources in decreasing order of strength."""
        strengths = np.abs(self._excesses(sources))
        refuse_pairs(
            np.abs(strengths[:, None] - strengths) < NEGLIGIBLE,
            sources,
            "the same strength, so chance decides which of them deflation finds first, and the "
            'limit is not normal. Use method="symmetric".',
        )
        return replace(self, found=(-strengths).argsort().argsort())

    def tie_pvalues(self, sources: Sample) -> Array:
        return gaussian_tie_pvalues(sources)

    @property
    def _counts(self) -> Array:
        """M."""
        p = len(self.functions)
        return np.ones((p, p)) if self.found is None else 1.0 * (self.found[:, None] < self.found)

    def _excesses(self, sources: Sequence[IID]) -> Array:
        """E G(z) - E G(normal); never quite 0, since in a sample it always has a sign."""
        require_moments(sources, [2 * degree_of(function) for function in self.functions])
        pairs = zip(sources, self.functions, strict=True)
        return np.array([s.expect(g.value) - g.gaussian_mean() or 1e-100 for s, g in pairs])

    def _scores(self, sources: Sample) -> tuple[Array, Array]:
        """ψ and ψ', p x T. ψ is centred, which is the effect of having estimated the mean."""
        scores, bends = np.empty((2, sources.p, sources.n))
        for i, (z, function) in enumerate(zip(sources.values.T, self.functions, strict=True)):
            weight = self.outer.slope(
                function.value(z).mean(keepdims=True) - function.gaussian_mean()
            )
            scores[i], bends[i] = weight * function.slope(z), weight * function.bend(z)
        return scores - scores.mean(axis=1, keepdims=True), bends


def pair_error(
    noise: Array, signal: Array, kurtoses: Array, counts: Array, n: int
) -> PairwiseError:
    """The iid covariance of E, from each var c, with c = ψ - z E ψ z, and each δ = E (ψ z - ψ').

    E_ij is the mean of M_ij c_i z_j - M_ji c_j z_i - M_ji δ_j z_i z_j, three uncorrelated terms,
    over M_ij δ_i + M_ji δ_j.
    """
    spread, pulls = counts**2 * noise[:, None], counts * signal[:, None]
    curvature = np.where(pulls + pulls.T == 0, np.inf, pulls + pulls.T)
    variance = (spread + spread.T + pulls.T**2) / curvature**2
    mirrored = pulls.T / curvature - variance  # since E_ji = -(S_0)_ij - E_ij
    np.fill_diagonal(variance, (kurtoses + 2) / 4)
    return PairwiseError(variance / n, mirrored / n, np.zeros_like(variance))


def one_unit_limits(source: IID, function: Function) -> tuple[float, float]:
    """The variance of c, and δ, for ψ = G'."""
    mean, own = source.expect(function.slope), source.expect(lambda z: z * function.slope(z))
    energy = source.expect(lambda z: function.slope(z) ** 2)
    return energy - mean**2 - own**2, own - source.expect(function.bend)


def degree_of(function: Function) -> int:
    """The power of z as which G' grows."""
    near, far = np.abs(function.slope(np.array([[-20.0, 20], [-40, 40]]))).max(axis=1) + 1e-100
    return round(np.log2(far / near))


def gaussian_tie_pvalues(sources: Sample) -> Array:
    """Test that a pair's distribution is the same in every direction, as two Gaussians' is.

    With w = z_i + i z_j, the means of w², w³ and w⁴ times bounding weights are then 0. They get
    Hotelling's test, which no rotation changes. Whitening has fixed the plain mean of w², so the
    weighted one is first freed of it. A pair that the fit has plainly left mixed gets 1.
    """

    def series(a: Array, b: Array) -> list[Array]:
        w, (weight, freed) = a + 1j * b, bounding_weights(a * a + b * b)
        square = w * w
        harmonics = [square * freed, square * w * weight, (square * weight) ** 2]
        return [part for harmonic in harmonics for part in (harmonic.real, harmonic.imag)]

    return np.where(_mixed_by_skewness(sources), 1.0, pairwise_pvalues(sources, series))


def bounding_weights(size: Array) -> tuple[Array, Array]:
    """For pairs x T values of |w|²: the weights, and those less the part that whitening fixes."""
    weight = 1 / (4 + size)
    level = np.vecdot(size * size, weight) / np.vecdot(size, size)
    return weight, weight - level[:, None]


def _mixed_by_skewness(sources: Sample) -> Array:
    """The pairs whose main departure from normality is a skewness that lies off their axes.

    Even contrasts do not see it, and can settle anywhere between two such sources.
    """
    z = by_channel(sources.values)
    squares = z * z
    third, kurtoses = (squares @ z.T / sources.n) ** 2, (squares**2).mean(axis=1) - 3
    own, crossed = np.add.outer(third.diagonal(), third.diagonal()), 3 * (third + third.T)
    # In the negentropy a squared skewness weighs four times as much as a squared kurtosis.
    mainly_skewed = 4 * (own + crossed) > np.add.outer(kurtoses**2, kurtoses**2)
    beyond_chance = sources.n * crossed / 6 > 40
    return mainly_skewed & beyond_chance & (crossed > own / 10)
