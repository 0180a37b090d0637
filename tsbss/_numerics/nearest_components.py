"""The independent components that are nearest to given directions, without finding all the rest."""

import math
from functools import cache

import numpy as np

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.diagonalization import Rotation
from tsbss._numerics.functions import Function
from tsbss._numerics.non_gaussianity import NonGaussianity
from tsbss._numerics.orthogonal import maximize, search

_PILOT_TOL = 1e-3

_spread = cache(Function.gaussian_spread)


def nearest_components(
    white: Array, targets: Array, function: Function, *, tol: float, max_iter: int
) -> tuple[Rotation, Indices]:
    """Rows of a rotation of the p x T series, and which of them belongs to each of k targets.

    A target is a reference's correlations with the white series. The first rows are components, in
    the order found, with their non-Gaussianity as strength. The others span what is left, and have
    strength 0. Each search starts from a target's part in what is left; since no component there
    can correlate with it by more than that part's length, the search knows when to stop.

    A search that ends in a nearly Gaussian direction may have met a bump in the noise. Such a
    source shows only as what the others leave, so the rest are then found strongest first.
    """
    from scipy.optimize import linear_sum_assignment

    contrast = NonGaussianity(white, function, first_only=True)
    filters, strengths = np.eye(len(white)), np.zeros(len(white))
    converged, n_iter, row, guided = True, 0, 0, True
    while True:
        correlations = targets @ filters.T
        bounds = np.linalg.norm(correlations[:, row:], axis=1)
        # A target that does best with its own bound, off which -3 bars the others, is not settled.
        hopes = np.where(np.eye(len(targets)), bounds - 1e-12, -3.0)
        worth = np.hstack([np.abs(correlations[:, :row]), hopes])
        rows = linear_sum_assignment(worth, maximize=True)[1]
        if (rows < row).all():
            return Rotation(filters, strengths, converged, n_iter), rows
        start = filters[row:]
        if guided:
            next_target = np.where(rows < row, -1, bounds).argmax()
            start = _basis_along(correlations[next_target, row:]) @ start
        found = maximize(contrast, start, tol=tol, max_iter=max_iter)
        if guided and len(start) > 1 and found.strengths[0] < _by_chance(function, start, white):
            filters[row:], guided = _strongest_first(start, white, function, max_iter), False
            continue
        filters[row:], strengths[row] = found.filters, found.strengths[0]
        converged, n_iter, row = converged and found.converged, max(n_iter, found.n_iter), row + 1


def _basis_along(direction: Array) -> Array:
    """Orthonormal rows, the first of them along ± `direction`: Householder's reflection."""
    mirror = direction.copy()
    mirror[0] += math.copysign(math.sqrt(direction @ direction) or 1, direction[0])
    return np.eye(len(mirror)) - mirror[:, None] * (2 / (mirror @ mirror) * mirror)


def _by_chance(function: Function, basis: Array, white: Array) -> float:
    """A generous bound on the strength that a search finds in this many dimensions of noise."""
    return (_spread(function) / white.shape[1] ** 0.5) * (4 + 2 * len(basis) ** 0.5)


def _strongest_first(basis: Array, white: Array, function: Function, max_iter: int) -> Array:
    """Rough filters of all the components that the rows of `basis` span."""
    part = basis @ white
    pilot = search(NonGaussianity(part, function), part, None, tol=_PILOT_TOL, max_iter=max_iter)
    return pilot.filters[np.argsort(-pilot.strengths)] @ basis
