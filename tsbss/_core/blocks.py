"""The `blocks` option: stretches of time within which a series is taken to be stationary."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from tsbss._core.options import check_integer, is_integer
from tsbss._core.sample import Sample
from tsbss._core.summary import format_list
from tsbss._numerics.arrays import Indices
from tsbss._numerics.moments import count_block_pairs

Blocks: TypeAlias = int | Sequence[int] | Indices | None
"""A count, or the rows at which new blocks begin; None for the default."""

DEFAULT_COUNT = 12


def subject_edges(x: Sample) -> Indices:
    """The boundaries of the subjects in a list, from 0 to T; a single series is one subject."""
    if len(x.edges) == 2 or x.layout is None:
        return x.edges
    return np.unique(without_gaps(x.layout.part_edges, x))


def block_edges(
    blocks: Any, x: Sample, lags: Indices, *, default: Indices | None = None
) -> Indices:
    """The boundaries that the option stands for, from 0 to T; each block has pairs at every lag.

    None gives a block for each subject, or for a single series the `default` edges or up to 12.
    """
    reach = max(lags.tolist())
    if blocks is None:
        cuts = subject_edges(x)
        if len(cuts) == 2:
            cuts = equal_blocks(_default_count(x.n, reach), x.n) if default is None else default
    elif is_integer(blocks):
        cuts = equal_blocks(check_integer("blocks", blocks, 1, x.n), x.n)
    elif isinstance(blocks, Iterable) and not isinstance(blocks, str):
        cuts = _cut_points(blocks, x)
    else:
        raise (ValueError if isinstance(blocks, Real) else TypeError)(
            f"blocks must be a count, or a sequence of the rows at which blocks begin; "
            f"got {blocks!r}."
        )
    if len(cuts) == 2 and reach == 0:
        raise ValueError(
            "blocks gives one block, whose covariance alone separates nothing. Use two or more."
        )
    pairs = count_block_pairs(x.edges, cuts, np.array([reach])).ravel()
    if pairs[block := int(pairs.argmin())] < 2:
        rows = int(cuts[block + 1] - cuts[block])
        raise ValueError(
            f"The blocks are too short for the lags: block {block} of {len(cuts) - 1:,} has "
            f"{rows:,} row{'s' * (rows != 1)} and fewer than two pairs at lag {reach}. Use fewer "
            f"blocks{' or smaller lags' * (reach > 0)}."
        )
    return cuts


def _default_count(n: int, reach: int) -> int:
    """Fewer than usual, if the blocks would be too short for the largest lag."""
    return DEFAULT_COUNT if (n - 1) // DEFAULT_COUNT >= reach + 2 else max(n // (2 * reach + 2), 2)


def equal_blocks(count: int, n: int) -> Indices:
    """Rounded as in R's JADE, so that published figures can be reproduced to the last digit."""
    return np.array([*[-(-block * (n - 1) // count) for block in range(count)], n])


def _cut_points(blocks: Iterable[Any], x: Sample) -> Indices:
    n_rows = x.n if x.layout is None else x.layout.n_rows
    given = [check_integer("Each cut point in blocks", cut, 0, n_rows) for cut in blocks]
    if (np.diff(given) <= 0).any():
        raise ValueError(f"The cut points in blocks must increase; got {format_list(given)}.")
    return without_gaps(np.unique([0, *given, n_rows]), x)


def without_gaps(rows: Indices, x: Sample) -> Indices:
    """Where these rows of the input stand in the sample, whose incomplete rows are gone."""
    if x.layout is None or x.layout.complete is None:
        return rows
    return np.flatnonzero(x.layout.complete).searchsorted(rows)
