"""Several data sets: each is read as one series is, and then their rows are paired."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tsbss._core.inputs import Data, as_dates, read_sample, segment_edges
from tsbss._core.layout import Layout, Part
from tsbss._core.options import Missing, check_choice
from tsbss._core.sample import ILL_CONDITIONED, Sample
from tsbss._numerics.arrays import Array
from tsbss._numerics.threads import shares, sum_in_parallel
from tsbss._numerics.whitening import Whitening

DataSets: TypeAlias = Sequence[Data] | Mapping[Any, Data]
"""A list of data sets, or a dict of named ones. Each may itself be a list of segments."""

PerSet: TypeAlias = int | Sequence[int | None] | Mapping[Any, int | None] | None
"""One number for all data sets, or one for each."""


@dataclass(frozen=True)
class Sets:
    """Clean samples. If they are `paired`, row t of each belongs to the same observation."""

    names: tuple[Hashable, ...]
    """The keys of a dict, or the positions in a list."""
    samples: tuple[Sample, ...]
    layouts: tuple[Layout, ...]
    missing: Missing
    paired: bool

    def whitenings(self) -> list[Whitening]:
        """Each set's own, after its reduction if it has one."""
        found = []
        for name, sample in zip(self.names, self.samples, strict=True):
            with naming(name):
                found.append(sample.whiten().whitening)
        return found

    def stacked(self, matrices: Sequence[Array]) -> Array:
        """The paired samples through a matrix each, one above another: a row is a series."""
        rows = np.empty((sum(map(len, matrices)), self.samples[0].n))
        blocks = np.split(rows, np.cumsum([len(matrix) for matrix in matrices])[:-1])
        for block, matrix, sample in zip(blocks, matrices, self.samples, strict=True):
            np.matmul(matrix, sample.values.T, out=block)
        return rows

    def correlations(self, whitenings: Sequence[Whitening], i: int, j: int) -> Array:
        """Between the white series of two paired sets."""
        x, y, a, b = self.samples[i], self.samples[j], whitenings[i], whitenings[j]
        whiten_first = max(a.condition, b.condition) > ILL_CONDITIONED

        def sums(rows: slice) -> Array:
            u, v = x.values[rows], y.values[rows]
            return (a.matrix @ u.T) @ (v @ b.matrix.T) if whiten_first else u.T.dot(v)

        cross = sum_in_parallel(sums, shares(x.n, x.n * (x.p + y.p), 2**19)) / (x.n - 1)
        return cross if whiten_first else a.matrix.dot(cross).dot(b.matrix.T)


@contextmanager
def naming(name: Hashable) -> Iterator[None]:
    """Say which data set a complaint about x concerns."""
    try:
        yield
    except (ValueError, TypeError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"In data set {name!r}: {error}") from None


def named_sets(datasets: DataSets, min_sets: int = 2) -> dict[Hashable, Data]:
    """The data sets by name, not yet read."""
    if not isinstance(datasets, Mapping | list | tuple):
        hint = " For a 3-D array of sets by time by channels, pass list(x)."
        raise TypeError(
            "datasets must be a list or a dict of data sets, each with time in its rows; got "
            f"{type(datasets).__name__}.{hint * (getattr(datasets, 'ndim', 0) == 3)}"
        )
    if len(datasets) < min_sets:
        raise ValueError(f"datasets must hold {min_sets} or more data sets; got {len(datasets)}.")
    return dict(datasets if isinstance(datasets, Mapping) else enumerate(datasets))


def named_pair(function: str, x: Any, y: Any) -> Mapping[Any, Data]:
    """Two data sets, given as two arguments or as a list or dict."""
    if y is not None:
        return {"x": x, "y": y}
    if not isinstance(x, Mapping | list | tuple):
        raise TypeError(f"{function} needs two data sets, x and y; got one {type(x).__name__}.")
    if len(x) != 2:
        raise ValueError(f"{function} takes two data sets; got {len(x)}. For more, use mcca.")
    return named_sets(x)


