"""GIG-ICA's search: each filter trades its source's non-Gaussianity against a reference."""

import numpy as np

from tsbss._numerics.arrays import Array
from tsbss._numerics.diagonalization import Rotation
from tsbss._numerics.functions import LOG_COSH
from tsbss._numerics.non_gaussianity import means
from tsbss._numerics.oblique import unit_rows
from tsbss._numerics.quasi_newton import Point, ascend

_LEAST_CURVATURE = 1e-2


def guided_filters(white: Array, targets: Array, *, tol: float, max_iter: int) -> Rotation:
    """For each of k ≤ p targets, the unit filter that maximises ρ + (2 / π) arctan(c J).

    A target is a reference's correlations with the p x T white series, and ρ is the source's
    correlation with that reference. J is (mean log cosh z - its normal value)². The climb starts
    at the largest ρ, and c makes the two terms equal there. No filter constrains another.
    """
    (k, p), normal = targets.shape, LOG_COSH.gaussian_mean()
    reach = np.linalg.norm(targets, axis=1)
    start = targets / reach[:, None]
    first = (means(white, start, LOG_COSH).value - normal) ** 2
    c = np.tan(np.pi / 2 * np.minimum(reach, 1)) / first

    def at(filters: Array) -> Point:
        value, bend, pull = means(white, filters, LOG_COSH)
        excess = value - normal
        shares = np.vecdot(filters, targets) + 2 / np.pi * np.arctan(c * excess**2)
        weights = 4 / np.pi * c * excess / (1 + (c * excess**2) ** 2)
        slopes = targets + weights[:, None] * pull
        outward = np.vecdot(slopes, filters)
        gradient, newton = np.zeros((p, p)), np.zeros((2, p, p))  # `ascend` takes square steps
        gradient[:k] = slopes - outward[:, None] * filters
        newton[0, :k] = 1 / np.maximum(outward - weights * bend, _LEAST_CURVATURE)[:, None]
        return Point(filters, shares, shares.sum(), 2 * k, gradient, newton)

    def moved(point: Point, step: Array) -> Point:
        return at(unit_rows(point.filters + step[:k]))

    top, converged, n_iter = ascend(at(start), moved, np.empty(0), tol, max_iter)
    return Rotation(top.filters, top.shares, converged, n_iter)
