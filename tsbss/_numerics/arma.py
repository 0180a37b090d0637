"""Choosing and fitting an ARMA model for one centred series, in a few milliseconds.

One long autoregression gives every shorter one, and by Hannan and Rissanen's regression a rough
estimate of every model with a moving average. The most promising of those are refined to the
maximum of the exact Gaussian likelihood, and BIC decides.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tsbss._numerics import prediction
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.moments import count_pairs
from tsbss._numerics.spectra import usual_order

Start = tuple[Array, int]
"""Partial autocorrelations, and how many of them are autoregressive."""

_MOST_MIXED = 5  # the largest p + q of a model with a moving average
_ROWS_PER_COEFFICIENT = 5
_FINALISTS = 2
_HOPEFUL = 10  # how far in BIC a rough estimate may trail the best and still be refined


class Arma(NamedTuple):
    """A model, given as `prediction` takes it, and what it makes of the series."""

    partials: Array
    p: int
    residuals: Array
    log_determinant: float
    ahead: Array

    @property
    def q(self) -> int:
        return len(self.partials) - self.p

    @property
    def ar(self) -> Array:
        return prediction.levinson(self.partials[: self.p], 0)[0]

    @property
    def ma(self) -> Array:
        return -prediction.levinson(self.partials[self.p :], 0)[0]

    @property
    def variance(self) -> float:
        """Of the shocks."""
        return float(self.residuals @ self.residuals) / len(self.residuals)

    @property
    def bic(self) -> float:
        n = len(self.residuals)
        return n * np.log(self.variance) + self.log_determinant + len(self.partials) * np.log(n)

    def forecasts(self, horizon: int) -> Array:
        return prediction.continued(self.ar, self.ahead, horizon)

    def forecast_variances(self, shock_variances: Array, n_seen: int) -> Array:
        """Σ_j ψ_j² σ²_(h-j) for each step h, plus the cost of a last segment of `n_seen` rows."""
        from scipy.signal import convolve

        horizon = len(shock_variances)
        psi = _psi_weights(self.ar, self.ma, horizon)
        unseen = prediction.short_history_variances(self.partials, self.p, n_seen, horizon)
        return convolve(psi**2, shock_variances)[:horizon] + self.variance * unseen


def _psi_weights(ar: Array, ma: Array, length: int) -> Array:
    """The response to one shock, from lag 0."""
    impulse = prediction.continued(ar, np.append(np.zeros(len(ar)), 1), len(ar) + length)
    return np.convolve(impulse[len(ar) :], np.append(1, ma))[:length]


def filtered(series: Array, edges: Indices, partials: Array, p: int) -> Arma:
    return Arma(partials, p, *prediction.innovations(series, edges, partials, p))


def white_noise(series: Array) -> Arma:
    return Arma(np.zeros(0), 0, series, 0.0, np.zeros(1))


def choose_arma(series: Array, edges: Indices) -> Arma:
    """The best by BIC of AR(p) for p up to 10 log10(T), and ARMA(p, q) for p + q up to 5."""
    lags = np.arange(1, usual_order(len(series)) + 1)
    pairs = count_pairs(edges, lags)
    pairs = pairs[pairs >= _ROWS_PER_COEFFICIENT * lags]
    long = prediction.burg(series, edges, len(pairs))
    with np.errstate(over="ignore", invalid="ignore"):  # a model that overflows loses
        best = _best_autoregression(long, pairs, series, edges)
        best = _challenged(best, _rough_estimates(long), series, edges)
        # Near a unit root of the moving average, a needless term can flatter a rough estimate.
        while (simpler := _challenged(best, _one_term_less(best), series, edges)) is not best:
            best = simpler
    return best


def _best_autoregression(long: Array, pairs: Indices, series: Array, edges: Indices) -> Arma:
    best, gains = white_noise(series), np.log1p(-(long**2))
    promised = best.variance * np.exp(gains.cumsum())
    bics = np.append(0, np.cumsum(pairs * gains + np.log(len(series))))
    # For an all but deterministic series, rounding can upset the filter of a high order.
    for p in range(bics.argmin(), 0, -1):
        model = filtered(series, edges, long[:p], p)
        best = min(best, model, key=lambda model: model.bic)
        if model.variance < 2 * promised[p - 1]:
            break
    return best


def _challenged(best: Arma, starts: Iterable[Start], series: Array, edges: Indices) -> Arma:
    """The best of a model and the refinements of the most promising starts."""
    rough = [(filtered(series, edges, *start).bic, start) for start in starts]
    hopeful = [entry for entry in rough if entry[0] < best.bic + _HOPEFUL]
    for _, start in sorted(hopeful, key=lambda entry: entry[0])[:_FINALISTS]:
        best = min(best, refined(series, edges, *start), key=lambda model: model.bic)
    return best


def _one_term_less(model: Arma) -> Iterator[Start]:
    if model.p and model.q:
        yield np.delete(model.partials, model.p - 1), model.p - 1
    if model.q > 1:
        yield model.partials[:-1], model.p


def _rough_estimates(long: Array) -> Iterator[Start]:
    """Regress z on its own past and on past shocks, in the moments of a long autoregression."""
    most = min(_MOST_MIXED, len(long))
    ar, autocovariances = prediction.levinson(long, most)
    psi = _psi_weights(ar, np.zeros(0), most + 1)
    distance = np.subtract.outer(np.arange(most + 1), np.arange(most + 1))
    cross = np.triu(psi[np.abs(distance)])
    # Of z_t, ..., z_(t-most) and then e_t, ..., e_(t-most).
    moments = np.block([[autocovariances[np.abs(distance)], cross], [cross.T, np.eye(most + 1)]])
    moments += 1e-13 * np.diag(moments.diagonal())  # a true autoregression makes them singular
    for q in range(1, most + 1):
        for p in range(most - q + 1):
            used = np.array([*range(1, p + 1), *range(most + 2, most + 2 + q)])
            slopes = np.linalg.solve(moments[used[:, None], used], moments[0, used])
            sides = map(prediction.stable_partials, (slopes[:p], -slopes[p:]))
            yield np.concatenate(list(sides)), p


def refined(series: Array, edges: Indices, partials: Array, p: int) -> Arma:
    """Maximum likelihood from a start, as least squares of suitably inflated residuals."""
    from scipy.optimize import leastsq

    def model(free: Array) -> Arma:
        return filtered(series, edges, np.tanh(free) * (1 - 1e-6), p)

    def inflated(free: Array) -> Array:
        fitted = model(free)
        return fitted.residuals * np.exp(fitted.log_determinant / (2 * len(series)))

    # Stop at a gain of 0.01 in deviance. A ridge of cancelling roots is not followed to its end.
    limits = {"ftol": 0.01 / len(series), "maxfev": 20 * (len(partials) + 1)}
    return model(leastsq(inflated, np.arctanh(partials), full_output=True, **limits)[0])
