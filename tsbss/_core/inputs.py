"""From what users bring to one float array: the only place where input is checked."""

import cmath
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsbss._core.containers import unpacked
from tsbss._core.containers.kinds import is_mne, kind_of, n_axes
from tsbss._core.containers.mne_recordings import data_channels
from tsbss._core.errors import require_memory
from tsbss._core.frames import as_dates, as_floats, check_numeric, matched
from tsbss._core.layout import Layout, Part, describe_row
from tsbss._core.options import check_choice
from tsbss._core.sample import Sample
from tsbss._numerics.arrays import Array, Indices, chunks
from tsbss._numerics.loading import all_finite, copy_table

Data: TypeAlias = ArrayLike | pd.DataFrame | Sequence[ArrayLike | pd.DataFrame]
"""A T x p array or frame, or a list of them: the segments of one recording.

The objects of polars, xarray and MNE are read as frames.
"""


def read_sample(
    x: Data,
    missing: str,
    *,
    min_channels: int = 2,
    by_column: bool = False,
    takes_complex: bool = False,
    columns: pd.Index | None = None,
) -> tuple[Sample, Layout]:
    """A centred copy of a series that is fit to be analysed, and the way back to its container.

    A series that is analysed `by_column` may have more columns than rows. If the caller
    `takes_complex` data, the copy is complex when any column is. New data are matched to the
    fitted `columns` by name.
    """
    tables, layout, bad = _tables(x, "x", columns, in_time_order=True, takes_complex=takes_complex)
    in_doubt = layout.is_list and not is_mne(x)
    _check_shape(layout, min_channels, by_column, may_be_transposed=in_doubt)
    check_choice("missing", missing, ("raise", "skip"))
    as_complex = takes_complex and any(map(_is_complex, tables))
    if bad is None:
        sample = Sample.centring(_joined(tables, layout, as_complex), segment_edges(layout), layout)
        if cmath.isfinite(sum(sample.mean.tolist())):  # so no value is missing
            return sample, layout
        del sample
    values = _joined(tables, layout, as_complex)
    if bad is not None:
        values[bad] = np.nan
    values, complete = _complete_rows(values, layout, "x", missing, bad)
    if complete is not None:
        layout = replace(layout, complete=complete)
        if len(values) <= (1 if by_column else layout.n_channels):
            remedy = "Drop the columns with the most missing values"
            raise ValueError(
                f"x has only {len(values)} complete rows for {layout.n_channels} columns; it needs "
                f"more{'' if by_column else ' rows than columns'}. "
                f"{remedy if bad is None else 'Annotate less of it as bad'}."
            )
    return Sample.centring(values, segment_edges(layout, complete), layout), layout


def read_rows(
    x: Data,
    missing: str,
    *,
    name: str,
    columns: pd.Index | None,
    width: int,
    as_complex: bool = False,
) -> tuple[Array, Layout]:
    """A copy of rows that are to be mapped one by one, with the given columns if it has names.

    A recording's bad stretches are mapped too, as far as they hold numbers.
    """
    tables, layout, bad = _tables(x, name, columns, in_time_order=False, takes_complex=as_complex)
    if layout.n_channels != width:
        raise ValueError(f"{name} must have {width} columns; got {layout.n_channels}.")
    values = _joined(tables, layout, as_complex)
    values, complete = _complete_rows(values, layout, name, missing, bad)
    return values, replace(layout, complete=complete)


def is_one_series(x: Any) -> bool:
    """Whether input that has been read was a Series or a flat sequence of numbers."""
    return n_axes(x[0]) == 0 if isinstance(x, list | tuple) else n_axes(x) == 1


