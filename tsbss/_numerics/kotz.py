"""Independent subspaces with Kotz densities: the one source model of ICA, IVA, ISA and MISA.

A subspace z of d sources has a density ∝ exp(-λ q^β), where q = z' Σ⁻¹ z. The dispersion Σ is the
covariance of z, or its mean variance times the identity if correlation is not to count, and λ is
the likeliest. Minus the mean log density is then, up to a constant,

    ½ log det Σ + d / (2β) log mean q^β.

At β = 1 the second term is constant, and the covariance matrix of the data is all that is needed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from math import lgamma
from typing import NamedTuple

import numpy as np

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.likelihood import Losses, Metric
from tsbss._numerics.long_products import mean_over_time

_ROUNDING_OFF = 0.01  # added to q if β < 1, since the cusp at 0 would stall the climb
_SHAPES = np.geomspace(0.25, 4, 65)
_ADAPTATIONS = 3
_LEAST_CURVATURE = 1e-3
_LARGEST_BLOCK = 128  # steps between two subspaces whose curvature is taken jointly

_log_gamma = np.vectorize(lgamma, otypes=[float])


@dataclass(frozen=True)
class Partition:
    """The data set and the subspace of each source. The sources come set by set."""

    sets: Indices
    subspaces: Indices

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.subspaces)

    @cached_property
    def table(self) -> Indices:
        """Subspaces by data sets: how many sources."""
        k = len(self.sizes)
        return np.array([np.bincount(self.subspaces[own], minlength=k) for own in self.spans]).T

    @cached_property
    def spans(self) -> list[slice]:
        """Each set's sources."""
        return [slice(*ends) for ends in pairwise([0, *np.bincount(self.sets).cumsum()])]

    @cached_property
    def batches(self) -> list[tuple[Indices, Indices]]:
        """For each size, the subspaces that have it, and a row of members for each."""
        return list(_by_size(self.subspaces))

    @cached_property
    def couplings(self) -> list[tuple[Indices, Indices]]:
        """Batches of steps (i, j) within sets; a row holds those between one pair of subspaces."""
        k = self.subspaces
        i, j = np.nonzero((self.sets[:, None] == self.sets) & (k[:, None] < k))
        pair = k[i] * len(k) + k[j]
        pair = np.where(np.bincount(pair)[pair] > _LARGEST_BLOCK, -1 - np.arange(len(i)), pair)
        return [(i[steps], j[steps]) for _, steps in _by_size(pair)]


def _by_size(labels: Indices) -> Iterator[tuple[Indices, Indices]]:
    names, counts = np.unique(labels, return_counts=True)
    order, starts = labels.argsort(kind="stable"), counts.cumsum() - counts
    for size in np.unique(counts):
        yield names[counts == size], order[starts[counts == size, None] + np.arange(size)]


def blocks(members: Indices) -> tuple[Indices, Indices]:
    """The index of a matrix's diagonal block for each row of members."""
    return members[:, :, None], members[:, None, :]


class _Radial(NamedTuple):
    """Means over time, where w = (q + c)^(β - 1) and u = w Σ⁻¹ z."""

    power: Array
    """Of (q + c)^β, by subspace."""
    bend: Array
    """Of w + 2 q w' / d, by subspace."""
    pull: Array
    """Of u_i z_j, for sources that share a set or a subspace."""


