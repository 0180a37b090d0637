"""The leading minors of a rotation, all from one pass."""

import math

import numpy as np

from tsbss._numerics.arrays import Array
from tsbss._numerics.compiled import compiled


def leading_minors_of_rotation(unmixing: Array) -> Array:
    """|det U[:k, :k]| for k = 0, ..., p - 1, where `unmixing` is U after a symmetric whitening."""
    return _leading_minors(_polar_factor(np.ascontiguousarray(unmixing)))


@compiled
def _polar_factor(matrix: Array) -> Array:
    """Newton and Schulz's X ← (3 I - X X') X / 2, which beats an SVD if X is nearly orthogonal."""
    p, rows = len(matrix), matrix.copy()
    gram, better = np.empty((p, p)), np.empty((p, p))
    for _ in range(200):
        largest = error = 0.0
        for i in range(p):
            bound = 0.0
            for j in range(p):
                total = 0.0
                for m in range(p):
                    total += rows[i, m] * rows[j, m]
                gram[i, j], bound = total, bound + abs(total)
                error += (total - (i == j)) ** 2
            largest = max(largest, bound)
        shrink = min(1.0, 2 / largest)  # it converges for singular values below √3
        for i in range(p):
            for m in range(p):
                better[i, m] = 0.0
            for j in range(p):
                weight = math.sqrt(shrink) * (3 * (i == j) - shrink * gram[i, j]) / 2
                for m in range(p):
                    better[i, m] += weight * rows[j, m]
        rows, better = better, rows
        if error < 1e-16:  # and the step has squared it
            break
    return rows


@compiled
def _leading_minors(matrix: Array) -> Array:
    """Rotating each row into those above it makes ever larger leading blocks triangular."""
    p = len(matrix)
    minors = np.ones(p)
    for last in range(p - 1):
        for i in range(last):
            length = math.hypot(matrix[i, i], matrix[last, i])
            if length > 0:
                cos, sin = matrix[i, i] / length, matrix[last, i] / length
                for j in range(i, p):
                    upper, lower = matrix[i, j], matrix[last, j]
                    matrix[i, j] = cos * upper + sin * lower
                    matrix[last, j] = cos * lower - sin * upper
        for i in range(last + 1):
            minors[last + 1] *= abs(matrix[i, i])
    return minors
