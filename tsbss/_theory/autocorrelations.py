"""The sampling error of each source's own autocorrelations, and what persistence does to it."""

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics import moments, products
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.long_run import block_cuts, long_run_draws

_SHORTFALL = 16  # set by simulating tied autoregressions: T from 100 to 1,000, and 1 to 50 lags


def autocorrelation_influence(sources: Sample, lags: Indices, cuts: Indices) -> Array:
    """What the time points between consecutive `cuts` add to that error: blocks x K x p."""
    lags, rows = np.concatenate(([0], lags)), moments.by_channel(sources.values)
    sums = products.own_block_sums(rows, sources.edges, lags, cuts)
    sums /= moments.divisors(sources.edges, lags)[:, None]
    return sums[:, 1:] - sums[:, 1:].sum(axis=0) * sums[:, :1]


def autocorrelation_draws(sources: Sample, lags: Indices) -> Array:
    """Draws x K x p of that error, valid under volatility clustering."""
    cuts = block_cuts(sources.n, 8 * (len(lags) + 1) * sources.p)
    return long_run_draws(autocorrelation_influence(sources, lags, cuts), cuts)


def memory_lags(n: int) -> Indices:
    """Where to measure the sources' memory, for a test whose own lags do not cover it."""
    return np.arange(1, min(n // 4, 50) + 1)


def variance_inflation(rho: Array, n: int) -> Array:
    """For each pair, the factor that makes good a long-run variance estimated from n time points.

    That falls short by a share that grows as the pair's memory over n. `rho` is K x p, from lag 1.
    """
    return 1 + _SHORTFALL * np.maximum(1 + 2 * rho.T @ rho, 1) / n


def long_autocorrelations(rows: Array, count: int) -> Array:
    """Up to a factor, p x `count` from lag 0. One divisor for all keeps them a valid sequence."""
    from scipy.fft import irfft, next_fast_len, rfft

    size = next_fast_len(rows.shape[1] + count, real=True)
    return np.array([irfft(np.abs(rfft(row, size)) ** 2, size)[:count] for row in rows])


def product_covariances(rho: Array, length: float, shift: float = 0) -> Array:
    """Of the sums of z_i z_j over two stretches of this length that begin `shift` apart.

    The product of independent sources has the autocorrelations ρ_i ρ_j; `rho` is p x lags, from 0.
    """
    lags = np.arange(rho.shape[1])
    overlaps = np.maximum(length - np.abs([lags - shift, lags + shift]), 0).sum(axis=0)
    overlaps[0] /= 2
    return rho * overlaps @ rho.T
