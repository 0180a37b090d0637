"""Mixing that changes over time: A_t = Σ_j f_j(t) A_j, with f_0 = 1.

Series are p x T arrays, and a basis holds the m functions f_j at the same T times.
"""

from typing import NamedTuple

import numpy as np

from tsbss._numerics.arrays import Array, Indices, chunks
from tsbss._numerics.moments import pair_sums

LEAST_SCALE = 0.05


class Drift(NamedTuple):
    """The functions of time: 1 and a line from -1 to 1, or 1, a cosine and a sine."""

    n_rows: int
    """The length of the recording, gaps included."""
    frequency: float | None

    @property
    def middle(self) -> float:
        return (self.n_rows - 1) / 2

    def basis(self, times: Array) -> Array:
        if self.frequency is None:
            return np.array([np.ones(len(times)), times / self.middle - 1])
        phases = 2 * np.pi * self.frequency * times
        return np.array([np.ones(len(times)), np.cos(phases), np.sin(phases)])


def normal_equations(
    rows: Array, basis: Array, edges: Indices, lags: Indices
) -> tuple[Array, Array]:
    """For regressing the symmetrised x_t x_(t+k)' on the symmetrised f_a(t) f_b(t + k).

    Returns the regressors' cross-products, K x m² x m², and their products with the response,
    K x m² x p x p. Both are lagged sums of series that were multiplied by the basis.
    """
    m, (p, n), depth = len(basis), rows.shape, len(lags)

    def modulated_sums(series: Array) -> Array:
        width = len(series)
        sums = pair_sums((basis[:, None] * series).reshape(-1, n).T, edges, lags)
        sums = sums.reshape(depth, m, width, m, width).swapaxes(2, 3)
        return (sums + sums.mT) / 2

    gram, sums = modulated_sums(basis), modulated_sums(rows)
    return gram.reshape(depth, m * m, m * m), sums.reshape(depth, m * m, p, p)


def rates_from(slopes: Array, autocovariances: Array, weights: Array, ridge: float) -> Array:
    """The F that minimises Σ_k w_k ‖slope_k - F Λ_k - Λ_k F'‖², for each of K x m x p x p slopes.

    With the K x p diagonals Λ_k, each pair of entries is a regression of its own: F's symmetric
    part on λ_i + λ_j, and its antisymmetric part on λ_j - λ_i, which `ridge` keeps from vanishing.
    """
    roots = np.sqrt(weights)[:, None]
    own, slopes = roots * autocovariances, roots[:, None, None] * slopes
    total, gap = own[:, :, None] + own[:, None, :], own[:, None, :] - own[:, :, None]
    totals, both, gaps = (total**2).sum(0), (total * gap).sum(0), (gap**2).sum(0) + ridge
    on_total, on_gap = (np.einsum("kmij,kij->mij", slopes, by) for by in (total, gap))
    return ((gaps - both) * on_total + (totals - both) * on_gap) / (totals * gaps - both**2)


def kept_invertible(rates: Array) -> Array:
    """The rates F, cut back where I + Σ_j f_j F_j would shrink a direction below `LEAST_SCALE`.

    A burst of volatility asks for a steeper change of scale than an invertible mixing can make.
    """
    if np.linalg.norm(np.concatenate(rates), 2) <= 1 - LEAST_SCALE:
        return rates
    phases = np.linspace(0, 2 * np.pi, 2 if len(rates) == 1 else 16, endpoint=False)
    for extreme in np.column_stack([np.cos(phases), np.sin(phases)])[:, : len(rates)]:
        values, vectors = np.linalg.eig(np.tensordot(extreme, rates, 1))
        if (lack := np.maximum(LEAST_SCALE - 1 - values.real, 0)).any():
            rates = rates + extreme[:, None, None] * (vectors * lack @ np.linalg.inv(vectors)).real
    return rates


def solve_each(terms: Array, basis: Array, rows: Array) -> Array:
    """The series z with Σ_j f_j(t) terms_j z_t = rows_t at each time."""
    solved = np.empty(rows.shape)
    for some in chunks(rows.shape[1], terms[0].size):
        matrices = np.tensordot(basis[:, some].T, terms, 1)
        solved[:, some] = np.linalg.solve(matrices, rows[:, some].T[:, :, None])[:, :, 0].T
    return solved


def strongest_frequency(sources: Array, times: Indices, lags: Indices, acf: Array) -> float:
    """In cycles per row, where the products of roughly separated sources have their sharpest peak.

    Periodic stretching shows in the products z_i z_j, and periodic turning in their lagged products
    weighted by λ_ki - λ_kj. Each periodogram is divided by its local level before they are added,
    since the products of persistent sources have much power at low frequencies anyway.
    """
    from scipy.fft import next_fast_len, rfft

    n, p = int(times[-1]) + 1, len(sources)
    reach, size = int(lags.max()), next_fast_len(4 * n, real=True)
    padded, observed = np.zeros((p, n + 2 * reach), np.float32), np.zeros(n, np.float32)
    padded[:, reach + times], observed[times] = sources, 1
    z, power = padded[:, reach : reach + n], np.zeros(size // 2 + 1)
    bands = _widening_bands(len(power), 24 * size // n)
    widths = np.diff(bands)
    for j in range(p):
        around = np.array([padded[j, reach + k :][:n] + padded[j, reach - k :][:n] for k in lags])
        turning = (acf[:, :j] - acf[:, [j]]).T.astype(np.float32) @ around * z[:j]
        products = np.concatenate([z[: j + 1] * z[j], turning])
        products -= observed * (products.sum(axis=1, keepdims=True) / len(times))
        for some in chunks(len(products), size, 2**19):
            periodograms = np.abs(rfft(products[some], size)) ** 2 + 1e-20
            # Geometric means, which a line hardly moves.
            levels = np.add.reduceat(np.log(periodograms), bands[:-1], axis=1) / widths
            periodograms *= np.exp(-levels).astype(np.float32).repeat(widths, axis=1)
            power += periodograms.sum(axis=0)
    slowest = -(-size // n)  # one cycle in the recording
    peak = slowest + int(power[slowest:-slowest].argmax())
    before, at, after = np.log(power[peak - 1 : peak + 2] + 1e-300)
    shift = (before - after) / (2 * min(before + after - 2 * at, -1e-300))
    return float(peak + np.clip(shift, -0.5, 0.5)) / size


def _widening_bands(n_points: int, first: int) -> Indices:
    """Edges from 0 to `n_points`, each about half as far again as the one before."""
    first = min(first, n_points)
    count = 1 + int(np.log(n_points / first) / np.log(1.5))
    return np.append(0, np.geomspace(n_points, first, count).round().astype(int)[::-1])
