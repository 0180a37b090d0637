"""The sources at two times, lined up for block sums of their products."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.fourth_moments import paired_times
from tsbss._numerics.fourth_products import at_times, cross_block_sums
from tsbss._numerics.moments import by_channel


class LaggedPairs(NamedTuple):
    """u at the times t and v at the times t + lag, a source in each row."""

    u: Array
    v: Array
    places: Indices | slice
    """The times t."""
    cuts: Indices
    """The boundaries of the blocks, counted in pairs."""

    @property
    def n(self) -> int:
        return self.u.shape[1]

    def block_means(self, left: Array, right: Array) -> Array:
        """What each block adds to the mean of left_a right_b."""
        return cross_block_sums(left, right, self.cuts) / self.n

    def covariances(self) -> tuple[Array, Array]:
        """Of u_a² with v_c²; and of u_a u_b with v_a v_b, with 0 on the diagonal."""
        now, then, both = self.u**2, self.v**2, self.u * self.v
        squares = now @ then.T / self.n - np.outer(now.mean(axis=1), then.mean(axis=1))
        products = both @ both.T / self.n
        np.fill_diagonal(products, 0)
        return squares, products


def at_each_lag(sources: Sample, lags: Indices, cuts: Indices) -> Iterator[LaggedPairs]:
    rows = by_channel(sources.values)
    for lag in lags.tolist():
        times = paired_times(sources.edges, lag)
        places = slice(times[0], times[-1] + 1) if len(sources.edges) == 2 else times
        u, v = at_times(rows, times, 0), at_times(rows, times, lag)
        yield LaggedPairs(u, v, places, np.searchsorted(times, cuts))
