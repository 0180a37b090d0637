"""Moments of a white series within the slices of a later response."""

from typing import NamedTuple

import numpy as np

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.compiled import compiled, compiled_tuple

_UNKNOWN = -1
"""The slice of a time point whose response is missing."""

_BATCH = 136  # not a power of two, whose rows would compete for one place in the cache


def slice_numbers(values: Array, count: int) -> Indices:
    """Number the finite values from 0, by at most `count` slices of about equal size.

    Equal values share a slice, and if there are few different values each has its own.
    """
    known = np.isfinite(values)
    ordered = np.sort(values[known])
    levels = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    tops = levels[:-1]
    if len(levels) > count:  # a cut at the largest value would leave nothing above it
        tops = np.minimum(np.quantile(ordered, np.arange(1, count) / count), levels[-2])
        tops = np.unique(levels[np.searchsorted(levels, tops, side="right") - 1])  # none is empty
    numbers = np.full(len(values), _UNKNOWN)
    numbers[known] = np.searchsorted(tops, values[known])
    return numbers


class Slices(NamedTuple):
    """The moments of a series one lag before each slice; those of under two points are left out."""

    shares: Array
    """The slices' weights, which sum to 1."""
    means: Array
    covariances: Array
    """Empty unless asked for."""


def slice_weights(numbers: Indices) -> Array:
    """The slices' sizes, or equal weights if the sizes differ only by a remainder."""
    sizes = np.bincount(numbers[numbers != _UNKNOWN])
    return sizes if np.ptp(sizes) > 1 else np.ones_like(sizes)


@compiled
def _add_products(rows: Array, length: int, products: Array) -> None:
    for i in range(len(rows)):
        for j in range(i + 1):
            a, b, total = rows[i], rows[j], products[i, j]
            for t in range(length):
                total += a[t] * b[t]
            products[i, j] = products[j, i] = total


@compiled_tuple
def _slice_sums(
    values: Array, numbers: Indices, edges: Indices, lag: int, count: int, second: bool
) -> tuple[Array, Array, Array]:
    """Counts, sums and, if `second`, sums of products of the rows t, by the slice at t + lag."""
    p = values.shape[1]
    sizes, sums = np.zeros(count), np.zeros((count, p))
    products = np.zeros((count * second, p, p))
    waiting = np.empty((count * second, p, _BATCH))  # rows are multiplied a batch at a time
    filled = np.zeros(count, dtype=np.int64)
    for segment in range(len(edges) - 1):
        for t in range(edges[segment], edges[segment + 1] - lag):
            h = numbers[t + lag]
            if h == _UNKNOWN:
                continue
            sizes[h] += 1
            row, total = values[t], sums[h]
            for i in range(p):
                total[i] += row[i]
            if second:
                place = filled[h]
                for i in range(p):
                    waiting[h, i, place] = row[i]
                filled[h] = (place + 1) % _BATCH
                if place + 1 == _BATCH:
                    _add_products(waiting[h], _BATCH, products[h])
    for h in range(len(products)):
        _add_products(waiting[h], filled[h], products[h])
    return sizes, sums, products


def slices_at(
    values: Array, numbers: Indices, weights: Array, edges: Indices, lag: int, *, second: bool
) -> Slices:
    """The moments of the rows t of a C-ordered T x p series, by the slice at t + lag."""
    sizes, sums, products = _slice_sums(values, numbers, edges, lag, len(weights), second)
    kept = sizes > 1
    sizes, sums = sizes[kept, None], sums[kept]
    means = sums / sizes
    if second:
        products = (products[kept] - sums[:, :, None] * means[:, None]) / (sizes[:, None] - 1)
    return Slices(weights[kept] / weights[kept].sum(), means, products)


def spread_of_means(slices: Slices) -> Array:
    """The covariance of the slices' means."""
    centred = slices.means - slices.shares @ slices.means
    return (centred.T * slices.shares) @ centred / (1 - slices.shares @ slices.shares)


def spread_of_covariances(slices: Slices) -> Array:
    """The mean over the slices of (I - their covariance)²."""
    shortfalls = np.eye(slices.means.shape[1]) - slices.covariances
    return (slices.shares[:, None, None] * shortfalls @ shortfalls).sum(axis=0)
