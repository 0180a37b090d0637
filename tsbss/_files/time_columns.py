"""Telling a table's dates, times and row numbers from its channels."""

import re
import warnings

import numpy as np
import pandas as pd

from tsbss._core.errors import warn
from tsbss._numerics.arrays import Array

_UNIT = r"( ?[(\[].*|[_. /](m?s|secs?|seconds|min|h|utc))?"
_TIME_NAME = re.compile(
    r"(dates?|times?|date.?time|time.?stamp|year|quarter|month|week|day|hour|minute|seconds?"
    rf"|row.?names|unnamed: 0){_UNIT}",
    re.IGNORECASE,
)
# These could also be a stock index or a temperature, so their values must bear them out.
_COUNTER_NAME = re.compile(
    rf"(.*time|elapsed|period|(sample.?)?index|sample|row|obs|observation|id|t){_UNIT}",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?([.,]\d+)?( ?[AP]M)?", re.IGNORECASE)
_DATE = re.compile(r"\d{4}[-/.Q ]|\w[-/. ]\w*[-/., ]*\d\d")
_WORTH_A_TRIAL = 2000  # rows; among more, a failure to read dates is slow
_CLOCK_UNITS = {"hour": "h", "minute": "min", "second": "s"}


def is_rising(values: Array) -> bool:
    # Most columns fail in their first rows.
    return all((part[1:] > part[:-1]).all() for part in (values[:20], values))


def wanders(values: Array) -> bool:
    """Whether these are fractions that often rise and often fall."""
    falls = np.count_nonzero(values[1:] < values[:-1])
    rises = np.count_nonzero(values[1:] > values[:-1])
    return bool(min(falls, rises) > 0.3 * len(values) and np.any(values != values.round()))


def names_time(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(name))


def counts_time(values: Array, name: str, long: bool) -> bool:
    """Whether numbers are times or row numbers: by their name, or by equal steps up to rounding."""
    if names_time(name):
        return True
    if len(values) < 3 or not long:
        return False
    ordered = is_rising(values) or is_rising(values[::-1])
    if _COUNTER_NAME.fullmatch(name):
        return ordered or bool(np.mean(np.diff(values) == 1) > 0.8)
    if not ordered or np.isinf(values[[0, -1]]).any():
        return False
    line, step = np.linspace(values[0], values[-1], len(values), retstep=True)
    return bool(np.abs(values - line).max() < 0.2 * abs(step))


def compact_dates(numbers: pd.Series) -> pd.DatetimeIndex | None:
    """Whole numbers such as 20240131, as dates."""
    if numbers.dtype.kind not in "iu" or not 1600_00_00 < numbers.iloc[0] < 2200_00_00:
        return None
    dates = pd.DatetimeIndex(pd.to_datetime(numbers.astype(str), format="%Y%m%d", errors="coerce"))
    return None if dates.hasnans else dates


def parse_times(cells: pd.Series, label: str, day_first: bool | None) -> pd.Index | None:
    """A column of dates or clock times as an index, with NaT in its empty cells; else None."""
    if cells.dtype.kind in "Mm":
        return pd.Index(cells)
    text = cells.dropna().astype(str)
    sample = [cell.strip() for cell in text.iloc[:25]]
    if all(map(_CLOCK.fullmatch, sample)):
        readings = [_clock_times(text)]
    elif 2 * sum(bool(_DATE.search(cell)) for cell in sample) > len(sample):
        # pandas would put the day before the month even after a year.
        day_first = False if re.match(r"\d{4}", sample[0]) else day_first
        if day_first is None and re.match(r"\d+\.\d+\.", sample[0]):
            day_first = True  # where dates are written with points, the day comes first
        orders = [False, True] if day_first is None else [day_first]
        if len(text) > _WORTH_A_TRIAL:
            orders = [order for order in orders if _dates(text.iloc[:25], order).count()]
        readings = [dates for o in orders if (dates := _dates(text, o)).iloc[:25].count()]
    else:
        return None
    fullest = max(readings, key=pd.Series.count, default=None)
    if fullest is None:
        return None
    if fullest.hasnans:
        line = fullest.isna().idxmax()
        raise ValueError(
            f"Line {line} has {text[line]!r} in {label}, where a date or time like the others "
            "belongs. Correct it, or remove the row."
        )
    complete = [reading for reading in readings if not reading.hasnans]
    return pd.Index(_likelier(complete, text, label).reindex(cells.index), name=cells.name)


def _clock_times(text: pd.Series) -> pd.Series:
    text = text.str.strip().str.replace(",", ".")
    if text.iloc[0][-1].isalpha():  # AM or PM
        times = pd.to_datetime("2000-01-01 " + text, format="mixed", errors="coerce")
        return times - times.dt.normalize()
    if re.fullmatch(r"\d+:\d+\.\d+", text.iloc[0]):  # minutes and seconds
        text = "00:" + text
    return pd.to_timedelta(text.mask(text.str.len() < 6, text + ":00"), errors="coerce")


def _dates(text: pd.Series, day_first: bool) -> pd.Series:
    if text.iloc[0] != text.iloc[0].strip():
        text = text.str.strip()
    # A spreadsheet's Jan-20 is a month of 2020.
    form = "%b-%y" if re.fullmatch(r"[A-Za-z]{3}-\d\d", text.iloc[0]) else None
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on the guess it makes
        dates = pd.to_datetime(text, format=form, dayfirst=day_first, errors="coerce", utc=True)
        if dates.hasnans:  # as when whole seconds, or midnights, are written short
            rest = text[dates.isna()].str.strip()
            dates = dates.fillna(pd.to_datetime(rest, format="ISO8601", errors="coerce", utc=True))
    if not re.search(r"\d{4}", text.iloc[0]):  # two-digit years can span the turn of a century
        jumps = (dates.diff().dt.days / 36525).round().fillna(0).cumsum()
        dates = dates.mask(jumps > jumps.min(), dates - pd.DateOffset(years=100))
    has_zone = re.search(r":\d\d(\.\d+)? ?(Z|UTC|[-+]\d\d:?\d\d)$", text.iloc[0])
    return dates if has_zone else dates.dt.tz_localize(None)


def _likelier(readings: list[pd.Series], text: pd.Series, label: str) -> pd.Series:
    """Of month first and day first, the reading with far steadier steps."""
    first, last = readings[0], readings[-1]
    if first.equals(last):
        return first
    unsteadiness = []
    for dates in readings:
        steps = dates.drop_duplicates().diff().dt.total_seconds().abs()
        ordered = dates.is_monotonic_increasing or dates.is_monotonic_decreasing
        unsteadiness.append((not ordered, steps.max() / steps.min()))
    (disordered, least), (other_disordered, most) = sorted(unsteadiness)
    if disordered < other_disordered or 4 * least < most:
        return first if unsteadiness[0] < unsteadiness[1] else last
    line = (first != last).idxmax()
    raise ValueError(
        f"Line {line} has {text[line]!r} in {label}, where the day or the month could come first. "
        "Give the day_first option."
    )


def time_index(frame: pd.DataFrame, times: list[pd.Index]) -> pd.DataFrame:
    """A frame that was indexed by line, with the best index that its time columns give."""
    if not times:
        return frame.reset_index(drop=True)
    lines, index = frame.index, _best(times)
    if index.hasnans:  # a row with neither a time nor a value is no observation
        kept = index.notna() | frame.notna().any(axis=1).to_numpy()
        frame, lines, times = frame[kept], lines[kept], [time[kept] for time in times]
        index = _best(times)
    name = index.name or "the time column"
    if index.hasnans and index.dtype.kind != "O":
        raise ValueError(
            f"Line {lines[index.isna().argmax()]} has values but nothing in {name}. Fill the cell, "
            "or remove the row."
        )
    if index.dtype.kind not in "MO" and not _is_ordered(index):
        line = lines[1 + np.argmax(index[1:] < index[:-1])]
        warn(
            f"{name} goes back at line {line}. The rows are taken in the file's order.", UserWarning
        )
        return frame.reset_index(drop=True)
    if index.dtype.kind in "fium" and not index.is_unique:  # as years do, over quarters
        newest_first = index[0] > index[-1]
        return frame.iloc[:: -1 if newest_first else 1].reset_index(drop=True)
    frame = frame.set_axis(index)
    # The estimators recognise dates that run backward, but not numbers.
    return frame.iloc[::-1] if index.dtype.kind in "fiu" and index[0] > index[-1] else frame


def _best(times: list[pd.Index]) -> pd.Index:
    dates = [time for time in times if time.dtype.kind == "M"]
    if not dates:
        # Of two that are as good, the later: row numbers tend to stand before the time itself.
        return max(times[::-1], key=lambda t: (t.dtype.kind != "O" and _is_ordered(t), t.is_unique))
    index = dates[0]
    lacks_clock = len(times) > 1 and (index.dropna() == index.dropna().normalize()).all()
    for time in times if lacks_clock else []:
        unit = _CLOCK_UNITS.get(str(time.name).lower())
        if time.dtype.kind == "m" or (unit and time.dtype.kind in "fiu"):
            index = index + pd.to_timedelta(time, unit if time.dtype.kind != "m" else None)
    return index.rename(dates[0].name)


def _is_ordered(index: pd.Index) -> bool:
    return bool(index.is_monotonic_increasing or index.is_monotonic_decreasing)
