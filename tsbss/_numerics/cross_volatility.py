"""The contrast of dynamic orthogonal components, whose search takes hundreds of evaluations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.compiled import compiled, compiled_tuple, inlined
from tsbss._numerics.moments import count_pairs
from tsbss._numerics.orthogonal import Evaluation, pairs

_STRIP = 512  # time points that stay in the nearest cache
_HALF_TURN = np.sqrt(0.5) * np.array([[1, 1], [1, -1]])


@dataclass(frozen=True)
class CrossVolatility:
    """Minus the weighted squares of the lagged covariances between components' Huber functions."""

    white: Array
    edges: Indices
    lags: Indices
    weights: Array
    threshold: float

    def evaluate(self, rotation: Array) -> Evaluation:
        sizes, clipped = _huber(rotation @ self.white, self.threshold)
        cross = self._covariances(sizes) * (1 - np.eye(len(sizes)))
        weighted = self._weights * cross
        pulls = _pulls(sizes, clipped, self.white, self.edges, self.lags, weighted / self._n_pairs)
        return Evaluation(-(weighted * cross).sum(axis=(0, 2)), -4 * pulls @ rotation.T)

    def survey(self, rotation: Array, shares: Array) -> Array:
        """Only the pair's own covariances are counted; the others hardly change."""
        z, gains = rotation @ self.white, []
        now = self._squares(z.copy())
        for i, j in zip(*pairs(len(z)), strict=True):
            turned = self._squares(_HALF_TURN @ z[i : j + 1 : j - i])
            gains.append(now[i, j] + now[j, i] - turned[0, 1] - turned[1, 0])
        return np.array(gains)

    def own_squares(self, rotation: Array) -> Array:
        """The same sum between each component and itself, without lag 0: how much it clusters."""
        sizes = _huber(rotation @ self.white, self.threshold)[0]
        own = self._covariances(sizes).diagonal(axis1=1, axis2=2)
        return (self.weights * (self.lags > 0)) @ own**2

    def _squares(self, z: Array) -> Array:
        return (self._weights * self._covariances(_huber(z, self.threshold)[0]) ** 2).sum(axis=0)

    def _covariances(self, sizes: Array) -> Array:
        return _lagged_sums(sizes, self.edges, self.lags) / self._n_pairs

    @cached_property
    def _weights(self) -> Array:
        """At lag 0 the two orders of a pair are one covariance."""
        return np.where(self.lags == 0, self.weights / 2, self.weights)[:, None, None]

    @cached_property
    def _n_pairs(self) -> Array:
        return count_pairs(self.edges, self.lags)[:, None, None].astype(float)


@compiled_tuple
def _huber(z: Array, threshold: float) -> tuple[Array, Array]:
    """Huber's function, centred; and half its slope, which overwrites z."""
    sizes = np.empty(z.shape)
    for i in range(len(z)):
        row, size, total = z[i], sizes[i], 0.0
        for t in range(len(row)):
            clipped = min(max(row[t], -threshold), threshold)
            size[t] = clipped * (2 * row[t] - clipped)
            row[t] = clipped
            total += size[t]
        mean = total / len(row)
        for t in range(len(row)):
            size[t] -= mean
    return sizes, z


@compiled
def _lagged_sums(rows: Array, edges: Indices, lags: Indices) -> Array:
    """The sums of x_t,i x_(t+k),j within segments, K x p x p, which are not symmetric."""
    p = len(rows)
    sums = np.zeros((len(lags), p + 1, p + 3))
    for segment in range(len(edges) - 1):
        end = edges[segment + 1]
        for start in range(edges[segment], end, _STRIP):
            for k, lag in enumerate(lags):
                _add_products(
                    rows, start, rows, start + lag, min(_STRIP, end - lag - start), sums[k]
                )
    return sums[:, :p, :p]


@compiled
def _pulls(
    sizes: Array, clipped: Array, white: Array, edges: Indices, lags: Indices, weights: Array
) -> Array:
    """The slopes in each filter of Σ `weights` x `_lagged_sums(sizes)`, over 2."""
    p, q = len(sizes), len(white)
    sums, levels, totals = np.zeros((2, p + 1, q + 3)), np.zeros(p), np.empty((p, _STRIP))
    for segment in range(len(edges) - 1):
        first, end = edges[segment], edges[segment + 1]
        for start in range(first, end, _STRIP):
            stop = min(start + _STRIP, end)
            for i in range(p):
                total, slope = totals[i, : stop - start], clipped[i, start:stop]
                total[:] = 0.0
                for k, lag in enumerate(lags):
                    low, high = max(start, first + lag), max(min(stop, end - lag), start)
                    _add_rows(total[: high - start], weights[k, i], sizes, start + lag)
                    _add_rows(total[low - start :], weights[k, :, i], sizes, low - lag)
                level = 0.0
                for t in range(len(total)):
                    level += total[t]
                    total[t] *= slope[t]
                levels[i] += level
            _add_products(totals, 0, white, start, stop - start, sums[0])
            _add_products(clipped, start, white, start, stop - start, sums[1])
    for i in range(p):  # the sizes' means move too
        for j in range(q):
            sums[0, i, j] -= levels[i] / sizes.shape[1] * sums[1, i, j]
    return sums[0, :p, :q]


@inlined
def _from(rows: Array, i: int, start: int) -> Array:
    """A row from `start` on. The last stands in for those beyond it, which fill up a tile."""
    return rows[min(i, len(rows) - 1), start:]


@compiled
def _add_products(left: Array, a: int, right: Array, b: int, length: int, out: Array) -> None:
    """Add left[:, a : a + length] @ right[:, b : b + length].T, in tiles of 2 x 4."""
    for i in range(0, len(left), 2):
        u0, u1 = _from(left, i, a), _from(left, i + 1, a)
        for j in range(0, len(right), 4):
            v0, v1 = _from(right, j, b), _from(right, j + 1, b)
            v2, v3 = _from(right, j + 2, b), _from(right, j + 3, b)
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = 0.0
            for t in range(length):
                x, y = u0[t], u1[t]
                s0, s1, s2, s3 = s0 + x * v0[t], s1 + x * v1[t], s2 + x * v2[t], s3 + x * v3[t]
                s4, s5, s6, s7 = s4 + y * v0[t], s5 + y * v1[t], s6 + y * v2[t], s7 + y * v3[t]
            for n, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                out[i + n // 4, j + n % 4] += total


@compiled
def _add_rows(target: Array, weights: Array, rows: Array, start: int) -> None:
    """Add weights @ rows[:, start : start + len(target)], four rows at a time."""
    p = len(rows)
    for j in range(0, p, 4):
        v0, v1 = _from(rows, j, start), _from(rows, j + 1, start)
        v2, v3 = _from(rows, j + 2, start), _from(rows, j + 3, start)
        w0, w1 = weights[j], weights[j + 1] if j + 1 < p else 0.0
        w2, w3 = weights[j + 2] if j + 2 < p else 0.0, weights[j + 3] if j + 3 < p else 0.0
        for t in range(len(target)):
            target[t] += w0 * v0[t] + w1 * v1[t] + w2 * v2[t] + w3 * v3[t]
