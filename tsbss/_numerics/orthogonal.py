"""The maximiser of a contrast over orthogonal matrices, whose rows are filters.

A contrast ignores the order and signs of the rows, so along the rotation of any two it has period
90° and is nearly a sinusoid. A survey of each pair at 45° therefore gives both the curvatures,
which precondition quasi-Newton steps, and the way out of most local maxima. No step lowers the
criterion.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from tsbss._numerics.arrays import Array, Indices, chunks
from tsbss._numerics.compiled import compiled
from tsbss._numerics.diagonalization import Rotation
from tsbss._numerics.quasi_newton import ROUNDING, Point, ascend, turned

_FIRST_STEPS = 7
_ROWS_PER_CHANNEL = 100  # in shorter series some local maxima are beyond the reach of one pair
_FUTILE_RESTARTS = 6
_MOST_RESTARTS = 30
_ROUGH_TOL = 1e-3


class Evaluation(NamedTuple):
    shares: Array
    """Each row's part of the criterion."""
    slopes: Array
    """The criterion's slope as row j is added to row i."""
    curvature: Array | None = None
    """Minus its second derivative along the rotation of each pair, if that comes cheaply."""
    size: float = 0.0
    """That of any terms that cancel in the criterion."""


class Contrast(Protocol):
    """A criterion of the filters of a white series."""

    def evaluate(self, rotation: Array) -> Evaluation: ...

    def survey(self, rotation: Array, shares: Array) -> Array:
        """For each pair i < j, in `pairs` order, about what a turn by 45° would gain."""


@cache
def pairs(p: int) -> tuple[Indices, Indices]:
    first, second = np.triu_indices(p, 1)
    return first, second


def survey_by_rows(
    shares_of: Callable[[Array], Array],
    rotation: Array,
    shares: Array,
    only: Indices | slice = slice(None),
) -> Array:
    """`Contrast.survey`, perhaps of `only` some pairs, for a sum of one function of each row."""
    i, j = (members[only] for members in pairs(len(rotation)))
    first, second = rotation[i], rotation[j]
    diagonals = shares_of(np.concatenate((first + second, first - second)) * np.sqrt(0.5))
    return diagonals[: len(i)] + diagonals[len(i) :] - shares[i] - shares[j]


class SumOverRows(ABC):
    """The base of a contrast that sums one function of each row, and can afford every pair."""

    @abstractmethod
    def shares(self, filters: Array) -> Array: ...

    def survey(self, rotation: Array, shares: Array) -> Array:
        return survey_by_rows(self.shares, rotation, shares)


def maximize(
    contrast: Contrast, start: Array, *, tol: float, max_iter: int, restarts: Iterable[Array] = ()
) -> Rotation:
    """Climb from `start`, until no step exceeds `tol` radians and no pair gains by turning 45°.

    Then try the `restarts`, until several in a row have found nothing higher.
    """
    best, converged, n_iter = _climb(contrast, start, tol, max_iter)
    futile = 0
    for _, restart in zip(range(_MOST_RESTARTS * converged), restarts, strict=False):
        rival = _climb(contrast, restart, max(tol, _ROUGH_TOL), max_iter)[0]
        futile += 1
        if _is_higher(rival, best):
            (best, converged, n_iter), futile = _climb(contrast, rival.filters, tol, max_iter), 0
        if futile == _FUTILE_RESTARTS:
            break
    return Rotation(best.filters, best.shares, converged, n_iter)


def search(
    contrast: Contrast,
    white: Array,
    init: Array | None,
    start: Array | None = None,
    *,
    tol: float,
    max_iter: int,
    rugged: bool = False,
) -> Rotation:
    """`maximize` from the user's `init` alone; or else from `start`, by default FOBI's axes.

    That is followed by restarts if the p x T series is short or the contrast is `rugged`.
    """
    if init is not None:
        return maximize(contrast, init, tol=tol, max_iter=max_iter)
    start = fobi_axes(white) if start is None else start
    rugged |= white.shape[1] < _ROWS_PER_CHANNEL * len(white)
    restarts = scattered_starts(start, white) if rugged else ()
    return maximize(contrast, start, tol=tol, max_iter=max_iter, restarts=restarts)


