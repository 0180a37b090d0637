"""FastICA's contrast, its maximisation one component at a time, and EFICA's refinement."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.compiled import compiled_tuple
from tsbss._numerics.diagonalization import Rotation
from tsbss._numerics.functions import ABSOLUTE, LOG_COSH, Function, GeneralizedGaussian
from tsbss._numerics.long_products import mean_over_time
from tsbss._numerics.orthogonal import (
    Evaluation,
    fobi_axes,
    maximize,
    pairs,
    search,
    survey_by_rows,
)

_SURVEY_VALUES = 2**17  # so many cost next to nothing
_ROUGH_ROWS_PER_CHANNEL, _FEWEST_ROUGH_ROWS = 200, 3000
_LEAST_NOISE = 1e-12  # a source with two values has none
_LONGEST_REFINEMENT = 0.2  # a longer step, between near-Gaussian sources, is only noise


class Means(NamedTuple):
    """Means over time for each component z = w'y, given a function G."""

    value: Array
    """Of G(z)."""
    bend: Array
    """Of G''(z)."""
    pull: Array
    """Of G'(z) y, a row for each component."""


def means(white: Array, filters: Array, function: Function) -> Means:
    """One pass over a p x T series."""

    def sums(part: Array) -> Array:
        total = np.empty((len(filters), len(part) + 2))
        total[:, 0], slopes, total[:, 1] = function.summarise(filters @ part)
        total[:, 2:] = slopes @ part.T
        return total

    total = mean_over_time(sums, white, len(filters))
    return Means(total[:, 0], total[:, 1], total[:, 2:])


