"""How each of Python's, NumPy's and pandas' values is taken apart into simpler ones, and rebuilt.

The names of the kinds and of their fields are part of the file format.
"""

import datetime as dt
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from dateutil.relativedelta import weekday  # type: ignore[import-untyped]
from pandas.api.extensions import ExtensionArray

Fields = dict[str, Any]

_MASKED = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}
_MASKED |= dict.fromkeys("iu", pd.arrays.IntegerArray)
# By class, since pandas has renamed the aliases ("M", "H"), and they leave out holidays.
_OFFSETS: dict[str, Any] = {
    name: kind
    for name, kind in vars(pd.offsets).items()
    if isinstance(kind, type) and issubclass(kind, pd.offsets.BaseOffset)
}


class Unstorable(TypeError):
    """The format has no way to hold this value."""


class Kind(NamedTuple):
    types: Any
    parts: Callable[[Any], tuple[Any, ...]]
    build: Callable[..., Any]
    """Its parameters name the parts."""


def _as_text(types: Any, parse: Callable[[str], Any], write: Callable[[Any], str] = str) -> Kind:
    return Kind(types, lambda value: (write(value),), lambda text: parse(text))


def _collection(kind: type) -> Kind:
    return Kind(kind, lambda value: (list(value),), lambda items: kind(items))


def _column(labelled: pd.Index | pd.Series) -> Any:
    return labelled.to_numpy() if isinstance(labelled.dtype, np.dtype) else labelled.array


def _number(value: np.generic) -> tuple[str, Any]:
    plain = {"m": int, "M": int, "f": float, "c": complex}.get(value.dtype.kind)
    return value.dtype.str, value.astype(plain).item() if plain else value.item()


def _objects(shape: list[int], items: list[Any]) -> np.ndarray:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _zone(zone: dt.tzinfo) -> tuple[str | dt.timedelta]:
    """Its name in the IANA database, whichever library made it, or else its fixed offset."""
    key = getattr(zone, "key", None) or getattr(zone, "zone", None)
    key = key or getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
    if (rule := key or zone.utcoffset(None)) is None or key.startswith("/"):
        raise Unstorable(f"the time zone {zone!r}, which has neither a name nor a fixed offset")
    return (rule,)


def _offset(offset: Any) -> tuple[Any, ...]:
    if _OFFSETS.get(type(offset).__name__) is not type(offset):
        raise Unstorable(f"the frequency {offset!r}, which is not one of pandas' own")
    return type(offset).__name__, offset.n, offset.normalize, offset.kwds


def _zoned(naive: Any, zone: dt.tzinfo | None) -> Any:
    named = getattr(zone, "key", zone)  # so that pandas takes it from its own library of zones
    return naive if zone is None else naive.tz_localize("UTC").tz_convert(named)


def _index(values: Any, name: Any, frequency: Any) -> pd.Index:
    index = pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False, copy=False)
    if frequency is not None:
        with suppress(ValueError):  # pandas can hold a frequency that it then says does not fit
            return type(index)(index, freq=frequency)
    return index


def _index_parts(index: pd.Index) -> tuple[Any, ...]:
    regular = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex)
    return _column(index), index.name, index.freq if regular else None


def _series(values: Any, index: pd.Index | None, name: Any) -> pd.Series:
    return pd.Series(values, index, values.dtype, name)