def fobi_axes(white: Array) -> Array:
    """The eigenvectors of the mean of |y|² y y', which turn along with the p x T series."""
    pieces = (white[:, times] for times in chunks(white.shape[1], len(white)))
    return np.linalg.eigh(sum(y * (y * y).sum(axis=0) @ y.T for y in pieces)).eigenvectors.T


def scattered_starts(start: Array, white: Array) -> Iterator[Array]:
    """A fixed sequence of rotations of `start`, none of which depends on the mixing if it does not.

    `white` is p x T. The skewness of each row of `start` settles its sign.
    """
    series = start @ white
    start = start * np.copysign(1, np.vecdot(series * series, series))[:, None]
    rng = np.random.default_rng(0)
    while True:
        yield np.linalg.qr(rng.standard_normal(start.shape)).Q @ start


def _at(contrast: Contrast, rotation: Array) -> Point:
    shares, slopes, curvature, size = contrast.evaluate(rotation)
    value, gradient = float(shares.sum()), slopes - slopes.T
    size += abs(value)
    newton = None if curvature is None else _newton(curvature, gradient, ROUNDING * size)
    return Point(rotation, shares, value, size, gradient, newton)


def _is_higher(point: Point, than: Point) -> bool:
    return point.value > than.value + 1e3 * ROUNDING * than.size


def _climb(contrast: Contrast, start: Array, tol: float, max_iter: int) -> tuple[Point, bool, int]:
    point, n_iter, still = _at(contrast, np.ascontiguousarray(start)), 0, False
    if len(start) == 1:
        return point, True, 0
    while n_iter < max_iter:
        if still or point.newton is None:  # with curvatures of its own, only a top is surveyed
            gains = contrast.survey(point.filters, point.shares)
            leapt = _leap(contrast, point, gains)
            if leapt is not None:
                point, n_iter, still = leapt, n_iter + 1, False
            elif still:
                return point, True, n_iter
        newton = _surveyed_newton(point, gains) if point.newton is None else point.newton
        budget = min(max_iter - n_iter, _FIRST_STEPS + n_iter)  # surveys thin out as the top nears
        point, still, steps = ascend(
            point, lambda at, step: _at(contrast, turned(at.filters, step)), newton, tol, budget
        )
        n_iter += steps
    return point, still, n_iter


def _leap(contrast: Contrast, point: Point, gains: Array) -> Point | None:
    """Turn by 45° the disjoint pairs that promise most, if that does gain."""
    promising = np.flatnonzero(gains > 1e3 * ROUNDING * point.size)
    if not len(promising):
        return None
    rotation, (first, second) = point.filters.copy(), pairs(len(point.filters))
    free = np.ones(len(rotation), dtype=bool)
    for pair in promising[np.argsort(-gains[promising])]:
        i, j = first[pair], second[pair]
        if free[i] and free[j]:
            free[i] = free[j] = False
            # Turning uphill makes the result independent of the rows' signs.
            sign = np.copysign(1, point.gradient[i, j])
            rotation[[i, j]] = np.sqrt(0.5) * np.array([[1, sign], [-sign, 1]]) @ rotation[[i, j]]
    leapt = _at(contrast, rotation)
    return leapt if _is_higher(leapt, point) else None


def _surveyed_newton(point: Point, gains: Array) -> Array:
    # The sinusoid a + b cos 4θ + c sin 4θ has gain -2b and curvature 16b.
    p = len(point.filters)
    curvature = np.zeros((p, p))
    curvature[pairs(p)] = -8 * gains
    return _newton(curvature + curvature.T, point.gradient, ROUNDING * point.size)


@compiled
def _newton(curvature: Array, gradient: Array, least: float) -> Array:
    """Divide by the curvature at the top of each pair's sinusoid, which is always positive."""
    p = len(gradient)
    newton = np.zeros((2, p, p))
    for i in range(p):
        for j in range(p):
            newton[0, i, j] = 1 / (np.hypot(curvature[i, j], 4 * gradient[i, j]) + least + 1e-300)
    return newton
