"""Contrasts for the orthogonal maximiser. Series are p x T, and m_k is a mean over lag-k pairs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsbss._numerics.arrays import CACHE_ELEMENTS, Array, Indices, chunks
from tsbss._numerics.functions import Function
from tsbss._numerics.moments import count_pairs
from tsbss._numerics.orthogonal import Evaluation, SumOverRows
from tsbss._numerics.own_lags import end_sums, weighted_neighbours
from tsbss._numerics.products import own_block_sums


@dataclass(frozen=True)
class Autocorrelations(SumOverRows):
    """Σ_k |m_k(z)|^power for each component, from the K x p x p autocovariance matrices."""

    matrices: Array
    power: float = 2.0

    def shares(self, filters: Array) -> Array:
        shares = np.empty(len(filters))
        for some in chunks(len(filters), self.matrices[:, 0].size):
            moments = np.vecdot(filters[some] @ self.matrices, filters[some])
            shares[some] = (np.abs(moments) ** self.power).sum(axis=0)
        return shares

    def evaluate(self, rotation: Array) -> Evaluation:
        filtered = rotation @ self.matrices
        moments = np.vecdot(filtered, rotation)
        slopes = np.copysign(np.abs(moments) ** (self.power - 1), moments)
        gradient = np.einsum("ki,kij->ij", slopes, filtered) @ rotation.T
        return Evaluation((slopes * moments).sum(axis=0), 2 * self.power * gradient)


class Clustering(NamedTuple):
    """The criterion Σ_k outer(m_k(inner(z)) - baseline) of one component z.

    A baseline of None stands for the product of the means of inner(z) at the two ends of the pairs.
    """

    lags: Indices
    inner: Function
    outer: Function
    baseline: float | None


@dataclass(frozen=True)
class Volatility(SumOverRows):
    """A `Clustering` criterion, summed over the components of a white series."""

    white: Array
    edges: Indices
    criterion: Clustering

    def shares(self, filters: Array) -> Array:
        shares = np.empty(len(filters))
        for some in chunks(len(filters), self.white.shape[1], max(self.white.size, CACHE_ELEMENTS)):
            terms, _ = self._terms(self.criterion.inner.value(filters[some] @ self.white))
            shares[some] = self.criterion.outer.value(terms).sum(axis=0)
        return shares

    def evaluate(self, rotation: Array) -> Evaluation:
        z = rotation @ self.white
        terms, _, pull = self.derivatives(z)
        pull *= self.criterion.inner.slope(z)
        return Evaluation(self.criterion.outer.value(terms).sum(axis=0), pull @ z.T)

    def derivatives(self, z: Array) -> tuple[Array, Array, Array]:
        """The K x p terms, and the criterion's slopes in their sums and in each inner(z_t)."""
        lags, inner, outer, _ = self.criterion
        transformed = inner.value(z)
        terms, centres = self._terms(transformed)
        weights = outer.slope(terms) / self._n_pairs
        pull = weighted_neighbours(transformed, self.edges, lags, np.array([weights] * 2), centres)
        return terms, weights, pull

    def _terms(self, transformed: Array) -> tuple[Array, Array]:
        lags, _, _, baseline = self.criterion
        moments = own_block_sums(transformed, self.edges, lags, self._whole)[0] / self._n_pairs
        if baseline is not None:
            return moments - baseline, np.zeros((2, *moments.shape))
        centres = end_sums(transformed, self.edges, lags) / self._n_pairs
        return moments - centres[0] * centres[1], centres

    @cached_property
    def _n_pairs(self) -> Array:
        return count_pairs(self.edges, self.criterion.lags)[:, None].astype(float)

    @cached_property
    def _whole(self) -> Indices:
        return self.edges[[0, -1]]


@dataclass(frozen=True)
class Blend(SumOverRows):
    """weight x first + (1 - weight) x second."""

    weight: float
    first: Autocorrelations
    second: Volatility

    def shares(self, filters: Array) -> Array:
        return self._blend(self.first.shares(filters), self.second.shares(filters))

    def evaluate(self, rotation: Array) -> Evaluation:
        a, b = self.first.evaluate(rotation), self.second.evaluate(rotation)
        return Evaluation(self._blend(a.shares, b.shares), self._blend(a.slopes, b.slopes))

    def _blend(self, first: Array, second: Array) -> Array:
        return self.weight * first + (1 - self.weight) * second