def _frame(values: list[Any], index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    series = {place: _series(column, None, None) for place, column in enumerate(values)}
    frame = pd.DataFrame(series, pd.RangeIndex(len(index)))
    return frame.set_axis(index).set_axis(columns, axis=1)


def _strings(items: list[str | None], nullable: bool) -> Any:
    dtype = pd.api.types.pandas_dtype("string" if nullable else "str")
    # Before pandas 3, "str" is NumPy's, which would turn a missing label into text.
    return _objects([-1], items) if isinstance(dtype, np.dtype) else pd.array(items, dtype)


KINDS: dict[str, Kind] = {  # the first that fits is used, so a subclass comes before its base
    "tuple": _collection(tuple),
    "dict": Kind(
        Mapping,
        lambda d: (list(d), list(d.values())),
        lambda keys, values: dict(zip(keys, values, strict=True)),
    ),
    "set": _collection(set),
    "frozen set": _collection(frozenset),
    "range": Kind(
        range,
        lambda r: (r.start, r.stop, r.step),
        lambda start, stop, step: range(start, stop, step),
    ),
    "numpy scalar": Kind(np.generic, _number, lambda dtype, value: np.array(value, dtype)[()]),
    "object array": Kind(np.ndarray, lambda a: (list(a.shape), a.ravel().tolist()), _objects),
    "float": _as_text(float, float),  # JSON has no NaN or infinity
    "complex": _as_text(complex, complex),
    "bytes": _as_text(bytes, bytes.fromhex, bytes.hex),
    "decimal": _as_text(Decimal, Decimal),
    "uuid": _as_text(UUID, UUID),
    "path": _as_text(PurePath, Path, PurePath.as_posix),
    "NA": Kind(type(pd.NA), lambda _: (), lambda: pd.NA),
    "NaT": Kind(type(pd.NaT), lambda _: (), lambda: pd.NaT),
    "timestamp": Kind(
        pd.Timestamp, lambda t: (t.asm8, t.tz), lambda utc, zone: _zoned(pd.Timestamp(utc), zone)
    ),
    "duration": Kind(pd.Timedelta, lambda t: (t.asm8,), lambda value: pd.Timedelta(value)),
    "period": Kind(
        pd.Period,
        lambda p: (p.ordinal, p.freq),
        lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    ),
    "interval": Kind(
        pd.Interval,
        lambda i: (i.left, i.right, i.closed),
        lambda left, right, closed: pd.Interval(left, right, closed),
    ),
    "datetime": Kind(
        dt.datetime,
        lambda t: (t.date(), t.timetz()),
        lambda date, time: dt.datetime.combine(date, time),
    ),
    "date": _as_text(dt.date, dt.date.fromisoformat),
    "time": Kind(
        dt.time,
        lambda t: (str(t.replace(tzinfo=None)), t.tzinfo, t.fold),
        lambda text, zone, fold: dt.time.fromisoformat(text).replace(tzinfo=zone, fold=fold),
    ),
    "timedelta": Kind(
        dt.timedelta,
        lambda t: (t // dt.timedelta(microseconds=1),),
        lambda microseconds: dt.timedelta(microseconds=microseconds),
    ),
    "time zone": Kind(
        dt.tzinfo,
        _zone,
        lambda rule: ZoneInfo(rule) if isinstance(rule, str) else dt.timezone(rule),
    ),
    "frequency": Kind(
        pd.offsets.BaseOffset,
        _offset,
        lambda name, n, normalize, options: _OFFSETS[name](n, normalize, **options),
    ),
    "weekday": Kind(weekday, lambda d: (d.weekday, d.n), lambda day, n: weekday(day, n)),
    "business days": Kind(
        np.busdaycalendar,
        lambda c: (c.weekmask, c.holidays),
        lambda weekmask, holidays: np.busdaycalendar(weekmask.tolist(), holidays),
    ),
    "range index": Kind(
        pd.RangeIndex,
        lambda i: (i.start, i.stop, i.step, i.name),
        lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    ),
    "multi-level index": Kind(
        pd.MultiIndex,
        lambda i: (list(i.levels), list(i.codes), list(i.names)),
        lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    ),
    "index": Kind(pd.Index, _index_parts, _index),
    "series": Kind(pd.Series, lambda s: (_column(s), s.index, s.name), _series),
    "frame": Kind(
        pd.DataFrame, lambda f: ([_column(s) for _, s in f.items()], f.index, f.columns), _frame
    ),
    "timestamps": Kind(
        pd.arrays.DatetimeArray,
        lambda a: (a.to_numpy(f"M8[{a.unit}]"), a.tz),
        lambda utc, zone: _zoned(pd.DatetimeIndex(utc), zone).array,
    ),
    "periods": Kind(
        pd.arrays.PeriodArray,
        lambda a: (a.asi8, a.freq),
        lambda ordinals, frequency: pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).array,
    ),
    "intervals": Kind(
        pd.arrays.IntervalArray,
        lambda a: (a.left, a.right, a.closed),
        lambda left, right, closed: pd.arrays.IntervalArray.from_arrays(left, right, closed),
    ),
    "categorical": Kind(
        pd.Categorical,
        lambda a: (a.codes, a.categories, a.ordered),
        lambda codes, categories, ordered: pd.Categorical.from_codes(codes, categories, ordered),
    ),
    "nullable": Kind(
        tuple(_MASKED.values()),
        lambda a: (a.to_numpy(a.dtype.numpy_dtype, na_value=a.dtype.type(0)), a.isna()),
        lambda values, missing: _MASKED[values.dtype.kind](values, missing),
    ),
    "strings": Kind(
        (pd.arrays.StringArray, pd.arrays.ArrowStringArray),
        lambda a: (a.to_numpy(object, na_value=None).tolist(), a.dtype.na_value is pd.NA),
        _strings,
    ),
    # Arrow's and any other storage comes back in pandas' usual one for such values.
    "other column": Kind(
        ExtensionArray,
        lambda a: (pd.Index(list(a), tupleize_cols=False),),
        lambda values: _column(values),
    ),
}
