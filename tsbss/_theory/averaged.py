"""TDSEP's asymptotics, which are AMUSE's for a mean of lagged matrices, and TFS's test for ties."""

from dataclasses import dataclass

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.moments import by_channel
from tsbss._numerics.own_lags import lag_filter
from tsbss._numerics.windows import spectrograms
from tsbss._theory.autocorrelations import (
    long_autocorrelations,
    product_covariances,
    variance_inflation,
)
from tsbss._theory.pairwise_tests import pairwise_pvalues
from tsbss._theory.second_order import SecondOrder


class _EqualContrasts(SecondOrder):
    def contrasts(self, autocorrelations: Array) -> Array:
        return np.ones(autocorrelations.shape + autocorrelations.shape[1:])


@dataclass(frozen=True)
class Averaged:
    """Not a `SecondOrder`: autocorrelations can cancel, so the weakest rows need not be noise."""

    lags: Indices

    def block_influence(self, sources: Sample, cuts: Indices) -> Array:
        return _EqualContrasts(self.lags).limiting_influence(sources, cuts)

    def tie_pvalues(self, sources: Sample) -> Array:
        """Test that a pair's averaged matrix is a multiple of its covariance matrix."""
        shares = 1 / sources.count_pairs(self.lags)[:, None] / len(self.lags)

        def series_of(a: Array, b: Array) -> list[Array]:
            next_a, next_b = (lag_filter(z, sources.edges, self.lags, ahead=shares) for z in (a, b))
            common = (a * next_a + b * next_b).mean(axis=1, keepdims=True) / 2
            next_a, next_b = next_a - common * a, next_b - common * b
            return [a * next_a - b * next_b, a * next_b + b * next_a]

        inflation = variance_inflation(sources.own_autocovariances(self.lags), sources.n)
        return pairwise_pvalues(sources, series_of, inflation)


def spectrogram_tie_pvalues(sources: Sample, window: int, n_times: int) -> Array:
    """Test that a pair's 2 x 2 time-frequency matrices are all multiples of the identity.

    Then their traceless parts in the first and last thirds of a time, which share no data, are
    correlated only through the sources' memory, which is taken out. Their inner product is the
    same for every rotation of the pair.
    """
    from scipy.special import ndtr

    n_times = max(1, min(n_times, 2 * sources.n // (3 * window)))
    thirds = spectrograms(sources.values, sources.edges, np.eye(sources.p), window, 3 * n_times)
    third = sources.n / (3 * n_times)
    rho = long_autocorrelations(by_channel(sources.values), int(3 * third))
    carried = product_covariances(rho, third, 2 * third) / product_covariances(rho, third)
    total, squares, neighbours = np.zeros((3, sources.p, sources.p))
    for first, last in zip(thirds[::3], thirds[2::3], strict=False):
        own = np.array([first, last]).diagonal(axis1=2, axis2=3)
        parts = np.array([(own[..., None] - own[:, :, None]) / 2, [first, last]])
        products = (parts.prod(axis=1) - carried * (parts**2).mean(axis=1)).sum(axis=0)
        total, squares = total + products.sum(axis=0), squares + (products**2).sum(axis=0)
        neighbours += (products[1:] * products[:-1]).sum(axis=0)  # a peak spills into them
    pvalues = ndtr(-total / np.sqrt(squares + 2 * np.maximum(neighbours, 0) + 1e-300))
    np.fill_diagonal(pvalues, 1)
    return pvalues
