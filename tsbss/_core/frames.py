"""What a pandas frame holds: its columns by name, its numbers, and the dates in its index."""

import re
from collections.abc import Container, Hashable

import numpy as np
import pandas as pd

from tsbss._numerics.arrays import Array

NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}
_ISO_DATE = re.compile(r"\d{4}-\d\d")


def require_columns(wanted: pd.Index, present: Container[Hashable], where: str) -> None:
    if absent := [label for label in wanted if label not in present]:
        raise ValueError(
            f"{where} lacks the columns {', '.join(map(repr, absent))}. Columns are matched by "
            "name; pass an array to match them by position."
        )


def matched(frame: pd.DataFrame, columns: pd.Index, where: str) -> pd.DataFrame:
    if frame.columns is columns or frame.columns.equals(columns):
        return frame
    require_columns(columns, frame.columns, where)
    if not (columns.is_unique and frame.columns.is_unique):
        raise ValueError(f"{where} cannot be matched by name, because a column name is repeated.")
    return frame[columns]


def check_numeric(frame: pd.DataFrame, where: str, takes_complex: bool = False) -> None:
    for position, dtype in enumerate(frame.dtypes.to_numpy()):
        if dtype.kind in "fiub" + "c" * takes_complex:
            continue
        content = pd.api.types.infer_dtype(frame.iloc[:, position])
        if content in NUMBERS:
            continue
        if content == "complex":
            problem = (
                "complex values. Pass the real and imaginary parts as columns of their own, or "
                "give jade a complex dtype"
            )
        elif content.startswith(("date", "time", "period")):
            problem = "dates or times. Make it the index, with set_index, or drop it"
        else:
            problem = "text. Drop it, make it the index, or convert it with pandas.to_numeric"
        label = frame.columns.to_list()[position]
        raise TypeError(f"{where} must hold real numbers, but column {label!r} holds {problem}.")


def as_dates(index: pd.Index) -> pd.Index | None:
    """The index as points in time, if that is what it holds."""
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        return index
    if index.dtype.kind != "O" or not len(index) or not _ISO_DATE.match(str(index[0])):
        return None
    dates = pd.to_datetime(index.astype(str), format="ISO8601", errors="coerce", utc=True)
    return None if dates.hasnans else dates


def as_floats(frame: pd.DataFrame, dtype: type = float) -> Array:
    try:
        return frame.to_numpy(dtype=dtype)
    except (TypeError, ValueError):  # pandas.NA has no float value
        if dtype is complex:
            return frame.to_numpy(object, na_value=np.nan).astype(complex)
        return frame.astype("Float64").to_numpy(dtype=float, na_value=np.nan)
