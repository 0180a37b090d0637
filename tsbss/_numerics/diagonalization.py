"""Orthogonal joint diagonalisers of a K x p x p stack of symmetric matrices.

Each finds an orthogonal U, whose rows are filters, that makes the diagonals of U M_k U' large.
"""

from typing import NamedTuple

import numpy as np

from tsbss._numerics.arrays import Array, chunks
from tsbss._numerics.jacobi import eigenpairs, pooled, strengths_of, sweep_until_still
from tsbss._numerics.small import congruent

_DEFLATION_STARTS = 5
_FEW_FOR_ROTATIONS = 10  # up to which they take less time than LAPACK does to be called
_WORK_BETWEEN_INTERRUPTS = 2**29  # a fraction of a second; a kernel cannot see Ctrl-C


class Rotation(NamedTuple):
    """Where an optimiser stopped."""

    filters: Array
    strengths: Array
    """Each row's share of the criterion."""
    converged: bool
    n_iter: int


def eigen(matrix: Array) -> tuple[Array, Array]:
    """A symmetric matrix's eigenvalues in increasing order, and its eigenvectors as rows."""
    if len(matrix) <= _FEW_FOR_ROTATIONS and matrix.dtype.kind == "f":
        return eigenpairs(np.ascontiguousarray(matrix))
    values, vectors = np.linalg.eigh(matrix)
    return values, vectors.T


def eigenbasis(matrix: Array) -> Rotation:
    """Diagonalise one matrix exactly; the strengths are its squared eigenvalues."""
    values, vectors = eigen(matrix)
    return Rotation(vectors, values * values, True, 0)


def equivariant_start(matrices: Array) -> Array:
    """Eigenvectors of a weighted mean of the stack, which rotate along with the stack."""
    return eigen(pooled(np.ascontiguousarray(matrices)))[1][::-1]


def symmetric(
    matrices: Array, *, start: Array | None, tol: float, max_iter: int, noise_level: float = 0.0
) -> Rotation:
    """Maximise the sum of all squared diagonal entries, until no rotation exceeds `tol` radians.

    Rows of strength below `noise_level` are noise, and may still be turning among themselves.
    """
    rotation, angles = _sweeps(matrices, None, start, tol, max_iter)
    if rotation.converged:
        return rotation
    return rotation._replace(
        converged=only_noise_moves(angles, rotation.strengths < noise_level, tol)
    )


def only_noise_moves(steps: Array, noise: Array, tol: float) -> bool:
    """Turning noise nudges the other rows, but by far less than their sampling error."""
    return bool(noise.any() and np.abs(steps[~np.outer(noise, noise)]).max(initial=0) < tol**0.5)


def flury_gautschi(
    matrices: Array, weights: Array, *, start: Array | None, tol: float, max_iter: int
) -> Rotation:
    """Minimise the weighted sum of the logarithms of all diagonal entries, which are positive."""
    return _sweeps(matrices, weights, start, tol, max_iter)[0]


def _sweeps(
    matrices: Array, weights: Array | None, start: Array | None, tol: float, max_iter: int
) -> tuple[Rotation, Array]:
    """Where Jacobi rotations stop, and the last sweep's angles."""
    rotation = np.array(equivariant_start(matrices) if start is None else start, order="C")
    depth, p, _ = matrices.shape
    stack = np.empty((p, p, depth))
    for some in chunks(depth, p * p):
        stack.T[some] = congruent(rotation, matrices[some])
    pace, angles = np.array([1.0, np.inf]), np.zeros((p, p))
    n_iter, converged = 0, False
    while not converged and n_iter < max_iter:
        sweeps = min(max_iter - n_iter, 1 + _WORK_BETWEEN_INTERRUPTS // (depth * p**3))
        n_iter += sweep_until_still(stack, rotation, tol, sweeps, pace, angles, weights)
        converged = not np.count_nonzero(angles)
    return Rotation(rotation, strengths_of(stack), converged, n_iter), angles


def deflation(
    matrices: Array, *, start: Array | None, tol: float, max_iter: int, noise_level: float = 0.0
) -> Rotation:
    """Maximise the squared diagonals of one row, then of the next in its complement, and so on.

    The criterion of one row has a local maximum near each source, so each row is sought from
    the strongest remaining rows of the symmetric solution.
    """
    basis = symmetric(matrices, start=start, tol=max(tol, 1e-4), max_iter=max_iter).filters
    stack = basis @ matrices @ basis.T
    filters, strengths = np.empty_like(basis), np.empty(len(basis))
    n_iter, converged = 0, True
    for row in range(len(filters)):
        best = _strongest_direction(stack, tol, max_iter)
        direction, strengths[row] = best.filters[0], best.strengths[0]
        n_iter = max(n_iter, best.n_iter)
        converged &= best.converged or bool(strengths[row] < noise_level)
        filters[row] = direction @ basis
        complement = complement_of(direction)
        basis, stack = complement @ basis, complement @ stack @ complement.T
    return Rotation(filters, strengths, converged, n_iter)


def _strongest_direction(stack: Array, tol: float, max_iter: int) -> Rotation:
    """Maximise Σ (u' M_k u)² by turns: weigh M_k by u' M_k u, take the leading eigenvector."""
    depth, p, _ = stack.shape
    flat = stack.reshape(depth, -1)
    diagonals = stack.diagonal(axis1=1, axis2=2).T
    strongest = np.argsort(-np.vecdot(diagonals, diagonals))[:_DEFLATION_STARTS]
    directions, weights = np.eye(p)[strongest], diagonals[strongest]
    strengths = np.vecdot(weights, weights)
    n_iter, moving = 0, np.ones(len(directions), dtype=bool)
    while moving.any() and n_iter < max_iter:
        n_iter += 1
        leading = np.linalg.eigh((weights @ flat).reshape(-1, p, p)).eigenvectors[:, :, -1]
        step = leading - directions * np.vecdot(directions, leading)[:, None]
        directions, moving = leading, np.vecdot(step, step) > tol**2
        weights = np.vecdot(directions @ stack, directions).T
        strengths, before = np.vecdot(weights, weights), strengths
        if len(directions) > 1:  # drop the starts that would not catch up in a hundred such steps
            hopeful = strengths + 100 * np.abs(strengths - before) >= strengths.max()
            directions, weights = directions[hopeful], weights[hopeful]
            strengths, moving = strengths[hopeful], moving[hopeful]
    best = [int(strengths.argmax())]
    return Rotation(directions[best], strengths[best], not moving[best].item(), n_iter)


def complement_of(direction: Array) -> Array:
    """Orthonormal rows that are orthogonal to `direction` and near the other coordinate axes."""
    nearest = np.abs(direction).argmax()
    mirror = direction.copy()
    mirror[nearest] += np.sign(direction[nearest])
    reflection = np.eye(len(mirror)) - np.outer(mirror, mirror) * (2 / (mirror @ mirror))
    return np.delete(reflection, nearest, axis=0)


DIAGONALIZERS = {"symmetric": symmetric, "deflation": deflation}
