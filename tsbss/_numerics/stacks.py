"""The way in and out for a user's K x p x p stack. In NumPy it would outlast a small problem."""

import numpy as np

from tsbss._numerics.arrays import Array
from tsbss._numerics.compiled import compiled, compiled_tuple


@compiled
def scan(stack: Array, asymmetry: float) -> tuple[float, int]:
    """Make the matrices exactly Hermitian in place, and return the size of the largest entry.

    Also the first matrix that is not finite, or is this far from Hermitian for its size; else -1.
    """
    largest = 0.0
    for k in range(len(stack)):
        size = skew = total = 0.0
        for i in range(stack.shape[1]):
            for j in range(i + 1):
                a, b = stack[k, i, j] / 2, np.conj(stack[k, j, i]) / 2
                size, skew, total = max(size, abs(a + b)), max(skew, abs(a - b)), total + abs(a + b)
                stack[k, i, j], stack[k, j, i] = a + b, np.conj(a + b)
        if not total < np.inf or skew > asymmetry * size:
            return total, k
        largest = max(largest, size)
    return largest, -1


@compiled_tuple
def with_unit_traces(stack: Array) -> tuple[Array, bool]:
    """Each matrix over its trace, and whether Cholesky's method finds all positive definite."""
    p = stack.shape[1]
    scaled, root = np.empty(stack.shape), np.empty((p, p))
    for k in range(len(stack)):
        trace = 0.0
        for i in range(p):
            trace += stack[k, i, i]
            for j in range(i + 1):
                rest = stack[k, i, j]
                for m in range(j):
                    rest -= root[i, m] * root[j, m]
                if j == i and not rest > 1e-14 * abs(stack[k, i, i]):
                    return scaled, False
                root[i, j] = rest / root[j, j] if j < i else np.sqrt(rest)
        for i in range(p):
            for j in range(p):
                scaled[k, i, j] = stack[k, i, j] / trace
    return scaled, True


@compiled
def weighted_strengths(stack: Array, weights: Array) -> Array:
    """The weighted sums of the squared diagonals."""
    strengths = np.zeros(stack.shape[1])
    for k, weight in enumerate(weights):
        for i in range(len(strengths)):
            strengths[i] += weight * stack[k, i, i] ** 2
    return strengths


@compiled
def make_peaks_positive(filters: Array) -> None:
    """Give each row the sign or phase that makes its first largest entry positive."""
    for row in filters:
        peak = row[0]
        for entry in row:
            if abs(entry) > abs(peak) * (1 + 1e-9):
                peak = entry
        for j in range(len(row)):
            row[j] *= abs(peak) / peak
