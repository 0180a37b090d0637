"""The container that a series arrived in, so that outputs can go back into it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsbss._core.containers import Container, with_channels_of
from tsbss._numerics.arrays import Array, Indices


class Part(NamedTuple):
    """One array or frame of the input."""

    n_rows: int
    labels: pd.Index | None
    """The index; None for an array."""
    newest_first: bool = False


@dataclass(frozen=True)
class Layout:
    """All that was stripped from the input to leave complete rows, oldest first."""

    parts: tuple[Part, ...]
    is_list: bool
    n_channels: int
    columns: pd.Index | None
    """None for arrays."""
    complete: Array | None = None
    """Which rows, oldest first, have no missing value; None if all."""
    breaks: tuple[int, ...] = ()
    """Rows, oldest first, at which a recording was spliced."""
    containers: tuple[Container | None, ...] = ()
    """For each part, if any came from polars or xarray."""

    @property
    def n_rows(self) -> int:
        """Complete or not."""
        return sum([part.n_rows for part in self.parts])

    @property
    def part_edges(self) -> Indices:
        """The rows at which the parts begin, and their total."""
        return np.cumsum([0, *(part.n_rows for part in self.parts)])

    @property
    def channels(self) -> list[Hashable]:
        if self.columns is None:
            return [f"X{j + 1}" for j in range(self.n_channels)]
        return list(self.columns)

    def with_gaps(self, values: Array) -> Array:
        """Put rows of NaN where the input was incomplete."""
        if self.complete is None:
            return values
        dtype = np.result_type(values, float)
        padded = np.full((len(self.complete), values.shape[1]), np.nan, dtype, order="F")
        padded[self.complete] = values
        return padded

    def restore(self, values: Array, columns: Sequence[Hashable] | pd.Index | None = None) -> Any:
        """Give one row per complete observation the input's container, order, gaps and index.

        The columns are S1, S2, ... unless given.
        """
        writeable = values.flags.writeable
        values = self.with_gaps(values).view()
        values.flags.writeable = writeable
        restored, start = [], 0
        for n_rows, index, newest_first in self.parts:
            rows = values[start : start + n_rows][:: -1 if newest_first else 1]
            start += n_rows
            if index is not None:
                names = _component_index(rows.shape[1]).view() if columns is None else columns
                rows = pd.DataFrame(rows, index=index.view(), columns=names, copy=False)
            restored.append(rows)
        for number, container in enumerate(self.containers):
            if container is not None:
                restored[number] = container.filled(restored[number])
        return restored if self.is_list else restored[0]

    def with_channels_of(self, fitted: "Layout") -> "Layout":
        """The layout of some sources, made ready to hold the channels of a fit."""
        if not (self.containers and fitted.containers):
            return self
        first = fitted.containers[0]
        return replace(self, containers=tuple(with_channels_of(first, c) for c in self.containers))

    def locate(self, row: int) -> str:
        """In words, where a row of the joined, oldest-first series stands in the input."""
        number = 0
        while row >= self.parts[number].n_rows:
            row -= self.parts[number].n_rows
            number += 1
        n_rows, index, newest_first = self.parts[number]
        row = n_rows - 1 - row if newest_first else row
        segment = f"segment {number}, " if self.is_list else ""
        return segment + describe_row(row, index)

    def describe_channel(self, position: int) -> str:
        return f"column {position if self.columns is None else self.channels[position]!r}"


def describe_row(position: int, index: pd.Index | None) -> str:
    label = position if index is None else index[position]
    text = str(label).removesuffix(" 00:00:00")
    return f"row {position}" if text == str(position) else f"row {position} ({text})"


def component_labels(k: int) -> list[str]:
    return [f"S{j + 1}" for j in range(k)]


@cache
def _component_index(k: int) -> pd.Index:
    return pd.Index(component_labels(k))  # takes as long as a small fit, hence the cache
