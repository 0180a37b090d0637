"""Autoregressions by least squares, from the entries a ≤ b of the covariance of a window.

Yule-Walker fits, which pad the series with zeros, are ruined by the jumps at its ends when it is
very predictable, as a smooth or oversampled signal is.
"""

import numpy as np

from tsbss._numerics.arrays import Array, Indices, triangle

_FLOOR = 1e-11  # white noise of this relative variance keeps a pure sinusoid from being singular


def _layout(entries: Array) -> tuple[Indices, Indices, Indices]:
    return triangle(int((2 * entries.shape[1]) ** 0.5))


def _error_filters(entries: Array) -> tuple[Array, Array]:
    """For each row: the filter, oldest first, that gives the prediction error, and its variance."""
    covariances = entries[:, _layout(entries)[2]]
    identity = np.eye(covariances.shape[1])
    covariances += _FLOOR * covariances.trace(axis1=1, axis2=2)[:, None, None] * identity
    last = np.linalg.solve(covariances, identity[-1])
    return last / last[:, -1:], 1 / last[:, -1]


def innovation_filters(entries: Array) -> Array:
    """For each row, the filter that gives its innovations, of unit variance; oldest value first."""
    filters, variances = _error_filters(entries)
    return filters / np.sqrt(variances)[:, None]


def log_innovation_variances(entries: Array) -> tuple[Array, Array]:
    """For each row the log variance of its innovations, and the derivatives in the entries."""
    a, b, _ = _layout(entries)
    filters, variances = _error_filters(entries)
    slopes = filters[:, a] * filters[:, b] * (2 - (a == b))
    slopes += _FLOOR * np.vecdot(filters, filters)[:, None] * (a == b)
    return np.log(variances), slopes / variances[:, None]
