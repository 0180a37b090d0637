"""The first passes over a series: the copy with a channel in each row, and its centring."""

import numpy as np

from tsbss._numerics.arrays import Array, chunks
from tsbss._numerics.compiled import compiled
from tsbss._numerics.threads import in_parallel, shares

_SMALL = 2**15
_WORTH_A_THREAD = 2**19  # values


def copy_table(source: Array, target: Array) -> None:
    """Into a table whose columns are contiguous, in tiles that stay in the cache."""
    if source.size <= _SMALL:
        target[:] = source
        return
    p = source.shape[1]
    is_usual = source.dtype == target.dtype == float and source.flags.c_contiguous
    is_usual &= source.flags.aligned and target.flags.f_contiguous and p > 1

    def copy_piece(piece: slice) -> None:
        if is_usual:
            _transpose(np.asarray(source), target.T, piece.start, piece.stop)
            return
        for rows in chunks(piece.stop - piece.start, p, max(_SMALL, 64 * p)):
            target[piece][rows] = source[piece][rows]

    in_parallel(copy_piece, shares(len(source), source.size, _WORTH_A_THREAD))


@compiled
def _transpose(table: Array, rows: Array, first: int, last: int) -> None:
    """Four columns at a time, which is up to twice as fast as NumPy's one."""
    p = len(rows)
    for start in range(first, last, 256):
        tile = table[start : min(start + 256, last)]
        for j in range(0, p - 3, 4):
            a, b = rows[j, start:], rows[j + 1, start:]
            c, d = rows[j + 2, start:], rows[j + 3, start:]
            for t in range(len(tile)):
                a[t], b[t], c[t], d[t] = tile[t, j], tile[t, j + 1], tile[t, j + 2], tile[t, j + 3]
        for j in range(p - p % 4, p):
            a = rows[j, start:]
            for t in range(len(tile)):
                a[t] = tile[t, j]


def centre(rows: Array) -> Array:
    """Subtract each row's mean in place, and return the means."""
    if rows.size < 2 * _WORTH_A_THREAD:
        return _centre(rows)
    means = np.empty(len(rows))

    def centre_some(some: slice) -> None:
        means[some] = _centre(rows[some])

    in_parallel(centre_some, shares(len(rows), rows.size, _WORTH_A_THREAD))
    return means


@compiled
def _centre(rows: Array) -> Array:
    means = np.empty(len(rows))
    for i in range(len(rows)):
        row = rows[i]
        origin, total = row[0], 0.0  # measuring from the first value keeps a large offset harmless
        for t in range(len(row)):
            total += row[t] - origin
        mean = origin + total / len(row)
        for t in range(len(row)):
            row[t] -= mean
        means[i] = mean
    return means


@compiled
def all_finite(rows: Array) -> bool:
    flat, total = rows.reshape(-1), 0.0
    for n in range(len(flat)):
        total += flat[n] * 0.0  # NaN exactly where the value is not finite
    return total == 0.0
