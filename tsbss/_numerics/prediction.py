"""Compiled recursions of linear prediction, for one centred series made of segments.

An ARMA model is z_t = Σ ar_i z_(t-i) + e_t + Σ ma_j e_(t-j). It is given by the partial
autocorrelations of its two polynomials, the first `p` for the autoregressive one: any values
between -1 and 1 make it stationary and invertible.
"""

import numpy as np

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.compiled import compiled, compiled_tuple, inlined

_LEAST_VARIANCE = 1e-10  # the unpredictable share of a series, below which rounding would decide
_SETTLED = 1e-9
_LONGEST_START = 5000


@compiled
def burg(series: Array, edges: Indices, order: int) -> Array:
    """Burg's estimates of the partial autocorrelations at lags 1 to `order`."""
    forward, backward = series.copy(), series.copy()
    partials, variance = np.zeros(order), 1.0
    for lag in range(1, order + 1):
        cross = energy = 0.0
        for segment in range(len(edges) - 1):
            ahead = forward[edges[segment] + lag : edges[segment + 1]]
            behind = backward[edges[segment] :]
            for t in range(len(ahead)):
                cross += ahead[t] * behind[t]
                energy += ahead[t] * ahead[t] + behind[t] * behind[t]
        if energy == 0:
            break
        partial = 2 * cross / energy
        if variance * (1 - partial**2) < _LEAST_VARIANCE:  # as for a sine wave
            partials[lag - 1] = np.sign(partial) * np.sqrt(1 - _LEAST_VARIANCE / variance)
            break
        partials[lag - 1] = partial
        variance *= 1 - partial**2
        for segment in range(len(edges) - 1):
            ahead = forward[edges[segment] + lag : edges[segment + 1]]
            behind = backward[edges[segment] :]
            for t in range(len(ahead)):
                ahead[t], behind[t] = ahead[t] - partial * behind[t], behind[t] - partial * ahead[t]
    return partials


@compiled_tuple
def levinson(partials: Array, reach: int) -> tuple[Array, Array]:
    """An autoregression's coefficients, and its autocovariances to lag `reach` for unit shocks."""
    return _levinson(partials, reach)


@compiled
def _levinson(partials: Array, reach: int) -> tuple[Array, Array]:
    p = len(partials)
    ar, autocovariances = np.zeros(p), np.zeros(max(reach, p) + 1)
    autocovariances[0] = variance = 1.0
    for k in range(len(autocovariances) - 1):
        for i in range(min(k, p)):
            autocovariances[k + 1] += ar[i] * autocovariances[k - i]
        if k < p:
            autocovariances[k + 1] += partials[k] * variance
            variance *= 1 - partials[k] ** 2
            for i in range((k + 1) // 2):
                near, far = ar[i], ar[k - 1 - i]
                ar[i], ar[k - 1 - i] = near - partials[k] * far, far - partials[k] * near
            ar[k] = partials[k]
    for k in range(len(autocovariances)):
        autocovariances[k] /= variance
    return ar, autocovariances


@compiled
def stable_partials(coefficients: Array) -> Array:
    """The inverse of `levinson`, with any partial autocorrelation beyond ±0.99 held there."""
    partials = coefficients.copy()
    for k in range(len(partials) - 1, -1, -1):
        partials[k] = last = min(max(partials[k], -0.99), 0.99)
        for i in range((k + 1) // 2):
            near, far = partials[i], partials[k - 1 - i]
            partials[i] = (near + last * far) / (1 - last**2)
            partials[k - 1 - i] = (far + last * near) / (1 - last**2)
    return partials


@compiled
def _moments(partials: Array, p: int) -> tuple[Array, Array]:
    """The autoregressive coefficients, and the autocovariances to lag max(p, q, 1)."""
    q = len(partials) - p
    size = max(p, q, 1)
    ar, inner = _levinson(partials[:p], size + q)
    minus_ma = _levinson(partials[p:], 0)[0]
    autocovariances = np.zeros(size + 1)
    for i in range(q + 1):
        for j in range(q + 1):
            weight = (-minus_ma[i - 1] if i else 1.0) * (-minus_ma[j - 1] if j else 1.0)
            for k in range(size + 1):
                autocovariances[k] += weight * inner[abs(k + i - j)]
    return ar, autocovariances


@inlined
def _next_value(ar: Array, path: Array) -> float:
    total = 0.0
    for i in range(len(ar)):
        total += ar[i] * path[len(path) - 1 - i]
    return total


@compiled
def _learn(ar: Array, gain: Array, change: Array, variance: float) -> tuple[float, bool]:
    """One step of the Chandrasekhar recursions, in place: the Kalman filter without its matrix.

    The covariance of the prediction errors falls by change change' / variance. Returns the next
    innovation's variance, and whether the filter has settled.
    """
    partial, last, size = change[0] / variance, _next_value(ar, change), 0.0
    for i in range(len(gain)):
        moved = change[i + 1] if i + 1 < len(gain) else last
        gain[i], change[i] = gain[i] - partial * moved, moved - partial * gain[i]
        size += abs(change[i])
    return max(variance * (1 - partial**2), 1.0), size < _SETTLED


@compiled_tuple
def innovations(
    series: Array, edges: Indices, partials: Array, p: int
) -> tuple[Array, float, Array]:
    """The exact errors of one-step prediction, starting afresh in each segment.

    Early errors are larger than the shocks, and are scaled down to their variance. Also returns
    the sum of the logarithms of those variance ratios, and the forecasts of the next max(p, q, 1)
    values.
    """
    ar, autocovariances = _moments(partials, p)
    size = len(autocovariances) - 1
    errors, log_determinant = np.empty(len(series)), 0.0
    ahead, gain, change = np.empty(size), np.empty(size), np.empty(size)
    for segment in range(len(edges) - 1):
        for i in range(size):
            ahead[i], gain[i], change[i] = 0.0, autocovariances[i + 1], autocovariances[i + 1]
        variance, settled = autocovariances[0], False
        values = series[edges[segment] : edges[segment + 1]]
        out, precision = errors[edges[segment] :], 1 / variance
        for t in range(len(values)):
            out[t] = error = values[t] - ahead[0]
            last, step = _next_value(ar, ahead), error * precision
            for i in range(size - 1):
                ahead[i] = ahead[i + 1] + gain[i] * step
            ahead[size - 1] = last + gain[size - 1] * step
            if not settled:
                out[t] /= np.sqrt(variance)
                log_determinant += np.log(variance)
                variance, settled = _learn(ar, gain, change, variance)
                precision = 1 / variance
    return errors, log_determinant, ahead


@compiled
def continued(ar: Array, start: Array, length: int) -> Array:
    """A path of this length that begins as `start` and goes on by the autoregression."""
    path = np.empty(max(length, len(start)))
    for t in range(len(path)):
        path[t] = start[t] if t < len(start) else _next_value(ar, path[:t])
    return path[:length]


@compiled
def short_history_variances(partials: Array, p: int, n_seen: int, horizon: int) -> Array:
    """What knowing only `n_seen` values adds to the variances of forecasts, for unit shocks."""
    ar, autocovariances = _moments(partials, p)
    gain, change = autocovariances[1:].copy(), autocovariances[1:].copy()
    variance, added = autocovariances[0], np.zeros(horizon)
    for t in range(_LONGEST_START):
        if t >= n_seen:
            path = continued(ar, change, horizon)
            for h in range(horizon):
                added[h] += path[h] ** 2 / variance
        variance, settled = _learn(ar, gain, change, variance)
        if settled:
            break
    return added
