"""The distribution of any method's relative error, by refitting it to resampled blocks.

A join between blocks of a persistent source is a jump that the source never makes, and blocks long
enough to make such jumps rare are too few. So the blocks are cut from the residuals of an
autoregression of each source, and sent back through it. They keep what the autoregressions miss:
volatility, and any dependence between the sources.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsbss._core.errors import require_memory
from tsbss._core.options import Seed, check_integer
from tsbss._core.replicates import replicate
from tsbss._core.sample import Sample
from tsbss._inference.prewhitening import Autoregressions
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.threads import one_blas_thread
from tsbss._theory.errors import SampledError

_LOCAL_REACH = 3  # block lengths


class Bootstrap(NamedTuple):
    error: SampledError
    block_length: int
    n_failed: int


class Blocks(NamedTuple):
    """A rule for resampling a series in circular blocks."""

    series: Sample
    models: Autoregressions
    residuals: Sample
    begins: Array
    """Which residuals are the first of a segment."""
    length: int
    local: bool

    @classmethod
    def of(
        cls, series: Sample, length: int | None, *, prewhiten: bool = True, local: bool = False
    ) -> "Blocks":
        """Without `prewhiten` the blocks are of the series itself, which keeps its distribution.

        `local` blocks come from near the place where they go, which keeps changes over time.
        """
        n, p = series.n, series.p
        # The breaks between segments are resampled along with the values on either side of them.
        joined = replace(series, edges=np.array([0, n]))
        models = (
            Autoregressions.fit(joined)
            if prewhiten
            else Autoregressions(np.eye(1, 2).repeat(p, axis=0), np.zeros(p, dtype=np.int64))
        )
        residuals = models.residuals(joined)
        begins = np.isin(np.arange(models.order, n), series.edges[1:-1])
        if length is None:  # the usual rule would take a change in variance for long memory
            length = int(n ** (1 / 3)) if local else _block_length(residuals)
        length = check_integer("block_length", length, 1, max(1, residuals.n // 2))
        return cls(series, models, residuals, begins, length, local)

    def resample(self, stream: np.random.Generator) -> Sample:
        n, pool, order = self.series.n, self.residuals.n, self.models.order
        burn_in = n // 4
        count = 1 + (burn_in + n) // self.length
        if self.local:
            reach, last = _LOCAL_REACH * self.length, pool - self.length
            places = np.arange(count) * self.length - burn_in - order
            moved = places + stream.integers(-reach, reach + 1, size=count)
            starts = last - np.abs(last - np.abs(moved))  # reflected at both ends
        else:
            starts = stream.integers(pool, size=count)
        rows = (starts[:, None] + np.arange(self.length)).ravel()[: burn_in + n] % pool
        shocks = self.residuals.values.T.take(rows if order else rows[burn_in:], axis=1).T
        values = self.models.driven_by(shocks)[burn_in:] if order else shocks
        edges = np.concatenate(([0], 1 + np.flatnonzero(self.begins[rows[burn_in + 1 :]]), [n]))
        return Sample.centring(values, self.series.edges if self.local else edges)


def bootstrap_error(
    sources: Sample,
    refit: Callable[[Sample], Array],
    *,
    n_resamples: int,
    block_length: int | None,
    prewhiten: bool = True,
    rng: Seed,
    n_jobs: int,
    progress: bool,
) -> Bootstrap:
    """`refit` gives the unmixing matrix of a resample of the sources, in any order and signs."""
    n, p = sources.n, sources.p
    require_memory(
        2 * check_integer("n_resamples", n_resamples, 2) * p**2,
        f"{n_resamples:,} resamples of {p:,} components",
        "Use fewer n_resamples.",
    )
    blocks = Blocks.of(sources, block_length, prewhiten=prewhiten)
    length = blocks.length

    def gain(stream: np.random.Generator) -> Array:
        return matched(refit(blocks.resample(stream)))[0]

    refits = replicate(
        gain, n_resamples, rng=rng, n_jobs=n_jobs, progress=progress, label="Bootstrap"
    )
    draws, count = np.array(refits.values), len(refits.values)
    if count < 2:
        raise ValueError(f"Only one of {n_resamples} refits succeeded, which gives no covariance.")
    draws -= draws.mean(axis=0)
    draws *= np.sqrt(count / (count - 1))
    # However many the resamples, overlapping blocks hold 1.5 T / length degrees of freedom.
    df = 1 / (1 / (count - 1) + length / (1.5 * n))
    return Bootstrap(SampledError(draws, df), length, refits.n_failed)


def matched(gain: Array) -> tuple[Array, Indices]:
    """The rows of W A in the order and signs nearest to the identity, and where each one was."""
    from scipy.optimize import linear_sum_assignment

    squares = gain**2
    sources, rows = linear_sum_assignment((squares / squares.sum(axis=1)[:, None]).T, maximize=True)
    return gain[rows] * np.where(gain[rows, sources] < 0, -1, 1)[:, None], rows


def _block_length(residuals: Sample) -> int:
    """The longest that Politis and White's rule asks for any source's squares; T^(1/3) or more."""
    from arch.bootstrap import optimal_block_length

    shortest = residuals.n ** (1 / 3)
    if residuals.n < 30:  # too short for the rule's own lags
        return int(shortest)
    # The squares of ±1 are constant. Each of its many small products would wait for threads.
    with np.errstate(invalid="ignore", divide="ignore"), one_blas_thread():
        wanted = optimal_block_length(residuals.values**2)["circular"].to_numpy()
    return round(np.nanmax([shortest, *wanted]))
