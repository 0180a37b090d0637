"""The asymptotics of gSOBI, vSOBI and FixNA.

Each solves T_ij = G_ij - G_ji = 0, where G_ij is the slope of its criterion as source j is added to
source i. For a `Clustering` criterion G_ij = Σ_t ψ_t,i z_t,j, with ψ the slope in each z_t,i.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics import moments, products
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.contrasts import Clustering, Volatility
from tsbss._numerics.fourth_products import cross_block_sums
from tsbss._numerics.own_lags import lag_filter, later
from tsbss._theory.equations import orthogonal_influence
from tsbss._theory.pairwise_tests import pairwise_pvalues
from tsbss._theory.second_order import SecondOrder

Equations = tuple[Array, Array]
"""The block sums of T, and its slopes, as `orthogonal_influence` takes them."""


@dataclass(frozen=True)
class VolatilityTheory:
    """The theory of weight x SOBI's criterion at `linear_lags` + (1 - weight) x `criterion`."""

    criterion: Clustering
    linear_lags: Indices | None = None
    weight: float = 0.0

    def block_influence(self, sources: Sample, cuts: Indices) -> Array:
        return self._influence(sources, cuts, _linear_equations_of_sample)

    def limiting_influence(self, sources: Sample, cuts: Indices) -> Array:
        return self._influence(sources, cuts, linear_equations)

    def _influence(
        self, sources: Sample, cuts: Indices, of_lags: Callable[..., Equations]
    ) -> Array:
        equations = clustering_equations(sources, cuts, self.criterion)
        if self.linear_lags is not None:
            linear = of_lags(sources, cuts, self.linear_lags)
            equations = blended(self.weight, linear, equations)
        return orthogonal_influence(sources, cuts, *equations)

    def tie_pvalues(self, sources: Sample) -> Array:
        tests = [volatility_tie_pvalues(sources, self.criterion.lags)] if self.weight < 1 else []
        if self.linear_lags is not None and self.weight > 0:
            tests.append(SecondOrder(self.linear_lags).tie_pvalues(sources))
        return np.minimum(len(tests) * np.min(tests, axis=0), 1)  # Bonferroni


def blended(weight: float, first: Equations, second: Equations) -> Equations:
    sums, slopes = (weight * a + (1 - weight) * b for a, b in zip(first, second, strict=True))
    return sums, slopes


def linear_equations(sources: Sample, cuts: Indices, lags: Indices) -> Equations:
    """For Σ_k λ_ki², T_ij = 4 Σ_k (λ_ki - λ_kj) (S_k)_ij."""
    rho, rows = sources.own_autocovariances(lags), moments.by_channel(sources.values)
    contrasts = 4 * SecondOrder(lags).contrasts(rho)
    weights = contrasts / sources.count_pairs(lags)[:, None, None]
    sums = products.weighted_block_sums(rows, sources.edges, lags, cuts, weights)
    return sums, (contrasts * rho[:, None, :]).sum(axis=0)


def _linear_equations_of_sample(sources: Sample, cuts: Indices, lags: Indices) -> Equations:
    """The same at the fitted sources, whose lagged matrices are not quite diagonal."""
    sums, slopes = linear_equations(sources, cuts, lags)
    passed, _, flattening = SecondOrder(lags).off_diagonal_terms(sources, cuts)
    return sums + 4 * passed, slopes + 2 * flattening


def clustering_equations(sources: Sample, cuts: Indices, criterion: Clustering) -> Equations:
    z, edges = moments.by_channel(sources.values), sources.edges
    _, weights, pull = Volatility(z, edges, criterion).derivatives(z)
    slope = criterion.inner.slope(z)
    scores = pull * slope
    scores -= scores.mean(axis=1, keepdims=True)  # the effect of having estimated the mean
    sums = cross_block_sums(scores, z, cuts)

    # The second derivative of the criterion of source i along source j.
    bend = (pull * criterion.inner.bend(z)) @ (z * z).T
    for lag, weight in zip(criterion.lags, weights, strict=True):
        own, other = slope * later(slope, edges, lag), z * later(z, edges, lag)
        bend += 2 * weight[:, None] * (own @ other.T)
    return sums - sums.mT, bend - np.vecdot(scores, z)


def volatility_tie_pvalues(sources: Sample, lags: Indices) -> Array:
    """Test that the lagged dependence of a pair's squares is the same in every direction.

    With w = z_i + i z_j, the square of the pair's projection at angle θ is a sum of |w|² and
    w² exp(-2iθ). Its lagged moments depend on θ only through those of |w|² with w², and of w² with
    itself. These two complex numbers, pooled over the lags, get Hotelling's test, which no rotation
    changes. Dividing by 2 + |w|² first keeps heavy tails from costing all the power.
    """

    def series(a: Array, b: Array) -> list[Array]:
        parts = np.array([a * a + b * b, a * a - b * b, 2 * a * b]) / (2 + a * a + b * b)
        parts -= parts.mean(axis=2, keepdims=True)
        nearby = lag_filter(parts.reshape(-1, sources.n), sources.edges, lags, behind=1, ahead=1)
        (size, real, imag), (_, near_real, near_imag) = parts, nearby.reshape(parts.shape)
        return [
            size * near_real,
            size * near_imag,
            real * near_real - imag * near_imag,
            real * near_imag + imag * near_real,
        ]

    return pairwise_pvalues(sources, series)