@dataclass(frozen=True)
class NonGaussianity:
    """Σ outer(mean G(z) - E G(normal)) over the components of a white series, or for the first."""

    white: Array
    function: Function
    outer: Function = ABSOLUTE
    first_only: bool = False

    def evaluate(self, rotation: Array) -> Evaluation:
        value, bend, pull = means(
            self.white, rotation[: 1 if self.first_only else None], self.function
        )
        excess = value - self._baseline
        shares, weights = self.outer.value(excess), self.outer.slope(excess)
        return Evaluation(*_turning_terms(rotation, shares, weights, value, bend, pull))

    def survey(self, rotation: Array, shares: Array) -> Array:
        """Where all pairs would cost too much, only the most dependent are surveyed."""
        gains = np.zeros(len(rotation) * (len(rotation) - 1) // 2)
        if not self.first_only:
            affordable = max(len(rotation) // 2, 3, _SURVEY_VALUES // (2 * self.white.shape[1]))
            only: Indices | slice = slice(None)
            if affordable < len(gains):
                only = np.argsort(-self._dependence(rotation))[:affordable]
            gains[only] = survey_by_rows(self.shares, rotation, shares, only)
        return gains

    def _dependence(self, rotation: Array) -> Array:
        """For each pair, the size of the covariance of tanh² z: not 0 if they are still mixed."""

        def sums(part: Array) -> Array:
            sizes = LOG_COSH.summarise(rotation @ part)[1] ** 2
            return np.vstack([sizes.sum(axis=1), sizes @ sizes.T])

        moments = mean_over_time(sums, self.white, len(rotation))
        return np.abs(moments[1:] - np.outer(moments[0], moments[0]))[pairs(len(rotation))]

    def shares(self, filters: Array) -> Array:
        value = mean_over_time(
            lambda part: self.function.summarise(filters @ part)[0], self.white, len(filters)
        )
        return self.outer.value(value - self._baseline)

    @cached_property
    def _baseline(self) -> float:
        """At the components' own mean square, or in a short series all would look peaked."""
        return self.function.gaussian_mean(1 - 1 / self.white.shape[1])


@compiled_tuple
def _turning_terms(
    rotation: Array, shares: Array, weights: Array, value: Array, bend: Array, pull: Array
) -> tuple[Array, Array, Array, float]:
    """An `Evaluation` from the `Means` of the first rows, and the slopes of `outer` there."""
    p, size = len(rotation), 0.0
    all_shares, slopes, curvature = np.zeros(p), np.zeros((p, p)), np.zeros((p, p))
    for i in range(len(shares)):
        for j in range(p):
            total = 0.0
            for m in range(rotation.shape[1]):
                total += pull[i, m] * rotation[j, m]
            slopes[i, j] = weights[i] * total
        stability = slopes[i, i] - weights[i] * bend[i]  # as if the components were independent
        for j in range(p):
            curvature[i, j] += stability
            curvature[j, i] += stability
        all_shares[i] = shares[i]
        size += abs(weights[i] * value[i])
    return all_shares, slopes, curvature, size


def least_gaussian(
    contrast: NonGaussianity, init: Array | None, *, tol: float, max_iter: int
) -> Rotation:
    """`search`; in a long series the early steps, which need little precision, see only a part."""
    white, start = contrast.white, None
    stride = white.shape[1] // max(_ROUGH_ROWS_PER_CHANNEL * len(white), _FEWEST_ROUGH_ROWS)
    if init is None and stride > 2:
        part = white[:, ::stride] - white[:, ::stride].mean(axis=1, keepdims=True)
        variances, axes = np.linalg.eigh(part @ part.T / part.shape[1])
        if variances[0] > 0.25:  # or else the part has missed a sparse or periodic source
            part = (axes / np.sqrt(variances)) @ axes.T @ part
            rough = replace(contrast, white=part)
            start = maximize(rough, fobi_axes(part), tol=0.03, max_iter=20).filters
    return search(contrast, white, init, start, tol=tol, max_iter=max_iter)


def one_by_one(
    white: Array, start: Array, functions: Sequence[Function], *, tol: float, max_iter: int
) -> Rotation:
    """Climb from each row of `start` in turn, within the complement of the rows already found."""
    filters, strengths = start.copy(), np.empty(len(start))
    converged, n_iter = True, 0
    for row, function in enumerate(functions):
        contrast = NonGaussianity(white, function, first_only=True)
        found = maximize(contrast, filters[row:], tol=tol, max_iter=max_iter)
        filters[row:], strengths[row] = found.filters, found.strengths[0]
        converged, n_iter = converged and found.converged, max(n_iter, found.n_iter)
    return Rotation(filters, strengths, converged, n_iter)


class OneUnit(NamedTuple):
    slopes: Array
    """G'(z)."""
    signal: Array
    """The mean of z G'(z) - G''(z)."""
    noise: Array
    """The variance of G'(z) about its regression on z."""

    @property
    def precision(self) -> Array:
        """1 / α, where α is the limiting variance with which any other source is let in."""
        return self.signal**2 / self.noise


def one_unit_terms(z: Array, function: Function | GeneralizedGaussian) -> OneUnit:
    """For each row of z, how a search for that component alone would fare."""
    n = z.shape[1]
    _, slopes, bends = function.summarise(z.copy())
    along = np.vecdot(slopes, z) / n
    noise = np.vecdot(slopes, slopes) / n - slopes.mean(axis=1) ** 2 - along**2
    return OneUnit(slopes, along - bends / n, np.maximum(noise, _LEAST_NOISE))


def refined_by_pairs(white: Array, filters: Array) -> tuple[Array, Array]:
    """EFICA's last step from orthogonal filters; and the precision of each one's own score."""
    z, (p, n) = filters @ white, white.shape
    weighted, precision = np.empty((p, n)), np.empty(p)
    for i, row in enumerate(z):
        scores = GeneralizedGaussian.matching(row), LOG_COSH
        best = max((one_unit_terms(row[None], g) for g in scores), key=lambda t: t.precision[0])
        weighted[i], precision[i] = best.slopes[0] * (best.signal / best.noise), best.precision[0]
    # Alone, i would let in j by pulls_ij / precision_i, with variance 1 / precision_i. Through j
    # the estimate is minus the converse, and has the sample correlation's variance, 1, besides.
    pulls, through = weighted @ z.T / n, precision / (1 + precision)
    step = (pulls - pulls.T / (1 + precision)) / (precision[:, None] + through + 1 / n)
    np.fill_diagonal(step, 0)
    return filters + np.clip(step, -_LONGEST_REFINEMENT, _LONGEST_REFINEMENT) @ filters, precision
