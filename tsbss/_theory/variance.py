"""The asymptotics of principal components, which are set apart by their variances."""

from dataclasses import dataclass

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics.arrays import Array, Indices
from tsbss._theory.autocorrelations import memory_lags, variance_inflation
from tsbss._theory.equations import orthogonal_influence
from tsbss._theory.pairwise_tests import pairwise_pvalues


@dataclass(frozen=True)
class PrincipalAxes:
    """The axes stay perpendicular, so E_ij / λ_j + E_ji / λ_i = 0, whatever the data."""

    variances: Array

    def block_influence(self, sources: Sample, cuts: Indices) -> Array:
        order = np.arange(sources.p)
        slopes = np.sign(order - order[:, None]) / self.variances
        equations = np.zeros((len(cuts) - 1, sources.p, sources.p))
        return orthogonal_influence(sources, cuts, equations, slopes)

    def tie_pvalues(self, sources: Sample) -> Array:
        """Test that a pair's covariance matrix is a multiple of the identity."""

        def series(a: Array, b: Array) -> list[Array]:
            # The log of the variances' ratio, whose error does not grow with the ratio.
            first, second = (np.mean(z * z, axis=1, keepdims=True) for z in (a, b))
            log_ratio = np.log(first / second) + a * a / first - b * b / second
            return [log_ratio, a * b / np.sqrt(first * second)]

        components = sources.project(np.diag(np.sqrt(self.variances)))
        # Squares keep all of the sources' memory, and in simulations need twice the allowance.
        rho = sources.own_autocovariances(memory_lags(sources.n))
        return pairwise_pvalues(components, series, variance_inflation(rho, sources.n // 2))