def _tables(
    x: Any, name: str, columns: pd.Index | None, *, in_time_order: bool, takes_complex: bool = False
) -> tuple[list[Any], Layout, Indices | None]:
    """The numeric 2-D tables in the input, with their columns in one order; and its bad rows."""
    if type(x) is np.ndarray and x.ndim == 2 and x.dtype.kind == "f":  # nothing to check or strip
        return [x], Layout((Part(len(x), None),), False, x.shape[1], columns), None
    is_list = isinstance(x, list | tuple) and len(x) > 0 and n_axes(x[0]) >= 2
    items = x if is_list else [x]
    wheres = [f"Segment {number} of {name}" for number in range(len(x))] if is_list else [name]
    if not any(map(kind_of, items)):
        return *_checked(items, wheres, is_list, columns, in_time_order, takes_complex), None
    if columns is None and is_mne(x):
        columns = data_channels([item.info for item in items if is_mne(item)], name)
    groups = [unpacked(item, where, columns) for item, where in zip(items, wheres, strict=True)]
    segments = [segment for group in groups for segment in group]
    wheres = [where for where, group in zip(wheres, groups, strict=True) for _ in group]
    is_list = is_list or kind_of(x) == "epochs"
    tables, layout = _checked(
        [s.table for s in segments], wheres, is_list, columns, in_time_order, takes_complex
    )
    placed = list(zip(accumulate(map(len, tables), initial=0), segments, strict=False))
    breaks = tuple(start + row for start, s in placed for row in s.breaks)
    bad = [start + np.flatnonzero(s.bad) for start, s in placed if s.bad is not None]
    containers = tuple(s.container for s in segments)
    layout = replace(layout, breaks=breaks, containers=containers if any(containers) else ())
    return tables, layout, np.concatenate(bad) if bad else None


def _checked(
    items: Sequence[Any],
    wheres: list[str],
    is_list: bool,
    columns: pd.Index | None,
    in_time_order: bool,
    takes_complex: bool,
) -> tuple[list[Any], Layout]:
    tables: list[Any] = []
    parts = []
    for table, where in zip(items, wheres, strict=True):
        table = table.to_frame() if isinstance(table, pd.Series) else table
        if isinstance(table, pd.DataFrame):
            columns = table.columns if columns is None else columns
            table = matched(table, columns, where)
            check_numeric(table, where, takes_complex)
            newest_first = in_time_order and _runs_backward(table.index, where)
            parts.append(Part(len(table), table.index.view(), newest_first))
        else:
            table = _as_array(table, where, takes_complex)
            parts.append(Part(len(table), None))
        if tables and table.shape[1] != tables[0].shape[1]:
            raise ValueError(
                f"{where} has {table.shape[1]} columns, but segment 0 has {tables[0].shape[1]}. "
                "Every segment needs time in its rows and the same channels in its columns."
            )
        tables.append(table)
    columns = None if columns is None else columns.view()
    return tables, Layout(tuple(parts), is_list, tables[0].shape[1], columns)


def _as_array(item: Any, where: str, takes_complex: bool = False) -> Array:
    if isinstance(item, np.memmap) or hasattr(item, "dask"):
        remedy = "Use sobi or amuse, which read it in pieces, or pass a stretch, x[start:stop]."
        require_memory(np.prod(item.shape, dtype=float), f"Loading {where}", remedy)
    try:
        array = item if isinstance(item, np.ma.MaskedArray) else np.asarray(item)
    except ValueError as error:
        raise ValueError(f"{where} must be rectangular, but its rows differ in length.") from error
    if array.ndim == 0:
        raise TypeError(
            f"{where} must be an array or DataFrame with time in its rows, or a list of them; "
            f"got {type(item).__name__}."
        )
    if array.ndim > 2:
        raise ValueError(
            f"{where} must be 2-D, time by channels; got shape {array.shape}. For epochs pass "
            "list(x), each epoch time by channels. A tensor series needs a tensor_* method."
        )
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind not in "fiub":
        check_numeric(pd.DataFrame(array), where, takes_complex)
    return array


def _runs_backward(index: pd.Index, where: str) -> bool:
    """Whether a date index is wholly reversed; any other disorder is an error."""
    dates = as_dates(index)
    if dates is None or len(dates) < 2:
        return False
    if dates.hasnans:
        raise ValueError(f"The date index of {where} has no date in row {dates.isna().argmax()}.")
    stamps = dates.asi8
    if not np.count_nonzero(stamps[1:] <= stamps[:-1]):
        return False
    steps = np.diff(stamps)
    backward = 2 * np.count_nonzero(steps < 0) > len(steps)
    wrong = steps >= 0 if backward else steps <= 0
    if wrong.any():
        first = int(wrong.argmax())
        row = describe_row(first + 1, index)
        if steps[first] == 0:
            raise ValueError(
                f"The date index of {where} has a duplicate at {row}, so lags are undefined. "
                "Drop or average the repeated rows."
            )
        raise ValueError(
            f"The date index of {where} is out of order at {row}, so lags would pair the wrong "
            "rows. Sort it with sort_index()."
        )
    return bool(backward)


