"""A polars frame as a pandas one, whose index is its column of times, and back."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from tsbss._core.containers.kinds import TIME_NAMES, Segment, library
from tsbss._core.frames import as_dates


@dataclass(frozen=True)
class PolarsFrame:
    """Where the column that serves as the index stood, if there was one."""

    position: int | None = None
    cast: str | None = None
    """Its type, if pandas has none like it."""

    def filled(self, frame: pd.DataFrame) -> Any:
        if (pl := library("polars")) is None:
            return frame
        columns = [
            pl.Series(str(label), values, nan_to_null=True)
            for label, values in zip(frame.columns, frame.to_numpy().T, strict=True)
        ]
        if self.position is not None:
            columns.insert(self.position, self._time_column(pl, frame.index))
        return pl.DataFrame(columns)

    def _time_column(self, pl: Any, index: pd.Index) -> Any:
        if zone := getattr(index, "tz", None):
            column = pl.Series(index.name, index.tz_convert(None).to_numpy())
            return column.dt.replace_time_zone("UTC").dt.convert_time_zone(str(zone))
        column = pl.Series(index.name, index.to_numpy())
        if self.cast == "Time":
            return column.to_physical().cast(pl.Time)
        return column.cast(pl.Date) if self.cast == "Date" else column


def from_polars(x: Any, where: str, channels: pd.Index | None) -> Segment:
    columns = x.get_columns() if hasattr(x, "get_columns") else [x]
    others = [c for c in columns if channels is None or c.name not in channels]
    times = [c for c in others if _holds_dates(c)] or [c for c in others if _counts_time(c)][:1]
    if len(times) > 1:
        raise ValueError(
            f"{where} must have at most one column of dates or times, which serves as the index; "
            f"got {', '.join(repr(c.name) for c in times)}. Combine them, or drop all but one."
        )
    index, container = None, PolarsFrame()
    if times and len(columns) > 1:
        index, dtype = _polars_index(times[0]), str(times[0].dtype)
        container = PolarsFrame(x.columns.index(index.name), dtype if dtype.isalpha() else None)
        columns = [column for column in columns if column.name != index.name]
    frame = pd.DataFrame({c.name: c.to_numpy() for c in columns}, index, copy=False)
    return Segment(frame, container, has_index=index is not None)


def _holds_dates(column: Any) -> bool:
    if str(column.dtype) == "String":
        return as_dates(pd.Index(column.to_numpy(), dtype=object)) is not None
    return bool(column.dtype.is_temporal())


def _counts_time(column: Any) -> bool:
    named = column.name.lower() in TIME_NAMES | {"index"}
    return bool(named and column.dtype.is_numeric() and column.is_sorted())


def _polars_index(column: Any) -> pd.Index:
    if str(column.dtype) == "Time":
        return pd.to_timedelta(column.to_physical().to_numpy(), unit="ns").rename(column.name)
    values = column.to_numpy()
    is_days = str(column.dtype) == "Date"
    index = pd.Index(values.astype("M8[ms]") if is_days else values, name=column.name, copy=True)
    zone = getattr(column.dtype, "time_zone", None)
    return index.tz_localize("UTC").tz_convert(zone) if zone else index
