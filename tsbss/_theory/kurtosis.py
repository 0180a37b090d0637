"""The asymptotics of FOBI and JADE: those of gFOBI and gJADE at lag 0, and closed forms besides.

The closed forms need three moments of each source: the skewness γ, the excess kurtosis κ, and the
variance r of z³ about its regression on z.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics.arrays import LAG_ZERO, Array, Indices
from tsbss._theory.errors import PairwiseError, RelativeError, SkewedError
from tsbss._theory.fourth_order import GeneralizedFOBI, GeneralizedJADE
from tsbss._theory.independent import NEGLIGIBLE, bounding_weights, gaussian_tie_pvalues, pair_error
from tsbss._theory.pairwise_tests import pairwise_pvalues
from tsbss._theory.refusals import refuse_pairs, require_moments
from tsbss.simulate import IID


@dataclass(frozen=True)
class _ByKurtosis(ABC):
    lags: Indices = field(default_factory=LAG_ZERO.copy)

    def iid_error(self, sources: Sample) -> RelativeError:
        z = sources.values / sources.values.std(axis=0)
        cubes = z * z * z
        third, fourth, sixth = (series.mean(axis=0) for series in (cubes, cubes * z, cubes**2))
        return self._error(third, fourth - 3, sixth - third**2 - fourth**2, sources.n)

    def iid_limit(self, sources: Sequence[IID]) -> RelativeError:
        require_moments(sources, [6] * len(sources))
        kurtoses = np.array([source.excess_kurtosis for source in sources])
        self._refuse_ties(kurtoses, sources)
        third = np.array([source.expect(lambda z: z**3) for source in sources])
        sixth = np.array([source.expect(lambda z: z**6) for source in sources])
        return self._error(third, kurtoses, sixth - third**2 - (kurtoses + 3) ** 2, 1)

    @abstractmethod
    def _error(self, skewness: Array, kurtoses: Array, noise: Array, n: int) -> RelativeError: ...

    @abstractmethod
    def _refuse_ties(self, kurtoses: Array, sources: Sequence[IID]) -> None: ...


@dataclass(frozen=True)
class JADETheory(_ByKurtosis, GeneralizedJADE):
    """For independent sources JADE's equations are FastICA's, with the scores κ z³."""

    def tie_pvalues(self, sources: Sample) -> Array:
        return kurtosis_tie_pvalues(sources)

    def _error(self, skewness: Array, kurtoses: Array, noise: Array, n: int) -> RelativeError:
        counts = np.ones((len(noise), len(noise)))
        return pair_error(kurtoses**2 * noise, kurtoses**2, kurtoses, counts, n)

    def _refuse_ties(self, kurtoses: Array, sources: Sequence[IID]) -> None:
        flat = np.abs(kurtoses) < NEGLIGIBLE
        what = "a Gaussian's kurtosis, so JADE cannot separate them. At most one source may."
        refuse_pairs(np.outer(flat, flat), sources, what)


@dataclass(frozen=True)
class FOBITheory(_ByKurtosis, GeneralizedFOBI):
    """(κ_k - κ_l) E_kl is the mean of the following, where c = z³ - γ - (κ + 3) z.

    c_k z_l + c_l z_k + κ_l z_k z_l + z_k z_l Σ_(m ≠ k, l) (z_m² - 1)
    """

    def _error(self, skewness: Array, kurtoses: Array, noise: Array, n: int) -> RelativeError:
        gaps = kurtoses[:, None] - kurtoses
        weights = 1 / np.where(gaps == 0, np.inf, gaps) / np.sqrt(n)
        own = noise - (kurtoses + 2)
        variance = (own[:, None] + own + (kurtoses + 2).sum() + kurtoses**2) * weights**2
        mirrored = (1 / n - variance - variance.T) / 2  # since E_kl + E_lk = -(S_0)_kl
        np.fill_diagonal(variance, (kurtoses + 2) / (4 * n))
        return SkewedError(PairwiseError(variance, mirrored, 0 * variance), weights, skewness)

    def _refuse_ties(self, kurtoses: Array, sources: Sequence[IID]) -> None:
        what = "the same kurtosis, so FOBI cannot separate them. JADE can, unless it is 0."
        refuse_pairs(np.abs(kurtoses[:, None] - kurtoses) < NEGLIGIBLE, sources, what)


def kurtosis_tie_pvalues(sources: Sample) -> Array:
    """Test that JADE cannot tell two sources apart, as when both are Gaussian.

    Studentised fourth moments have little power under heavy tails, where JADE does best. So a pair
    must instead fail a test of isotropy with bounded terms, and also have kurtoses further from 0
    than rotations of Gaussian white noise do: its 5 cumulants, or 9 if complex, bound those.
    """
    from scipy.special import chdtrc

    z = sources.values / sources.values.std(axis=0)
    kurtoses = (np.abs(z * z) ** 2).mean(axis=0) - 2 - np.abs((z * z).mean(axis=0)) ** 2
    statistics = sources.n * (kurtoses[:, None] ** 2 + kurtoses**2) / 24
    if sources.is_complex:
        return np.maximum(pairwise_pvalues(sources, _spherical_harmonics), chdtrc(9, statistics))
    return np.maximum(gaussian_tie_pvalues(sources), chdtrc(5, statistics))


def _spherical_harmonics(a: Array, b: Array) -> list[Array]:
    """The series of `gaussian_tie_pvalues` for a complex pair, which turns on a sphere."""
    first, second, cross = np.abs(a) ** 2, np.abs(b) ** 2, 2 * a * b.conj()
    x, y, z = cross.real, cross.imag, first - second
    weight, freed = bounding_weights(first + second)
    linear = [part * freed for part in (x, y, z)]
    quadratic = [x * y, y * z, z * x, x * x - y * y, y * y - z * z]
    return linear + [part * weight**2 for part in quadratic]
