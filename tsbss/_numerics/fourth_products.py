"""Compiled products for fourth moments. Series are C-ordered, one channel a row."""

import math

import numpy as np

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.compiled import compiled, inlined


@compiled
def at_times(rows: Array, times: Indices, shift: int) -> Array:
    """A C-ordered copy of the series at some increasing times, each moved by `shift`."""
    n, first = len(times), times[0] + shift
    taken = np.empty((len(rows), n), rows.dtype)
    for i in range(len(rows)):
        source, target = rows[i, first:], taken[i]
        if times[-1] - times[0] == n - 1:
            for t in range(n):
                target[t] = source[t]
        else:
            for t in range(n):
                target[t] = source[times[t] - times[0]]
    return taken


@compiled
def squared_lengths(rows: Array) -> Array:
    """‖x_t‖² at each t."""
    squares = np.zeros(rows.shape[1])
    for i in range(len(rows)):
        row = rows[i]
        for t in range(len(row)):
            squares[t] += row[t] * row[t]
    return squares


@compiled
def subtract_white_energy(means: Array, lags: Indices) -> None:
    """From the means of ‖x_(t+k)‖² x_t x_t', their values for Gaussian white noise."""
    p = means.shape[1]
    for k, lag in enumerate(lags):
        for i in range(p):
            means[k, i, i] -= p + 2 * (lag == 0)


@compiled
def make_cumulants(fourth: Array, second: Array, n: int, band: int) -> None:
    """In place of n-term sums of u_a u_b v_i v_j, whose columns are those with j - i < band.

    `second` holds the sums of u v'.
    """
    p, row = len(second), 0
    for a in range(p):
        for b in range(a, p):
            column = 0
            for i in range(p):
                for j in range(i, min(i + band, p)):
                    crossed = second[i, a] * second[j, b] + second[j, a] * second[i, b]
                    gaussian = (a == b and i == j) + crossed / n**2 * _factor(a, b) * _factor(i, j)
                    fourth[row, column] = fourth[row, column] / n - gaussian
                    column += 1
            row += 1


@compiled
def unpacked(packed: Array, p: int) -> Array:
    matrices = np.empty((len(packed), p, p))
    for k in range(len(packed)):
        place = 0
        for a in range(p):
            for b in range(a, p):
                matrices[k, a, b] = matrices[k, b, a] = packed[k, place] / _factor(a, b)
                place += 1
    return matrices


@inlined
def _factor(a: int, b: int) -> float:
    return 1.0 if a == b else math.sqrt(2.0)


@compiled
def packed_products(rows: Array) -> Array:
    """The series x_a x_b for a <= b, times √2 where a < b."""
    p, n = rows.shape
    products = np.empty((p * (p + 1) // 2, n))
    place = 0
    for a in range(p):
        for b in range(a, p):
            first, second, target = rows[a], rows[b], products[place]
            factor = _factor(a, b)
            for t in range(n):
                target[t] = factor * first[t] * second[t]
            place += 1
    return products


@compiled
def cross_block_sums(left: Array, right: Array, cuts: Indices) -> Array:
    """Sums of left_a right_b over the t between consecutive `cuts`: blocks x p x p."""
    sums = np.empty((len(cuts) - 1, len(left), len(right)))
    for block in range(len(cuts) - 1):
        start, stop = cuts[block], cuts[block + 1]
        for a in range(len(left)):
            first = left[a, start:stop]
            for b in range(len(right)):
                second, total = right[b, start:stop], 0.0
                for t in range(stop - start):
                    total += first[t] * second[t]
                sums[block, a, b] = total
    return sums


@compiled
def plane_block_sums(now: Array, then: Array, energy: Array, a: int, cuts: Indices) -> Array:
    """Block sums in each plane of rows a and b > a, with u = now_a + i now_b and v so of `then`.

    With w = energy_a + energy_b, the result is 10 x blocks x planes, for the products
    u²w, u²v², uv, uv̄, |u|²w, u²v̄², uw, u²v, u²v̄ and uv².
    """
    sums = np.empty((10, len(cuts) - 1, len(now) - a - 1), dtype=np.complex128)
    for b in range(a + 1, len(now)):
        for block in range(len(cuts) - 1):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = s9 = 0j
            for t in range(np.uint64(cuts[block]), np.uint64(cuts[block + 1])):
                u, v = complex(now[a, t], now[b, t]), complex(then[a, t], then[b, t])
                w, uv, uv_bar = energy[a, t] + energy[b, t], u * v, u * v.conjugate()
                uw = complex(u.real * w, u.imag * w)
                s0, s1, s2, s3 = s0 + u * uw, s1 + uv * uv, s2 + uv, s3 + uv_bar
                s4, s5, s6 = s4 + u.conjugate() * uw, s5 + uv_bar * uv_bar, s6 + uw
                s7, s8, s9 = s7 + u * uv, s8 + u * uv_bar, s9 + uv * v
            for n, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7, s8, s9)):
                sums[n, block, b - a - 1] = total
    return sums
