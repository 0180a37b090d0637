"""The elementwise functions of which contrasts and densities are made."""

from collections.abc import Callable
from functools import partial
from math import lgamma
from typing import Any, NamedTuple

import numpy as np

from tsbss._numerics.arrays import Array
from tsbss._numerics.compiled import compiled_tuple, inlined

Elementwise = Callable[[Array], Array]

_ROUNDING_OFF = 0.01  # smooths the peak of |z|^β over a tenth of a standard deviation
_SHAPES = np.geomspace(0.5, 8, 200)  # smooth enough to climb, and not ruled by one outlier
_MEAN_SIZES = np.exp([lgamma(2 / b) - (lgamma(1 / b) + lgamma(3 / b)) / 2 for b in _SHAPES])
_GRID = np.linspace(-12, 12, 481)
_NORMAL_WEIGHTS = np.exp(-(_GRID**2) / 2) * 0.05 / np.sqrt(2 * np.pi)


class Function(NamedTuple):
    """An elementwise function with its first two derivatives."""

    value: Elementwise
    slope: Elementwise
    bend: Elementwise

    def summarise(self, z: Array) -> tuple[Array, Array, Array]:
        """Each row's sum of the function, its slopes, and its sum of second derivatives.

        z may be overwritten. The built-in functions share the work between the three.
        """
        return self.value(z).sum(axis=1), self.slope(z), self.bend(z).sum(axis=1)

    def gaussian_mean(self, variance: float = 1.0) -> float:
        """Its expectation at a normal variable of mean 0, by the trapezoidal rule."""
        return float(self.value(variance**0.5 * _GRID) @ _NORMAL_WEIGHTS)

    def gaussian_spread(self) -> float:
        """Its standard deviation at a standard normal z, about its regression on z²."""
        values = self.value(_GRID) - self.gaussian_mean()
        weighted = values * _NORMAL_WEIGHTS
        return float(abs(weighted @ values - (weighted @ _GRID**2) ** 2 / 2) ** 0.5)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """A built-in function is copied as itself, since saving knows it by identity."""
        names = [name for name, constant in globals().items() if constant is self]
        return names[0] if names else (Function, tuple(self))


class _LogCosh(Function):
    def summarise(self, z: Array) -> tuple[Array, Array, Array]:
        return _log_cosh_summary(z)


class _Bell(Function):
    def summarise(self, z: Array) -> tuple[Array, Array, Array]:
        return _bell_summary(z)


class _Quartic(Function):
    def summarise(self, z: Array) -> tuple[Array, Array, Array]:
        square = z * z
        z *= square
        return np.vecdot(square, square) / 4, z, 3 * square.sum(axis=1)


def _log_cosh(z: Array) -> Array:
    with np.errstate(over="ignore"):
        result = np.asarray(np.cosh(z))
    np.log(result, out=result)
    return result if np.isfinite(result.max()) else np.logaddexp(z, -z) - np.log(2)


def _log_cosh_bend(z: Array) -> Array:
    return 1 - np.tanh(z) ** 2


@inlined
def _tanh_ratio(z: float) -> tuple[float, float]:
    """tanh z as a fraction, exact to rounding, in arithmetic that vectorises as libm does not.

    It is Lambert's continued fraction at z / 8, and then three doublings of the argument.
    """
    x = min(max(z, -20.0), 20.0) / 8
    square = x * x
    top = x * (135135 + square * (17325 + square * (378 + square)))
    bottom = 135135 + square * (62370 + square * (3150 + square * 28))
    top, bottom = 2 * top * bottom, top * top + bottom * bottom
    top, bottom = 2 * top * bottom, top * top + bottom * bottom
    return 2 * top * bottom, top * top + bottom * bottom