@dataclass(frozen=True)
class Kotz:
    """The density of the sources of a white series; see the module's description."""

    partition: Partition
    covariance: Array
    """Of the stacked sets."""
    white: Array | None = None
    """The series, P x T; None for Gaussian subspaces."""
    correlated: bool = True
    shapes: Array | float = 1.0
    adaptations: int = 0
    """How many more times the shapes are estimated."""

    def adaptive(self) -> "Kotz":
        return replace(self, adaptations=_ADAPTATIONS)

    def adapted(self, filters: Array) -> "Kotz":
        """Give each subspace the shape with its ratio of mean to root mean square radius."""
        if not self.adaptations:
            return self
        sizes, precision = self.partition.sizes, self._dispersion(filters)[1]
        radii = self._radial(filters, precision, np.full(len(sizes), 0.5), 1e-12).power
        ratios = zip(radii / np.sqrt(sizes), sizes, strict=True)
        shapes = np.array([np.interp(ratio, _radius_ratios(d), _SHAPES) for ratio, d in ratios])
        return replace(self, shapes=shapes, adaptations=self.adaptations - 1)

    def losses(self, filters: Array) -> Losses:
        """The shares are by subspace, and beyond that of independent standard normal sources."""
        covariance, precision, shares = self._dispersion(filters)
        if self.white is None:
            return Losses(shares, precision @ covariance)
        d, beta, k = self.partition.sizes, self.shape_by_subspace, self.partition.subspaces
        power, _, pull = self._radial(filters, precision, beta)
        pull *= (d / power)[k, None]
        # The dispersion moves with the filters too.
        through = precision - (pull * (k[:, None] == k)) @ precision
        if not self.correlated:
            through = np.diag((np.bincount(k, through.diagonal()) / d)[k])
        a = d / (2 * beta)
        shares += a * (1 + np.log(power / a)) + _log_gamma(a) - _log_gamma(d / 2)
        return Losses(shares - np.log(beta) - d / 2 * np.log(2 * np.e), pull + through @ covariance)

    def strengths(self, filters: Array) -> Array:
        """By subspace: the entropy of independent standard normal sources, less its own."""
        return -self.losses(filters).shares

    def metric(self, filters: Array) -> Metric:
        roots = []
        for i, j, hessians in self._hessians(filters):
            values, vectors = np.linalg.eigh(hessians)
            # Far from a maximum, a direction that curves the wrong way is still climbed.
            scaled = vectors / np.sqrt(np.abs(values) + _LEAST_CURVATURE)[:, None]
            roots.append((np.hstack([i, j]), np.hstack([j, i]), scaled @ vectors.mT))

        def apply(step: Array) -> Array:
            result = step * 0.5**0.5  # within a subspace the curvature is about 2
            for rows, columns, root in roots:
                result[rows, columns] = (root @ step[rows, columns][..., None])[..., 0]
            return result

        return apply

    def least_curvatures(self, filters: Array) -> Array:
        """Subspaces by subspaces: how sharply the likelihood falls as the two are mixed."""
        k = self.partition.subspaces
        least = np.full((len(self.partition.sizes),) * 2, np.inf)
        for i, j, hessians in self._hessians(filters):
            np.minimum.at(least, (k[i[:, 0]], k[j[:, 0]]), np.linalg.eigvalsh(hessians)[:, 0])
        return np.minimum(least, least.T)

    @property
    def shape_by_subspace(self) -> Array:
        return self.shapes * np.ones(len(self.partition.sizes))

    def _hessians(self, filters: Array) -> Iterator[tuple[Indices, Indices, Array]]:
        """For the steps (i, j) and then (j, i), as if the subspaces were independent already."""
        covariance, information, _ = self._dispersion(filters)
        if self.white is not None:
            power, bend, _ = self._radial(filters, information, self.shape_by_subspace)
            information *= (self.partition.sizes * bend / power)[self.partition.subspaces, None]
        for i, j in self.partition.couplings:
            n = i.shape[1]
            hessians = np.tile(np.eye(2 * n, k=n) + np.eye(2 * n, k=-n), (len(i), 1, 1))
            hessians[:, :n, :n] = information[blocks(i)] * covariance[blocks(j)]
            hessians[:, n:, n:] = information[blocks(j)] * covariance[blocks(i)]
            yield i, j, hessians

    def _dispersion(self, filters: Array) -> tuple[Array, Array, Array]:
        """The sources' covariance, the block-diagonal Σ⁻¹, and each subspace's ½ log det Σ."""
        covariance = filters @ self.covariance @ filters.T
        precision, halves = np.zeros_like(covariance), np.empty(len(self.partition.sizes))
        for subspaces, members in self.partition.batches:
            own, d = covariance[blocks(members)], members.shape[1]
            if not self.correlated:
                own = np.linalg.trace(own)[:, None, None] / d * np.eye(d)
            precision[blocks(members)] = np.linalg.inv(own)
            halves[subspaces] = np.linalg.slogdet(own)[1] / 2
        return covariance, precision, halves

    def _radial(
        self, filters: Array, precision: Array, shapes: Array, rounding: float = _ROUNDING_OFF
    ) -> _Radial:
        assert self.white is not None
        partition, p = self.partition, len(filters)
        offsets = np.where(shapes < 1, rounding, 1e-12)[:, None]
        batches = [(k, members, precision[blocks(members)]) for k, members in partition.batches]

        def sums(part: Array) -> Array:
            z, scores = np.empty((2, *part.shape))
            total = np.zeros((p, p + 2))
            for own in partition.spans:
                np.matmul(filters[own, own], part[own], out=z[own])
            for k, members, inverse in batches:
                grouped, beta = z[members], shapes[k]
                u = inverse @ grouped if members.shape[1] > 1 else inverse * grouped
                q = np.einsum("kdt,kdt->kt", u, grouped)
                base = q + offsets[k]
                w = np.exp((beta[:, None] - 1) * np.log(base))  # quicker than **
                total[k, p] = np.vecdot(w, base)
                total[k, p + 1] = w.sum(1) + 2 * (beta - 1) * np.vecdot(w, q / base) / u.shape[1]
                u *= w[:, None]
                scores[members], total[blocks(members)] = u, u @ grouped.mT
            for own in partition.spans:
                total[own, own] = scores[own] @ z[own].T
            return total

        total = mean_over_time(sums, self.white, p)
        return _Radial(total[: len(shapes), p], total[: len(shapes), p + 1], total[:, :p])


@cache
def _radius_ratios(d: int) -> Array:
    """E r / √(E r²) for each of the shapes; r^(2β) has a gamma law."""
    zeroth, first, second = (_log_gamma((d + power) / (2 * _SHAPES)) for power in range(3))
    return np.exp(first - (zeroth + second) / 2)
