"""Orthogonal joint diagonalisation by Jacobi rotations (Cardoso and Souloumiac, 1996)."""

import math

import numpy as np

from tsbss._numerics.arrays import Array
from tsbss._numerics.compiled import compiled, compiled_tuple, inlined


@inlined
def _rotate(flat: Array, first: int, second: int, length: int, cos: float, sin: float) -> None:
    """Rotate two runs of numbers into each other. Unsigned indices let the loop vectorise."""
    a, b = np.uint64(first), np.uint64(second)
    for n in range(np.uint64(length)):
        u, v = flat[a + n], flat[b + n]
        flat[a + n] = cos * u + sin * v
        flat[b + n] = cos * v - sin * u


@inlined
def _best_angle(stack: Array, i: int, j: int, negligible: float, weights: Array | None) -> float:
    """The rotation of axes i and j that maximises the squared diagonals: a sinusoid in 4θ.

    With `weights` it lowers Σ w_k log(a_k b_k) for the two diagonal entries. That is
    Σ w_k log(det_k + off_k²), whose tangent weighs the squares by w_k / (a_k b_k).
    """
    spread = off = mixed = 0.0
    for k in range(stack.shape[2]):
        difference, twice_off = stack[i, i, k] - stack[j, j, k], 2 * stack[i, j, k]
        weight = 1.0 if weights is None else weights[k] / (stack[i, i, k] * stack[j, j, k])
        spread += weight * difference * difference
        off += weight * twice_off * twice_off
        mixed += weight * difference * twice_off
    if max(abs(mixed), off - spread) <= 1e-15 * (spread + off) + negligible:
        return 0.0  # what is left to gain is rounding error, whose angle means nothing
    return math.atan2(2 * mixed, spread - off) / 4


@compiled
def sweep_until_still(
    stack: Array,
    rotation: Array,
    tol: float,
    max_sweeps: int,
    pace: Array,
    angles: Array,
    weights: Array | None = None,
) -> int:
    """Rotate the upper triangle of a p x p x K stack, and the rows of `rotation`, in place.

    Returns the number of sweeps made. `angles` gets the last sweep's angles, all 0 on convergence.
    `pace` carries the relaxation factor and the last sweep's squared movement between calls.
    With `weights` the criterion is Flury and Gautschi's, and the matrices are positive definite.

    Among noise components plain sweeps converge slowly, so once progress slows the rotations
    overshoot. Any factor below 2 still raises the criterion.
    """
    p, depth = len(stack), stack.shape[2]
    flat, flat_rotation = stack.reshape(-1), rotation.reshape(-1)
    negligible = 0.0
    for n in range(len(flat)):
        negligible += 1e-30 * flat[n] * flat[n]
    if weights is not None:
        negligible = 1e-30 * weights.sum()
    for sweep in range(max_sweeps):
        movement = 0.0
        for i in range(p - 1):
            for j in range(i + 1, p):
                angle = _best_angle(stack, i, j, negligible, weights)
                if abs(angle) <= tol:
                    angles[i, j] = 0.0
                    continue
                angles[i, j] = angle
                movement += angle * angle
                if abs(angle) < 0.2:
                    angle *= pace[0]
                cos, sin = math.cos(angle), math.sin(angle)
                for m in range(i):
                    _rotate(flat, (m * p + i) * depth, (m * p + j) * depth, depth, cos, sin)
                for m in range(i + 1, j):
                    _rotate(flat, (i * p + m) * depth, (m * p + j) * depth, depth, cos, sin)
                rest = (p - j - 1) * depth
                _rotate(flat, (i * p + j + 1) * depth, (j * p + j + 1) * depth, rest, cos, sin)
                for k in range(depth):
                    a, b, off = stack[i, i, k], stack[j, j, k], stack[i, j, k]
                    shift = sin * (2 * cos * off + sin * (b - a))
                    stack[i, i, k], stack[j, j, k] = a + shift, b - shift
                    stack[i, j, k] = cos * sin * (b - a) + (cos * cos - sin * sin) * off
                _rotate(flat_rotation, i * p, j * p, p, cos, sin)
        if movement == 0.0:
            return sweep + 1
        if movement > 0.36 * pace[1] and movement < 0.1 * p:
            pace[0] = min(pace[0] + 0.1, max(1.0, 2 * p / (p + 5)), 1.85)
        pace[1] = movement
    return max_sweeps


@compiled
def strengths_of(stack: Array) -> Array:
    """The sums of the squared diagonals of a p x p x K stack."""
    strengths = np.zeros(len(stack))
    for i in range(len(stack)):
        for k in range(stack.shape[2]):
            strengths[i] += stack[i, i, k] ** 2
    return strengths


@compiled
def pooled(matrices: Array) -> Array:
    """The sum of K x p x p matrices, each weighted by its squared norm."""
    total = np.zeros(matrices.shape[1:], matrices.dtype)
    flat = total.reshape(-1)
    for k in range(len(matrices)):
        entries, weight = matrices[k].reshape(-1), 0.0
        for n in range(len(flat)):
            weight += (entries[n] * np.conj(entries[n])).real
        for n in range(len(flat)):
            flat[n] += weight * entries[n]
    return total


@compiled_tuple
def eigenpairs(matrix: Array) -> tuple[Array, Array]:
    """The eigenvalues in increasing order, and the eigenvectors as rows."""
    p = len(matrix)
    stack, axes = np.empty((p, p, 1)), np.zeros((p, p))
    values, vectors = np.empty(p), np.empty((p, p))
    size = 1e-300
    for i in range(p):
        for j in range(p):
            size = max(size, abs(matrix[i, j]))
    for i in range(p):
        axes[i, i] = 1.0
        for j in range(p):
            stack[i, j, 0] = matrix[i, j] / size
    sweep_until_still(stack, axes, 1e-14, 50, np.ones(2), np.zeros((p, p)), None)
    for i in range(p):
        rank = 0
        for j in range(p):
            rank += stack[j, j, 0] < stack[i, i, 0] or (stack[j, j, 0] == stack[i, i, 0] and j > i)
        values[rank] = stack[i, i, 0] * size
        for j in range(p):
            vectors[rank, j] = axes[i, j]
    return values, vectors