def per_set(option: str, value: Any, names: Sequence[Hashable]) -> list[Any]:
    """An option's value for each data set. A dict may leave sets out, which gives them None."""
    if isinstance(value, Mapping):
        if unknown := [key for key in value if key not in names]:
            raise ValueError(f"{option} names {unknown[0]!r}; the data sets are {list(names)}.")
        return [value.get(name) for name in names]
    if not isinstance(value, list | tuple | np.ndarray):
        return [value] * len(names)
    if len(value) != len(names):
        raise ValueError(
            f"{option} must have a value for each of the {len(names)} data sets; got {len(value)}."
        )
    return list(value)


def read_sets(
    datasets: DataSets,
    missing: Missing,
    *,
    paired: bool = True,
    pca_components: PerSet = None,
    min_sets: int = 2,
    min_channels: int = 1,
    by_column: bool = False,
) -> Sets:
    """Read each set by `read_sample`. Paired sets must have the same rows, and share their gaps."""
    check_choice("missing", missing, ("raise", "skip"))
    named = named_sets(datasets, min_sets)
    names, samples, layouts = tuple(named), [], []
    for name, kept in zip(names, per_set("pca_components", pca_components, names), strict=True):
        with naming(name):
            sample, layout = read_sample(
                named[name], missing, min_channels=min_channels, by_column=by_column
            )
            samples.append(sample.reduced_to(kept))
        layouts.append(layout)
    if paired:
        check_pairing(names, layouts)
        if masks := [layout.complete for layout in layouts if layout.complete is not None]:
            complete = np.logical_and.reduce(masks)
            for m, name in enumerate(names):
                with naming(name):
                    samples[m], layouts[m] = cut_to(complete, samples[m], layouts[m], by_column)
    return Sets(names, tuple(samples), tuple(layouts), missing, paired)


def check_pairing(names: Sequence[Hashable], layouts: Sequence[Layout]) -> None:
    lengths = [[part.n_rows for part in layout.parts] for layout in layouts]
    for name, own in zip(names, lengths, strict=True):
        if own != lengths[0]:
            has, first = (" + ".join(map(str, rows)) for rows in (own, lengths[0]))
            raise ValueError(
                f"Data set {name!r} has {has} rows, but data set {names[0]!r} has {first}. This "
                "method pairs the sets row by row, so cut them to the observations that they share."
            )
    for parts in zip(*(layout.parts for layout in layouts), strict=True):
        framed = [
            (n, part) for n, part in zip(names, parts, strict=True) if part.labels is not None
        ]
        for name, part in framed:
            if part.newest_first and len(framed) < len(parts):
                raise ValueError(
                    f"Data set {name!r} runs newest first, and another has no index to pair it "
                    "by. Put every set oldest first, or give them all the same index."
                )
            own, first = _oldest_first(part), _oldest_first(framed[0][1])
            if (
                not own.equals(first)
                and (differs := own.to_numpy(object) != first.to_numpy(object)).any()
            ):
                row = differs.argmax()
                raise ValueError(
                    f"The index of data set {name!r} has {own[row]} where that of data set "
                    f"{framed[0][0]!r} has {first[row]}. This method pairs the sets row by row: "
                    'use a.align(b, join="inner", axis=0), or pass arrays to pair by position.'
                )


def _oldest_first(part: Part) -> pd.Index:
    dates = as_dates(part.labels)
    index: pd.Index = part.labels if dates is None else dates
    if isinstance(index, pd.DatetimeIndex) and index.tz is not None:
        index = index.tz_convert(None)  # dates that were text are read as UTC
    return index[::-1] if part.newest_first else index


def cut_to(
    complete: Array, sample: Sample, layout: Layout, by_column: bool
) -> tuple[Sample, Layout]:
    """Leave out the rows that other sets lack, and centre again."""
    if complete.sum() <= (1 if by_column else sample.p):
        raise ValueError(
            f"Only {complete.sum()} rows are complete in every data set, too few for {sample.p} "
            "columns. Drop the columns with the most missing values."
        )
    kept = complete if layout.complete is None else complete[layout.complete]
    layout, rows = replace(layout, complete=complete), sample.values.T.compress(kept, axis=1)
    cut = Sample.centring(rows.T, segment_edges(layout, complete), layout)
    return replace(cut, mean=sample.mean + cut.mean, pca_components=sample.pca_components), layout
