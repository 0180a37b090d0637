"""The long-run covariance of a series, from its sums over consecutive blocks.

The block sums are projected on their slower cosines. Each projection is, in the limit, an
independent draw of the error of the whole sum. In a persistent series the faster of them are too
small, so the spectrum of an autoregression is fitted to them and divided out. The covariance is the
draws' mean outer product, with as many degrees of freedom as there are draws, and it need never
be formed.
"""

import numpy as np

from tsbss._numerics.arrays import Array, Indices, chunks

_BLOCK_ELEMENTS = 2**24


def block_cuts(n: int, width: int, most: int = 4096) -> Indices:
    """Boundaries of blocks of about n^(1/3) points, longer if each has many (`width`) sums."""
    affordable = max(_BLOCK_ELEMENTS // width, 128)
    n_blocks = min(max(round(n ** (2 / 3)), 8), affordable, most, n)
    return np.arange(n_blocks + 1) * n // n_blocks


def long_run_draws(block_sums: Array, cuts: Indices) -> Array:
    """Draws of the error of `block_sums.sum(axis=0)`, stacked along axis 0."""
    from scipy.fft import dct

    n_blocks = len(block_sums)
    flat = block_sums.reshape(n_blocks, -1)
    shares = np.diff(cuts)[:, None] / cuts[-1]
    n_draws = max(1, (n_blocks - 1) // 2)
    squared_frequency = np.arange(1, n_draws + 1)[:, None] ** 2.0
    # The spectrum is S / (1 + κ f²): from flat to halved by the first frequency.
    kappas = np.append(0, np.geomspace(0.05 / n_draws**2, 1, 60))
    penalties = np.exp(-np.log1p(squared_frequency * kappas).mean(axis=0))
    draws = np.empty((n_draws, flat.shape[1]))
    for columns in chunks(flat.shape[1], n_blocks):
        centred = flat[:, columns] - shares * flat[:, columns].sum(axis=0)
        cosines = dct(centred, axis=0, norm="ortho")[1 : n_draws + 1]
        power = cosines**2
        level, tilt = power.sum(axis=0), (power * squared_frequency).sum(axis=0)
        whittle = (level[:, None] + tilt[:, None] * kappas) * penalties
        kappa = kappas[whittle.argmin(axis=1)]
        draws[:, columns] = cosines * np.sqrt(n_blocks * (1 + kappa * squared_frequency))
    return draws.reshape(-1, *block_sums.shape[1:])
