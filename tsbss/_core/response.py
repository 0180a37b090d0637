"""Lining a response, or reference signals, up with the rows of a series that has been read."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsbss._core.containers import unpacked
from tsbss._core.containers.kinds import Segment, kind_of
from tsbss._core.frames import as_dates, matched
from tsbss._core.layout import Layout, Part
from tsbss._numerics.arrays import Array

_NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}
_CATEGORIES = {"string", "categorical", "boolean"}


class Response(NamedTuple):
    """One value for each complete row of the series, oldest first."""

    values: Array
    """Numbers, or the categories' codes; NaN where missing."""
    is_categorical: bool
    name: str


def read_response(y: Any, layout: Layout, missing: str) -> Response:
    """Match y to the series: by index where both have one, and otherwise by position."""
    table = _joined(y, layout, "y", one_column=True)
    series = table.iloc[:, 0]
    content = pd.api.types.infer_dtype(series)
    if content in _CATEGORIES:
        codes = series.factorize()[0]
        values = np.where(codes < 0, np.nan, codes)
    elif content in _NUMBERS:
        values = _floats(series)
    else:
        raise TypeError(f"y must hold either real numbers or categories; got {content} values.")
    kept = _at_complete_rows(values, layout, missing, "y", "use those rows as predictors only")
    name = "y" if series.name is None else str(series.name)
    return Response(kept, content in _CATEGORIES, name)


def read_references(references: Any, layout: Layout, missing: str) -> pd.DataFrame:
    """Numeric columns, matched to the series as a response is; NaN where missing."""
    table = _joined(references, layout, "references", one_column=False)
    names = [f"R{j + 1}" if name is None else name for j, name in enumerate(table.columns)]
    values = np.empty(table.shape, order="F")
    for j, (_, series) in enumerate(table.items()):
        content = pd.api.types.infer_dtype(series)
        if content not in _NUMBERS | {"boolean"}:
            raise TypeError(
                f"references must hold real numbers, but {names[j]!r} holds {content} values. "
                "Drop it, or turn categories into columns with pandas.get_dummies."
            )
        values[:, j] = _floats(series)
    remedy = "compare on the other rows"
    kept = _at_complete_rows(values, layout, missing, "references", remedy)
    return pd.DataFrame(np.where(np.isfinite(kept), kept, np.nan), columns=names, copy=False)


def _floats(series: pd.Series) -> Array:
    if series.dtype == float:
        return series.to_numpy()
    return pd.to_numeric(series).to_numpy(dtype=float, na_value=np.nan)


def _joined(y: Any, layout: Layout, name: str, *, one_column: bool) -> pd.DataFrame:
    """A row for each row of the series, oldest first. A column without a name is called None."""
    is_list = layout.is_list and isinstance(y, list | tuple)
    items = [segment for item in (y if is_list else [y]) for segment in unpacked(item, name)]
    has_segments = is_list or kind_of(y) == "epochs"
    if has_segments != layout.is_list or len(items) != len(layout.parts):
        got = f"a list of {len(items)}" if has_segments else type(y).__name__
        if not layout.is_list:
            raise ValueError(f"x is one series, so {name} must be too; got {type(y).__name__}.")
        raise ValueError(
            f"x is a list of {len(layout.parts)} segments, so {name} must be a list with the "
            f"{'response' if one_column else name} of each; got {got}."
        )
    pieces: list[pd.DataFrame] = []
    for number, (item, part) in enumerate(zip(items, layout.parts, strict=True)):
        where = f"Segment {number} of {name}" if layout.is_list else name
        piece = _aligned(item, part, where, one_column)
        if pieces:
            piece = _with_columns(piece, pieces[0].columns, where)
        pieces.append(piece.iloc[::-1] if part.newest_first else piece)
    return pd.concat(pieces, ignore_index=True) if len(pieces) > 1 else pieces[0]


def _at_complete_rows(values: Array, layout: Layout, missing: str, name: str, remedy: str) -> Array:
    lacking = ~np.isfinite(values).reshape(len(values), -1).all(axis=1)
    bad = np.flatnonzero(lacking if layout.complete is None else lacking & layout.complete)
    if len(bad) and missing == "raise":
        raise ValueError(
            f"{name} has no finite value for {layout.locate(int(bad[0]))} of x ({len(bad):,} such "
            f'rows in all). Pass missing="skip" to {remedy}.'
        )
    return values if layout.complete is None else values[layout.complete]


def _aligned(segment: Segment, part: Part, where: str, one_column: bool) -> pd.DataFrame:
    """The table in the order of the part's rows."""
    table = _as_table(segment.table, where, one_column)
    if segment.has_index and isinstance(segment.table, pd.Series | pd.DataFrame):
        if part.labels is not None and not table.index.equals(part.labels):
            return _reindexed(table, part.labels, where)
        dates = as_dates(table.index) if part.labels is None else None
        if dates is not None and not dates.is_monotonic_increasing:
            raise ValueError(
                f"The dates of {where} do not run oldest first, and x has no index to match them "
                "to. Pass x as a DataFrame with its dates, or sort both."
            )
    if len(table) != part.n_rows:
        remedy = "Do not shift it: the lags do that" if one_column else "Put each in a column"
        raise ValueError(
            f"{where} must have a value for each of the {part.n_rows:,} rows of x; got "
            f"{len(table):,}. {remedy}."
        )
    return table


def _as_table(item: Any, where: str, one_column: bool) -> pd.DataFrame:
    shape = np.shape(item)
    if not shape:
        raise TypeError(f"{where} must be an array or Series; got {type(item).__name__}.")
    if one_column and shape[1:] not in [(), (1,)]:
        raise ValueError(
            f"{where} must be one series, and comes before the predictors x; got shape {shape}."
        )
    if len(shape) > 2 or shape[1:] == (0,):
        raise ValueError(f"{where} must be one or more columns; got shape {shape}.")
    if isinstance(item, pd.DataFrame):
        return item
    if isinstance(item, np.ndarray):
        item = item.astype(item.dtype.newbyteorder("="), copy=False)
    table = pd.DataFrame(item)
    names = [getattr(item, "name", None)] * table.shape[1]
    return table.set_axis(pd.Index(names, dtype=object, tupleize_cols=False), axis=1)


def _with_columns(table: pd.DataFrame, columns: pd.Index, where: str) -> pd.DataFrame:
    """A later segment's columns, matched to the first's by name if there is any choice."""
    if table.shape[1] != len(columns):
        raise ValueError(f"{where} has {table.shape[1]} columns, but segment 0 has {len(columns)}.")
    if len(columns) > 1 and not (columns.hasnans or table.columns.hasnans):
        return matched(table, columns, where)
    return table.set_axis(columns, axis=1)


def _reindexed(table: pd.DataFrame, labels: pd.Index, where: str) -> pd.DataFrame:
    if not (table.index.is_unique and labels.is_unique):
        problem = "a label is repeated"
    elif (table.index.get_indexer(labels) < 0).all():
        problem = "they have no label in common"
    else:
        return table.reindex(labels)
    raise ValueError(
        f"{where} cannot be matched to x by index, because {problem}. Pass it as an array to match "
        "them by position."
    )
