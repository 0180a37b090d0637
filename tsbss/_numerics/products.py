"""Compiled sums of lagged products.

Kernels take the series as a C-ordered p x T array, one channel a row, so that time is contiguous.
`edges` are the boundaries of the segments, from 0 to T: no pair of time points crosses one.
"""

import numpy as np

from tsbss._numerics.arrays import Array, Indices, chunks
from tsbss._numerics.compiled import compiled, inlined

STRIP = 512  # time points that are multiplied at once, so that they stay in the nearest cache


@inlined
def _aligned_zeros(n_rows: int) -> Array:
    """Strips that start on a cache line."""
    memory = np.zeros(n_rows * STRIP + 8)
    skip = (8 - np.int64(memory.ctypes.data) // 8 % 8) % 8
    return memory[skip : skip + n_rows * STRIP].reshape((n_rows, STRIP))


@inlined
def _copy(source: Array, target: Array, length: int) -> None:
    for t in range(length):
        target[t] = source[t]


@inlined
def _neighbours(
    row: Array, lag: int, start: int, stop: int, edges: Indices, segment: int, out: Array
) -> None:
    """out[t - start] = row[t + lag] + row[t - lag], each where it lies in the segment of t."""
    while edges[segment] < stop:
        low, high = max(edges[segment], start), min(edges[segment + 1], stop)
        has_past = min(max(edges[segment] + lag, low), high)
        lacks_future = min(max(edges[segment + 1] - lag, low), high)
        first, last = min(has_past, lacks_future), max(has_past, lacks_future)
        _copy(row[low + lag :], out[low - start :], first - low)
        ahead, behind, middle = row[first + lag :], row[first - lag :], out[first - start :]
        if has_past <= lacks_future:
            for t in range(last - first):
                middle[t] = ahead[t] + behind[t]
        else:
            for t in range(last - first):
                middle[t] = 0.0
        _copy(row[last - lag :], out[last - start :], high - last)
        segment += 1


@inlined
def _weighted(
    row: Array, lag: int, start: int, stop: int, edges: Indices, segment: int, out: Array, by: Array
) -> None:
    """out[t - start] = 2 row[t] by[t + lag], where t + lag lies in the segment of t."""
    for t in range(stop - start):
        out[t] = 0.0
    while edges[segment] < stop:
        low = max(edges[segment] - min(lag, 0), start)
        high = min(edges[segment + 1] - max(lag, 0), stop)
        values, weights, target = row[low:], by[low + lag :], out[low - start :]
        for t in range(high - low):
            target[t] = 2 * values[t] * weights[t]
        segment += 1


@inlined
def _add_tile(left: Array, i: int, right: Array, length: int, out: Array, j: int) -> None:
    """Twelve inner products at once, which with their operands fill sixteen registers."""
    a0, a1, a2 = left[i], left[i + 1], left[i + 2]
    b0, b1, b2, b3 = right[0], right[1], right[2], right[3]
    s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = s30 = s31 = s32 = 0.0
    for t in range(length):
        u0, u1, u2 = a0[t], a1[t], a2[t]
        v = b0[t]
        s00, s01, s02 = s00 + v * u0, s01 + v * u1, s02 + v * u2
        v = b1[t]
        s10, s11, s12 = s10 + v * u0, s11 + v * u1, s12 + v * u2
        v = b2[t]
        s20, s21, s22 = s20 + v * u0, s21 + v * u1, s22 + v * u2
        v = b3[t]
        s30, s31, s32 = s30 + v * u0, s31 + v * u1, s32 + v * u2
    tile = (s00, s01, s02, s10, s11, s12, s20, s21, s22, s30, s31, s32)
    for n in range(12):
        out[j + n // 3, i + n % 3] += tile[n]


def block_sums(
    rows: Array, edges: Indices, lags: Indices, cuts: Indices, weights: Array | None = None
) -> Array:
    """Sums of x_t,i (x_(t+k),j + x_(t-k),j) / 2 over the t between consecutive `cuts`.

    The result is blocks x lags x p x p. Over all t the sum is symmetric in i and j, so only
    i <= j is computed, and mirrored. With `weights` the sums are of x_t,i x_t,j w_(t+k).
    """
    return _block_sums(rows, edges, lags, cuts, weights)  # a default would be compiled apart


@compiled
def _block_sums(
    rows: Array, edges: Indices, lags: Indices, cuts: Indices, weights: Array | None
) -> Array:
    p, n_lags = len(rows), len(lags)
    sums = np.empty((len(cuts) - 1, n_lags, p, p))
    present, shifted = _aligned_zeros(p + 3), _aligned_zeros(4)
    segment = 0
    for block in range(len(cuts) - 1):
        table = np.zeros((p * n_lags + 3, p + 3))  # a row for each channel j and lag
        for start in range(cuts[block], cuts[block + 1], STRIP):
            stop = min(start + STRIP, cuts[block + 1])
            while edges[segment + 1] <= start:
                segment += 1
            for i in range(p):
                _copy(rows[i, start:], present[i], stop - start)
            for first in range(0, p * n_lags, 4):
                last = min(first + 4, p * n_lags) - 1
                for n in range(first, last + 1):
                    row, lag, out = rows[n // n_lags], lags[n % n_lags], shifted[n - first]
                    if weights is None:
                        _neighbours(row, lag, start, stop, edges, segment, out)
                    else:
                        _weighted(row, lag, start, stop, edges, segment, out, weights)
                for i in range(0, last // n_lags + 1, 3):
                    _add_tile(present, i, shifted, stop - start, table, first)
        for k in range(n_lags):
            for j in range(p):
                for i in range(j + 1):
                    sums[block, k, i, j] = sums[block, k, j, i] = table[j * n_lags + k, i] / 2
    return sums


@compiled
def own_block_sums(rows: Array, edges: Indices, lags: Indices, cuts: Indices) -> Array:
    """Sums of x_t,i x_(t+k),i over the t between consecutive `cuts`: blocks x lags x p."""
    sums = np.zeros((len(cuts) - 1, len(lags), len(rows)))
    segment = 0
    for block in range(len(cuts) - 1):
        start = cuts[block]
        while start < cuts[block + 1]:
            while edges[segment + 1] <= start:
                segment += 1
            end = edges[segment + 1]
            stop = min(start + 4 * STRIP, cuts[block + 1], end)
            for i in range(len(rows)):
                now = rows[i, start:stop]
                for k in range(len(lags)):
                    later = rows[i, start + lags[k] : min(stop + lags[k], end)]
                    total = 0.0
                    for t in range(len(later)):
                        total += now[t] * later[t]
                    sums[block, k, i] += total
            start = stop
    return sums


@compiled
def studentised_squares(rows: Array, edges: Indices, lags: Indices) -> Array:
    """For i <= j, (Σ u)² / Σ u² summed over lags, with u = x_t,i x_(t+k),j + x_t,j x_(t+k),i."""
    p = len(rows)
    total = np.zeros((p, p))
    for lag in lags:
        sums, squares = np.zeros((p, p)), np.zeros((p, p))
        for segment in range(len(edges) - 1):
            end = edges[segment + 1] - lag
            for start in range(edges[segment], end, STRIP):
                stop = min(start + STRIP, end)
                for i in range(p):
                    now_i, later_i = rows[i, start:stop], rows[i, start + lag : stop + lag]
                    for j in range(i, p):
                        now_j, later_j = rows[j, start:stop], rows[j, start + lag : stop + lag]
                        linear = square = 0.0
                        for t in range(stop - start):
                            u = now_i[t] * later_j[t] + now_j[t] * later_i[t]
                            linear += u
                            square += u * u
                        sums[i, j] += linear
                        squares[i, j] += square
        for i in range(p):
            for j in range(i, p):
                if squares[i, j] > 0:
                    total[i, j] += sums[i, j] ** 2 / squares[i, j]
    return total


def weighted_block_sums(
    rows: Array, edges: Indices, lags: Indices, cuts: Indices, weights: Array
) -> Array:
    """`block_sums` times K x p x p weights, added over the lags a few blocks at a time."""
    result = np.empty((len(cuts) - 1, len(rows), len(rows)))
    for some in chunks(len(result), weights.size):
        sums = block_sums(rows, edges, lags, cuts[some.start : some.stop + 1])
        np.einsum("bkij,kij->bij", sums, weights, out=result[some])
    return result
