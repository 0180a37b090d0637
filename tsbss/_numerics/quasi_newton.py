"""Limited-memory BFGS in relative coordinates: a step is a p x p matrix acting on the filters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsbss._numerics.arrays import Array
from tsbss._numerics.compiled import compiled, inlined

ROUNDING = 1e-13  # relative changes of a criterion below this mean nothing

_MEMORY = 12
_LONGEST_STEP = np.pi / 8  # half the way to a pair's opposite extreme


class Point(NamedTuple):
    """Filters, and the criterion near them."""

    filters: Array
    shares: Array
    """Each row's part of the value."""
    value: float
    size: float
    """That of the terms which make up the value, and so of its rounding error."""
    gradient: Array
    newton: Array | None = None
    """2 x p x p: Newton's step is about newton[0] * gradient + newton[1] * gradient.T."""


def ascend(
    point: Point, moved: Callable[[Point, Array], Point], newton: Array, tol: float, budget: int
) -> tuple[Point, bool, int]:
    """Take up to `budget` steps, halving any that would descend; say if they fell below `tol`.

    `newton` preconditions the steps from points that have none of their own.
    """
    steps, changes = np.empty((2, _MEMORY, *point.gradient.shape))
    remembered = 0
    for n_steps in range(budget):
        newton = newton if point.newton is None else point.newton
        step = _uphill_step(point.gradient, newton, steps, changes, remembered)
        largest = np.abs(step).max()
        while largest > tol:
            trial = moved(point, step)
            if trial.value >= point.value - ROUNDING * point.size:
                break
            step, largest = step / 2, largest / 2
        else:
            return point, True, n_steps
        change = point.gradient - trial.gradient
        if np.vdot(step, change) > 0:  # otherwise the criterion is not concave here
            steps[remembered % _MEMORY], changes[remembered % _MEMORY] = step, change
            remembered += 1
        point = trial
    return point, False, budget


@inlined
def _inner(a: Array, b: Array) -> float:
    total = 0.0
    for n in range(len(a)):
        total += a[n] * b[n]
    return total


@compiled
def _uphill_step(
    gradient: Array, newton: Array, steps: Array, changes: Array, remembered: int
) -> Array:
    """The two-loop recursion. `steps` and the gradient's `changes` are rings of past values."""
    memory, size = len(steps), gradient.size
    s, y = steps.reshape((memory, size)), changes.reshape((memory, size))
    result = gradient.copy()
    step, alphas = result.reshape(size), np.zeros(memory)
    oldest = max(0, remembered - memory)
    for age in range(remembered - 1, oldest - 1, -1):
        m = age % memory
        alphas[m] = _inner(s[m], step) / _inner(s[m], y[m])
        for n in range(size):
            step[n] -= alphas[m] * y[m, n]
    for i in range(len(result)):
        for j in range(i + 1):
            a, b = result[i, j], result[j, i]
            result[i, j] = newton[0, i, j] * a + newton[1, i, j] * b
            result[j, i] = newton[0, j, i] * b + newton[1, j, i] * a
    for age in range(oldest, remembered):
        m = age % memory
        excess = alphas[m] - _inner(y[m], step) / _inner(s[m], y[m])
        for n in range(size):
            step[n] += excess * s[m, n]
    largest = _LONGEST_STEP
    for n in range(size):
        largest = max(largest, abs(step[n]))
    for n in range(size):
        step[n] *= _LONGEST_STEP / largest
    return result


@compiled
def turned(rotation: Array, angles: Array) -> Array:
    """Turn each pair of rows by half its angle, and again in reverse order.

    That is exactly orthogonal, and equals exp(angles) @ rotation to second order.
    """
    p, result = len(rotation), rotation.copy()
    for n in range(2 * p * p):
        i, j = divmod(min(n, 2 * p * p - 1 - n), p)
        if i < j and angles[i, j] != 0:
            cos, sin = np.cos(angles[i, j] / 2), np.sin(angles[i, j] / 2)
            for m in range(result.shape[1]):
                a, b = result[i, m], result[j, m]
                result[i, m], result[j, m] = cos * a + sin * b, cos * b - sin * a
    return result
