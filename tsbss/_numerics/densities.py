"""Source models for the likelihood maximiser. `white` is the p x T whitened series."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.functions import LOG_COSH, GeneralizedGaussian
from tsbss._numerics.likelihood import Losses
from tsbss._numerics.moments import divisors, own_autocovariances
from tsbss._numerics.non_gaussianity import NonGaussianity, means
from tsbss._numerics.oblique import unit_rows
from tsbss._numerics.own_lags import lag_filter, later
from tsbss._numerics.spectra import autoregressions

_ADAPTATIONS = 6  # after which choices are kept, so that a borderline source cannot flip for ever


@dataclass(frozen=True)
class Infomax:
    """Minus the log density is z² / 2 ± log cosh z if `extended`, and else log cosh z."""

    white: Array
    extended: bool
    signs: Array | float = 1.0
    age: int = 0

    def adapted(self, filters: Array) -> "Infomax":
        """Plus for a source with a sharper peak than the normal law, and minus for a flatter."""
        if not self.extended or self.age == _ADAPTATIONS:
            return self
        _, bend, pull = means(self.white, filters, LOG_COSH)
        signs = np.copysign(1, bend * np.vecdot(filters, filters) - np.vecdot(pull, filters))
        return self if np.all(signs == self.signs) else replace(self, signs=signs, age=self.age + 1)

    def losses(self, filters: Array) -> Losses:
        value, bend, pull = means(self.white, filters, LOG_COSH)
        covariance = filters @ filters.T * (1 - 1 / self.white.shape[1])
        variances = covariance.diagonal()
        return Losses(
            self.signs * value + self.extended * variances / 2,
            np.reshape(self.signs, (-1, 1)) * pull @ filters.T + self.extended * covariance,
            np.outer(self.signs * bend + self.extended, variances),
        )

    def strengths(self, filters: Array) -> Array:
        return NonGaussianity(self.white, LOG_COSH).shares(unit_rows(filters))


class Noise(NamedTuple):
    """The noise of one source's autoregression."""

    polynomial: Array
    """The filter that gives it, with variance 1."""
    law: GeneralizedGaussian
    multiple: float
    """Of the law's function, such that the present scale is the likeliest."""
    passed: Array
    """The variance that each source has after this filter."""


@dataclass(frozen=True)
class Autoregressive:
    """Each source is an autoregression, of at most `order`, with generalised Gaussian noise."""

    white: Array
    edges: Indices
    order: int
    noises: tuple[Noise, ...] = ()
    age: int = 0

    def adapted(self, filters: Array) -> "Autoregressive":
        if self.age == _ADAPTATIONS:
            return self
        z, usable, noises = filters @ self.white, self._usable(), []
        polynomials, covariances = _fit_autoregressions(z, self.edges, self.order)
        for row, polynomial in zip(z, polynomials, strict=True):
            noise = _filtered(row, self.edges, polynomial)[usable]
            scale = np.sqrt(noise @ noise / len(noise))
            noise, polynomial = noise / scale, polynomial / scale
            law = GeneralizedGaussian.matching(noise)
            multiple = len(noise) / (law.summarise(noise[None])[1][0] @ noise)
            overlaps = np.correlate(polynomial, polynomial, "full")[len(polynomial) - 1 :]
            passed = 2 * overlaps @ covariances[: len(overlaps)] - overlaps[0] * covariances[0]
            noises.append(Noise(polynomial, law, multiple, passed))
        return replace(self, noises=tuple(noises), age=self.age + 1)

    def losses(self, filters: Array) -> Losses:
        z, usable = filters @ self.white, self._usable()
        shares, bends, scores = np.empty(len(z)), np.empty_like(filters), np.zeros_like(z)
        for i, (polynomial, law, multiple, passed) in enumerate(self.noises):
            noise = _filtered(z[i], self.edges, polynomial)[usable]
            (value,), (slope,), (bend,) = law.summarise(noise[None])
            weight = multiple / len(noise)
            shares[i], bends[i], scores[i, usable] = weight * value, weight * bend * passed, slope
            scores[i] = _filtered(scores[i], self.edges, weight * polynomial, backward=True)
        return Losses(shares, scores @ z.T, bends)

    def strengths(self, filters: Array) -> Array:
        """The entropy rate of Gaussian white noise, less the source's."""
        z, usable = unit_rows(filters) @ self.white, self._usable()
        noises = autoregressive_noise(z, self.edges, self.order)[:, usable]
        rates = [GeneralizedGaussian.matching(e).entropy(e) for e in noises]
        return np.log(2 * np.pi * np.e) / 2 - np.array(rates)

    def _usable(self) -> Array | slice:
        return (
            has_all_lags(self.edges, self.order) if len(self.edges) > 2 else slice(self.order, None)
        )


def has_all_lags(edges: Indices, order: int) -> Array:
    """Whether each time point has `order` points before it in its segment."""
    return later(np.ones((1, edges[-1])), edges, -order)[0] > 0


def autoregressive_noise(z: Array, edges: Indices, order: int) -> Array:
    """What each row's autoregression leaves; lags that are missing count as 0."""
    polynomials = _fit_autoregressions(z, edges, order)[0]
    return np.array([_filtered(row, edges, a) for row, a in zip(z, polynomials, strict=True)])


def _fit_autoregressions(z: Array, edges: Indices, order: int) -> tuple[list[Array], Array]:
    """Each row's polynomial by Yule-Walker and AIC, and the (order + 1) x p autocovariances."""
    covariances = own_autocovariances(z.T, edges, np.arange(order + 1))
    # The divisor T keeps the fit stable even for a sinusoid, whose exact one is singular.
    tapered = covariances * divisors(edges, np.arange(order + 1))[:, None]
    polynomials, orders = autoregressions(tapered / tapered[0], z.shape[1])
    return [a[: k + 1] for a, k in zip(polynomials, orders, strict=True)], tapered / z.shape[1]


def _filtered(row: Array, edges: Indices, polynomial: Array, backward: bool = False) -> Array:
    """Σ_k a_k z_(t-k) within segments; or its adjoint, Σ_k a_k z_(t+k)."""
    lags, weights = np.arange(len(polynomial)), polynomial[:, None]
    behind, ahead = (0, weights) if backward else (weights, 0)
    return lag_filter(row[None], edges, lags, behind, ahead)[0]
