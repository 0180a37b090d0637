"""From the cells below a header to a frame of channels, indexed by time."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from tsbss._core.errors import warn
from tsbss._core.options import Selection, check_positions
from tsbss._files.cells import Decimal, as_numbers, is_number, text_cells
from tsbss._files.time_columns import (
    compact_dates,
    counts_time,
    is_rising,
    names_time,
    parse_times,
    time_index,
    wanders,
)
from tsbss._numerics.arrays import Array

_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_QUANTITY = re.compile(r"\W*\d[\d.,\s]*\D*|.*\d[.,]\d.*")  # such as $12 or 1.5 mV


class Cells(NamedTuple):
    table: pd.DataFrame
    """Indexed by line number, for messages."""
    names: list[str]
    decimal: Decimal


class Column(NamedTuple):
    label: str
    channel: pd.Series | None = None
    time: pd.Index | None = None
    flaw: ValueError | None = None
    remark: str = ""
    """A choice that the user should hear of, unless they have chosen the columns themselves."""


def to_series(cells: Cells, columns: Selection | None, day_first: bool | None) -> pd.DataFrame:
    """`attrs["set_aside"]` names the columns that are not among the channels."""
    table = _without_footer(cells.table)
    found = _classify(table, cells.names, cells.decimal, day_first)
    if columns is None:
        chosen = [j for j, column in enumerate(found) if column.channel is not None]
    else:
        chosen = check_positions("columns", columns, [column.label for column in found])
    for j, column in enumerate(found):
        if column.flaw and (columns is None or j in chosen or column.time is not None):
            raise column.flaw
        if column.remark and columns is None:
            warn(f"{column.remark} The columns option names the channels.", UserWarning)
    others = [column for j, column in enumerate(found) if j not in chosen]
    set_aside = [column.label for column in others]
    if not chosen:
        raise ValueError(f"The file has no channels, only these columns: {', '.join(set_aside)}.")
    values = np.stack([_values(found[j]) for j in chosen])
    _check_not_totals(values, table.index[-1])
    frame = pd.DataFrame(values.T, table.index, [found[j].label for j in chosen], copy=False)
    frame = time_index(frame, [column.time for column in others if column.time is not None])
    frame.attrs["set_aside"] = set_aside
    return frame


def _values(column: Column) -> Array:
    if column.channel is not None:
        return column.channel.to_numpy(float)
    if column.time is not None and column.time.dtype.kind in "fiu":
        return column.time.to_numpy(float)
    raise ValueError(f"columns names {column.label!r}, which holds no numbers.")


def _check_not_totals(channels: Array, line: int) -> None:
    if channels.shape[1] > 10 and all(
        last and np.isfinite(last) and abs(np.nansum(above) - last) <= 1e-6 * abs(last)
        for above, last in zip(channels[:, :-1], channels[:, -1], strict=True)
    ):
        raise ValueError(f"Line {line} holds the totals of the lines above. Remove it.")


def _without_footer(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out the empty rows, notes and totals at the end."""
    end = len(table)
    while end:
        cells = [str(cell).strip() for cell in table.iloc[end - 1].to_numpy() if pd.notna(cell)]
        if not cells and end == len(table):  # a sheet may end in very many
            end = len(table.loc[: table.last_valid_index()].iloc[: end - 1])
            continue
        if total := next(filter(_SUMMARY.fullmatch, cells[:1]), None):
            warn(f"Line {table.index[end - 1]}, {total!r}, is left out.", UserWarning)
        elif any(is_number(cell) or cell[:1].isdigit() for cell in cells):
            return table if end == len(table) else table.iloc[:end]
        end -= 1
    raise ValueError("The file has no rows of numbers.")


def _classify(
    table: pd.DataFrame, names: list[str], decimal: Decimal, day_first: bool | None
) -> list[Column]:
    found: list[Column] = []
    n_channels = 0
    for position, (_, cells) in enumerate(table.items()):
        name = names[position] if position < len(names) else ""
        label = name or f"column {position + 1}"
        cells.name = name or None
        if pd.isna(cells.array[0]) and cells.isna().all():
            found += [Column(label, remark=f"{label} is empty, and is left out.")] * bool(name)
            continue
        try:
            numbers = as_numbers(cells, label, decimal)
            if numbers is None:
                column = _of_text(cells, label, day_first, leading=not n_channels)
            else:  # a few rows of a wide table can rise evenly by chance
                long = len(table) > table.shape[1]
                column = _of_numbers(numbers, name, label, leading=not n_channels, long=long)
        except ValueError as flaw:
            column = Column(label, cells, flaw=flaw)
        if column.channel is not None:
            n_channels += 1
            column = column._replace(label=name or f"X{n_channels}")
        found.append(column)
    return found


def _of_numbers(numbers: pd.Series, name: str, label: str, *, leading: bool, long: bool) -> Column:
    values = np.asarray(numbers.to_numpy(), float)
    if (absent := np.isnan(values)).any():
        values = values[~absent]
    if leading and (dates := compact_dates(numbers)) is not None:
        return Column(label, time=dates)
    if names_time(name) and wanders(values):  # such as Day beside Night
        return Column(
            label, numbers, remark=f"{label} does not run as time does, and is taken for a channel."
        )
    if counts_time(values, name, long):
        return Column(label, time=pd.Index(numbers))
    if not (leading and long and len(values) > 10 and is_rising(values)):
        return Column(label, numbers)
    if np.any(values % 1):
        remark = f"{label} only ever rises, as time does, but is taken for a channel."
        return Column(label, numbers, remark=remark)
    remark = f"{label} holds whole numbers that only ever rise, and is taken for time."
    return Column(label, time=pd.Index(numbers), remark=remark * bool(name))


def _of_text(cells: pd.Series, label: str, day_first: bool | None, *, leading: bool) -> Column:
    try:
        if (times := parse_times(cells, label, day_first)) is not None:
            return Column(label, time=times)
    except ValueError as flaw:  # the order of the rows is in doubt, whatever the columns chosen
        return Column(label, time=pd.Index(cells), flaw=flaw)
    text = text_cells(cells.iloc[:100])
    if len(text) and not names_time(label) and all(map(_QUANTITY.fullmatch, text)):
        raise ValueError(
            f"Line {text.index[0]} has {text.iloc[0]!r} in {label}, which is neither a plain "
            "number nor a date. Save it without units, or leave it out with the columns option."
        )
    is_label = leading and cells.dropna().is_unique and 2 * cells.count() > len(cells)
    if is_label or names_time(label):
        return Column(label, time=pd.Index(cells, dtype=object))
    return Column(label, remark=f"{label} holds text, and is left out.")