@compiled_tuple
def _log_cosh_summary(z: Array) -> tuple[Array, Array, Array]:
    """log cosh z = |z| - log(1 + |tanh z|), and one logarithm serves a run of such factors."""
    values, bends = np.zeros(len(z)), np.zeros(len(z))
    for i in range(len(z)):
        for start in range(0, z.shape[1], 512):
            run = z[i, start : start + 512]
            size, product, bend = 0.0, 1.0, 0.0
            for t in range(len(run)):
                top, bottom = _tanh_ratio(run[t])
                size += abs(run[t])
                run[t] = top / bottom
            for t in range(len(run)):  # a loop of its own, or the sums wait for each division
                product *= 1 + abs(run[t])
                bend += 1 - run[t] * run[t]
            values[i] += size - np.log(product)
            bends[i] += bend
    return values, z, bends


@compiled_tuple
def _bell_summary(z: Array) -> tuple[Array, Array, Array]:
    """exp(-2x) = (1 - tanh x) / (1 + tanh x)."""
    values, bends = np.empty(len(z)), np.empty(len(z))
    for i in range(len(z)):
        row, value, bend = z[i], 0.0, 0.0
        for t in range(len(row)):
            square = row[t] * row[t]
            top, bottom = _tanh_ratio(square / 4)
            bell = (bottom - top) / (bottom + top)
            value -= bell
            bend += bell * (1 - square)
            row[t] *= bell
        values[i], bends[i] = value, bend
    return values, z, bends


def _bell(order: int, z: Array) -> Array:
    """-exp(-z² / 2), or a derivative of it."""
    square = z * z
    return np.exp(-0.5 * square) * (-1 if order == 0 else z if order == 1 else 1 - square)


def _quartic(order: int, z: Array) -> Array:
    """z⁴ / 4, or a derivative of it."""
    square = z * z
    return square * (square / 4 if order == 0 else z if order == 1 else 3)


def _derivatives(derivative: Callable[..., Array]) -> list[Elementwise]:
    return [partial(derivative, order) for order in range(3)]


class GeneralizedGaussian(NamedTuple):
    """The law with the density exp(-|z - centre|^shape), of any scale."""

    shape: float
    centre: float

    @classmethod
    def matching(cls, z: Array) -> "GeneralizedGaussian":
        """The law with the same ratio of mean to root mean square deviation as a centred series.

        A peaked law is put at the median: at the mean it would miss the peak of a skewed series.
        """

        def shape(deviations: Array) -> float:
            ratio = np.abs(deviations).sum() / np.sqrt(len(z) * (deviations @ deviations))
            return float(np.interp(ratio, _MEAN_SIZES, _SHAPES))

        centre = float(np.median(z)) if shape(z) < 2 else 0.0
        return cls(shape(z - centre), centre)

    def summarise(self, z: Array) -> tuple[Array, Array, Array]:
        """As for a `Function`, here (z² + c)^(shape / 2) / shape: about minus the log density."""
        z = z - self.centre
        base = z * z + _ROUNDING_OFF
        power = np.exp((self.shape / 2 - 1) * np.log(base))  # quicker than **
        rounding = (self.shape - 2) * _ROUNDING_OFF * (power / base).sum(axis=1)
        bends = (self.shape - 1) * power.sum(axis=1) - rounding
        return np.vecdot(power, base) / self.shape, power * z, bends

    def entropy(self, z: Array) -> float:
        """That of the law at the scale which is likeliest for the series z."""
        shape = self.shape
        log_scale = np.log(shape * np.mean(np.abs(z - self.centre) ** shape)) / shape
        return float(1 / shape + log_scale + np.log(2 / shape) + lgamma(1 / shape))


BELL, QUARTIC = _Bell(*_derivatives(_bell)), _Quartic(*_derivatives(_quartic))
SQUARE = Function(np.square, partial(np.multiply, 2.0), partial(np.full_like, fill_value=2))
LOG_COSH = _LogCosh(_log_cosh, np.tanh, _log_cosh_bend)
ABSOLUTE = Function(np.abs, np.sign, np.zeros_like)
IDENTITY = Function(np.positive, np.ones_like, np.zeros_like)

CONTRASTS = {"logcosh": LOG_COSH, "exp": BELL, "cube": QUARTIC}
"""FastICA's, by name."""
