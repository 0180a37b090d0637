"""Spectral densities from autocorrelations, at the N frequencies π (n + ½) / N.

Densities are scaled to a mean of 1. A mean over these frequencies is an exact integral for cosine
polynomials of degree below 2N.
"""

import numpy as np

from tsbss._numerics.arrays import Array, Indices


def frequencies(n: int) -> Array:
    return np.pi * (np.arange(n) + 0.5) / n


def truncated_spectra(autocorrelations: Array, n: int) -> Array:
    """p x n densities of series whose autocorrelations are these, from lag 0, and then 0."""
    from scipy.fft import dct

    return dct(autocorrelations.T, type=3, n=n)


def gain(polynomials: Array, n: int) -> Array:
    """The squared modulus on the unit circle of each row's polynomial, constant term first."""
    half_step = np.exp(-0.5j * np.pi / n * np.arange(polynomials.shape[-1]))
    return np.abs(np.fft.fft(polynomials * half_step, 2 * n)[..., :n]) ** 2


def usual_order(n_obs: int) -> int:
    """The highest order of autoregression that is tried: 10 log10 T."""
    return int(10 * np.log10(n_obs))


def autoregressions(autocorrelations: Array, n_obs: int) -> tuple[Array, Indices]:
    """The Yule-Walker fit with the least AIC to each column of autocorrelations, from lag 0.

    Returns rows of (1, -φ_1, -φ_2, ...), and the orders.
    """
    rho = autocorrelations.T
    polynomial = np.zeros_like(rho)
    polynomial[:, 0] = 1
    variance, valid = np.ones(len(rho)), np.ones(len(rho), dtype=bool)
    best, best_variance, orders = polynomial.copy(), variance.copy(), np.zeros(len(rho), dtype=int)
    for order in range(1, rho.shape[1]):  # Levinson and Durbin's recursion
        partial = np.vecdot(polynomial[:, :order], rho[:, order:0:-1]) / variance
        valid &= np.abs(partial) < 1  # sample autocorrelations need not be those of any process
        partial = partial * valid
        polynomial[:, : order + 1] -= partial[:, None] * polynomial[:, order::-1]
        variance = variance * (1 - partial**2)
        better = np.log(variance / best_variance) + 2 * (order - orders) / n_obs < 0
        best[better], best_variance[better] = polynomial[better], variance[better]
        orders[better] = order
    return best, orders


def rational_spectra(ar: Array, ma: Array, at_least: int, at_most: int) -> Array:
    """p x N densities |ma|² / |ar|², on a grid fine enough to resolve their sharpest peaks."""
    n, previous = max(at_least, ar.shape[1], ma.shape[1], 64), np.zeros(len(ar))
    while True:
        spectra = gain(ma, n) / gain(ar, n)
        energy = (spectra**2).mean(axis=1)
        if n >= at_most or np.allclose(energy, previous, rtol=1e-6, atol=0):
            return spectra / spectra.mean(axis=1, keepdims=True)
        n, previous = 2 * n, energy