def _check_shape(
    layout: Layout, min_channels: int, by_column: bool, may_be_transposed: bool
) -> None:
    n, p = layout.n_rows, layout.n_channels
    if n == 0 or p == 0:
        raise ValueError(f"x is empty ({n} rows, {p} columns); it needs time in its rows.")
    if p < min_channels:
        raise ValueError(
            "x has one column, but separation needs at least two channels. Put time in the rows "
            "and a channel in each column."
        )
    if by_column:
        return
    if may_be_transposed and (longest := max(part.n_rows for part in layout.parts)) < p:
        raise ValueError(
            f"The segments of x have {p} columns (channels) but at most {longest} rows (time "
            "points). If time runs along their columns, transpose each. If they are that short, "
            'join them with a row of NaN between each two, and pass missing="skip".'
        )
    if n <= p:
        raise ValueError(
            f"x has {n} rows and {p} columns, but needs more rows (time points) than columns "
            "(channels). If time runs along its columns, transpose it with x.T."
        )


def _joined(tables: list[Any], layout: Layout, as_complex: bool = False) -> Array:
    """One float array in Fortran order, filled in chunks so that no second copy is made."""
    p = layout.n_channels
    dtype = complex if as_complex else float
    values = np.empty((p, layout.n_rows), dtype).T
    start = 0
    for table, (n_rows, _, newest_first) in zip(tables, layout.parts, strict=True):
        target = values[start : start + n_rows][:: -1 if newest_first else 1]
        start += n_rows
        if isinstance(table, pd.DataFrame):
            for rows in chunks(n_rows, p, max(2**18, n_rows * p // 8)):
                piece = table if rows.stop - rows.start == n_rows else table.iloc[rows]
                target[rows] = as_floats(piece, dtype)
        elif table.dtype.kind == "O":
            target[:] = as_floats(pd.DataFrame(table))
        else:
            copy_table(table, target)
            if isinstance(table, np.ma.MaskedArray):
                target[np.ma.getmaskarray(table)] = np.nan
    return values


def _is_complex(table: Any) -> bool:
    dtypes = table.dtypes.to_numpy() if isinstance(table, pd.DataFrame) else [table.dtype]
    return any(dtype.kind == "c" for dtype in dtypes)


def _complete_rows(
    values: Array, layout: Layout, name: str, missing: str, excused: Indices | None = None
) -> tuple[Array, Array | None]:
    """Close up the incomplete rows in place, and say which were kept.

    The `excused` rows are no error, whatever `missing` is.
    """
    check_choice("missing", missing, ("raise", "skip"))
    if all_finite(values.T.view(float)):
        return values, None
    complete = np.asarray(np.isfinite(values).all(axis=1))
    bad = np.flatnonzero(~complete)
    bad = bad if excused is None else bad[~np.isin(bad, excused)]
    if missing == "raise" and len(bad):
        row = int(bad[-1] if not layout.is_list and layout.parts[0].newest_first else bad[0])
        column = int(np.isfinite(values[row]).argmin())
        kind = "a missing" if np.isnan(values[row, column]) else "an infinite"
        raise ValueError(
            f"{name} has {kind} value at {layout.locate(row)}, {layout.describe_channel(column)} "
            f'({len(bad):,} incomplete in all). Pass missing="skip" to treat such rows as gaps.'
        )
    n, p = int(complete.sum()), values.shape[1]
    closed = values.T.reshape(-1)[: n * p].reshape(p, n)
    for column in range(p):
        closed[column] = values[complete, column]
    return closed.T, complete


def segment_edges(layout: Layout, complete: Array | None = None) -> Indices:
    """Where one unbroken stretch of complete rows ends and the next begins."""
    if len(layout.parts) == 1 and complete is None and not layout.breaks:
        return np.array([0, layout.parts[0].n_rows])
    breaks = layout.part_edges
    if layout.breaks:
        breaks = np.append(breaks, layout.breaks)
    if complete is not None:
        rows_before = np.concatenate(([0], np.cumsum(complete)))
        breaks = rows_before[np.concatenate((breaks, np.flatnonzero(~complete)))]
    return np.unique(breaks)
