"""The asymptotics of WASOBI.

Write e_ij for source j after the filter that turns source i into innovations of unit variance, and
h_ij for its variance. WASOBI solves mean(e_ii e_ij) = 0 for all i ≠ j, so that to first order

    mean(e_ii e_ij) + h_ij E_ij + E_ji = 0
"""

from dataclasses import dataclass

import numpy as np

from tsbss._core.errors import require_memory
from tsbss._core.sample import Sample
from tsbss._numerics import moments, products
from tsbss._numerics.arrays import LAG_ZERO, Array, Indices
from tsbss._numerics.densities import has_all_lags
from tsbss._numerics.least_squares_ar import innovation_filters, log_innovation_variances
from tsbss._numerics.own_lags import lag_filter
from tsbss._numerics.windows import lag_covariances
from tsbss._theory.second_order import SecondOrder


def window_covariances(x: Sample, order: int, basis: Array) -> Array:
    """The covariances of `x @ basis.T` between the places 0 ≤ a ≤ b ≤ order of a window."""
    require_memory(
        3 * ((order + 1) * len(basis)) ** 2,
        f"The covariances of {len(basis):,} channels at {order:,} lags",
        "Use a lower order or fewer channels.",
    )
    lags = np.arange(order + 1)
    sums = x.autocovariances(lags, basis) * moments.divisors(x.edges, lags)[:, None, None]
    return lag_covariances(x.values, x.edges, basis, sums) / x.count_pairs(lags[-1:])


def interference(entries: Array) -> Array:
    """The limit of T var E_ij, from each source's row of window covariances; 0 on the diagonal.

    For Gaussian autoregressions it is the Cramér-Rao bound.
    """
    passed = _passed_variances(entries)
    limits = passed.T / _determinants(passed)
    np.fill_diagonal(limits, 0)
    return limits


def _passed_variances(entries: Array) -> Array:
    """h, p x p."""
    return log_innovation_variances(entries)[1] @ entries.T


def _determinants(passed: Array) -> Array:
    """Of each pair's equations; 0 for sources with equal spectra, and never negative."""
    return np.maximum(passed * passed.T - 1, 1e-12)


@dataclass(frozen=True)
class WeightedSecondOrder:
    """The theory of WASOBI with autoregressions of this order."""

    order: int

    def block_influence(self, sources: Sample, cuts: Indices) -> Array:
        rows, edges, p = moments.by_channel(sources.values), sources.edges, sources.p
        entries = window_covariances(sources, self.order, np.eye(p)).diagonal(axis1=1, axis2=2).T
        passed = _passed_variances(entries)
        usable, lags = has_all_lags(edges, self.order), np.arange(self.order + 1)
        equations = np.empty((len(cuts) - 1, p, p))
        for i, own_filter in enumerate(innovation_filters(entries)):
            errors = lag_filter(rows, edges, lags, behind=own_filter[::-1, None])
            errors *= errors[i] * usable / usable.sum()
            equations[:, i] = np.add.reduceat(errors, cuts[:-1], axis=1).T
        influence = (equations.mT - passed.T * equations) / _determinants(passed)
        variances = products.own_block_sums(rows, edges, LAG_ZERO, cuts)[:, 0] / (sources.n - 1)
        influence[:, range(p), range(p)] = -variances / 2
        return influence

    def tie_pvalues(self, sources: Sample) -> Array:
        return SecondOrder(np.arange(1, self.order + 1)).tie_pvalues(sources)
