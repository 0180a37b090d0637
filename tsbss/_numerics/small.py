"""Steps on a few small matrices, each of which NumPy would take longer to start than to do."""

import math

import numpy as np

from tsbss._numerics.arrays import Array
from tsbss._numerics.compiled import compiled, compiled_tuple

FEW = 8
"""The most channels for which plain loops beat a call to BLAS."""


def congruent(matrix: Array, stack: Array) -> Array:
    """W M W* for each M of a stack of symmetric or Hermitian matrices."""
    if not len(stack):
        return np.empty((0, len(matrix), len(matrix)), stack.dtype)
    if matrix.shape[1] > FEW or matrix.dtype.kind != "f":
        return matrix @ stack @ matrix.conj().T
    return _congruent(np.ascontiguousarray(matrix), np.ascontiguousarray(stack))


@compiled
def _congruent(matrix: Array, stack: Array) -> Array:
    r, p = matrix.shape
    result, row = np.empty((len(stack), r, r)), np.empty(p)
    for k in range(len(stack)):
        for i in range(r):
            for a in range(p):
                total = 0.0
                for b in range(p):
                    total += stack[k, a, b] * matrix[i, b]
                row[a] = total
            for j in range(i + 1):
                total = 0.0
                for a in range(p):
                    total += row[a] * matrix[j, a]
                result[k, i, j] = result[k, j, i] = total
    return result


@compiled_tuple
def strongest_first(filters: Array, strengths: Array) -> tuple[Array, Array]:
    """The filters at length 1 and their strengths, in decreasing order; ties keep theirs."""
    rows, ordered = filters.copy(), strengths.copy()
    keys = np.empty(len(rows))
    for i in range(len(rows)):
        keys[i] = -np.inf if math.isnan(strengths[i]) else strengths[i]
    for i in range(len(rows)):
        place, square = 0, 0.0
        for j in range(len(rows)):
            place += keys[j] > keys[i] or (j < i and keys[j] == keys[i])
        for entry in filters[i]:
            square += abs(entry) ** 2
        ordered[place] = strengths[i]
        for j in range(rows.shape[1]):
            rows[place, j] = filters[i, j] / math.sqrt(square)
    return rows, ordered
