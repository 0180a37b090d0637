"""Errors for sources at which a method has no normal limit."""

from collections.abc import Sequence

import numpy as np

from tsbss._numerics.arrays import Array
from tsbss.simulate import IID, Process


def require_moments(sources: Sequence[IID], orders: Sequence[int]) -> None:
    for number, (source, order) in enumerate(zip(sources, orders, strict=True)):
        if order > 4 and not source._has_moment(order):
            raise ValueError(
                f"sources must have finite moments of order {order}, or this method's limit is "
                f"infinite; source {number}, {source!r}, has none. Use fastica with "
                'contrast="logcosh", or lighter tails.'
            )


def refuse_pairs(refused: Array, sources: Sequence[Process], what: str) -> None:
    if len(pairs := np.argwhere(np.triu(refused, 1))):
        i, j = pairs[0]
        raise ValueError(f"sources {i} and {j}, {sources[i]!r} and {sources[j]!r}, have {what}")
