"""Compiled operations between each row of a p x T array and its own lags, within segments."""

import numpy as np

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.compiled import compiled

_STRIP = 2048


@compiled
def end_sums(rows: Array, edges: Indices, lags: Indices) -> Array:
    """The sums of the earlier and of the later members of the lag-k pairs: 2 x K x p."""
    sums = np.zeros((2, len(lags), len(rows)))
    for i in range(len(rows)):
        for segment in range(len(edges) - 1):
            values = rows[i, edges[segment] : edges[segment + 1]]
            total = 0.0
            for t in range(len(values)):
                total += values[t]
            for k in range(len(lags)):
                if lags[k] < len(values):
                    sums[0, k, i] += total
                    sums[1, k, i] += total
                    for t in range(lags[k]):
                        sums[0, k, i] -= values[len(values) - 1 - t]
                        sums[1, k, i] -= values[t]
    return sums


@compiled
def weighted_neighbours(
    rows: Array, edges: Indices, lags: Indices, weights: Array, centres: Array
) -> Array:
    """Σ_k w_0k (x_(t-k) - c_0k) + w_1k (x_(t+k) - c_1k), where those exist; w, c are 2 x K x p."""
    result = np.zeros(rows.shape)
    for i in range(len(rows)):
        for segment in range(len(edges) - 1):
            values = rows[i, edges[segment] : edges[segment + 1]]
            out = result[i, edges[segment] : edges[segment + 1]]
            for start in range(0, len(values), _STRIP):
                stop = min(start + _STRIP, len(values))
                for k in range(len(lags)):
                    for side in range(2):
                        shift = lags[k] if side else -lags[k]
                        low = max(start, -shift)
                        source, target = values[low + shift : max(stop + shift, 0)], out[low:]
                        weight, centre = weights[side, k, i], centres[side, k, i]
                        for t in range(len(source)):
                            target[t] += weight * (source[t] - centre)
    return result


def lag_filter(
    rows: Array, edges: Indices, lags: Indices, behind: Array | float = 0, ahead: Array | float = 0
) -> Array:
    """Σ_k behind_k x_(t-k) + ahead_k x_(t+k), where those exist. The weights broadcast to K x p."""
    weights = np.empty((2, len(lags), len(rows)))
    weights[0], weights[1] = behind, ahead
    return weighted_neighbours(rows, edges, lags, weights, np.zeros(weights.shape))


@compiled
def later(rows: Array, edges: Indices, lag: int) -> Array:
    """x_(t+lag) at each t, and 0 where that lies outside its segment; lag may be negative."""
    shifted = np.zeros(rows.shape)
    for i in range(len(rows)):
        for segment in range(len(edges) - 1):
            start, stop = edges[segment] + max(-lag, 0), edges[segment + 1] - max(lag, 0)
            source, target = rows[i, start + lag :], shifted[i, start:]
            for t in range(stop - start):
                target[t] = source[t]
    return shifted


@compiled
def shifted_blocks(rows: Array, starts: Indices, shifts: Indices) -> Array:
    """Each block, from its start to the next, taken from `shift` later; the series wraps around."""
    n, result = rows.shape[1], np.empty(rows.shape)
    times = np.empty(n, np.uint64)  # unsigned, which spares the check for negative indices
    for block in range(len(starts)):
        for t in range(starts[block], starts[block + 1] if block + 1 < len(starts) else n):
            times[t] = t + shifts[block] - n * (t + shifts[block] >= n)
    for i in range(len(rows)):
        source, target = rows[i], result[i]
        for t in range(n):
            target[t] = source[times[t]]
    return result
