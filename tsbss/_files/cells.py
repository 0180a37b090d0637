"""Numbers as people and spreadsheets spell them."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

Decimal = Literal[".", ","]

MISSING = {"", ".", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None"} | {
    f"#{error}" for error in ("N/A", "DIV/0!", "VALUE!", "NUM!", "REF!", "NAME?")
}

_OTHER = {".": ",", ",": "."}
_SPACES = " \u00a0\u202f'’"  # between thousands
_EITHER = re.compile(r"[-+−(]?[1-9]\d{0,2}[.,]\d{3}\)?")


def _number(decimal: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}+(?:[{_OTHER[decimal]}{_SPACES}]\d{{3}})+|\d++"
    size = rf"(?:(?:{whole})(?:[{decimal}]\d*+)?|[{decimal}]\d++)(?:[eE][-+−]?\d++)?(?: ?%)?"
    return re.compile(rf"[-+−]?(?:{size}|[iI]nf(?:inity)?)|\({size}\)", re.ASCII)


_NUMBER = {mark: _number(mark) for mark in _OTHER}
_ANY_NUMBER = re.compile(  # the usual spelling, and the usual reason to refuse, come first
    rf"-?\d++[.,]?\d*+|(?!\d++[-/:])(?:{_NUMBER['.'].pattern}|{_NUMBER[','].pattern})", re.ASCII
)
_PLAIN = {
    mark: str.maketrans(f"{mark}−(", ".--", f"{other}{_SPACES})%") for mark, other in _OTHER.items()
}


def is_number(cell: str) -> bool:
    return _ANY_NUMBER.fullmatch(cell) is not None


def decimal_mark(columns: Iterable[Iterable[str]], *, point_is_usual: bool) -> Decimal:
    """A mark is decimal once it stands where a thousands separator could not."""
    votes, seen = 0, []
    for column in columns:
        seen.append(cells := list(column))
        points, commas = (len(list(filter(_NUMBER[mark].fullmatch, cells))) for mark in ".,")
        if abs(votes := votes + points - commas) > 50:
            break
    if not votes and (doubtful := [c for cells in seen for c in _doubtful(cells, point_is_usual)]):
        raise ValueError(
            f"In {doubtful[0]!r} the mark could be decimal or separate thousands. Give the decimal "
            "option, or save the numbers without thousands separators."
        )
    return "," if votes < 0 else "."


def _doubtful(cells: list[str], point_is_usual: bool) -> list[str]:
    """1.250 is one and a quarter, unless its neighbours are such as 980."""
    numbers = list(filter(is_number, cells))
    trusted = point_is_usual and not any(cell.lstrip("-").isdigit() for cell in numbers)
    return [cell for cell in filter(_EITHER.fullmatch, numbers) if "," in cell or not trusted]


def text_cells(column: pd.Series) -> pd.Series:
    """Those cells of a column that are text and do not stand for a missing value."""
    text = column[[isinstance(cell, str) for cell in column.to_numpy(object)]]
    text = pd.Series([cell.strip() for cell in text], text.index, object)
    return text[~text.isin(MISSING)]


def as_numbers(column: pd.Series, label: str, decimal: Decimal) -> pd.Series | None:
    """A column that is indexed by line, as numbers; None if it is one of words or dates."""
    if column.dtype.kind in "fiu":
        return column
    spread = column.array[:: 1 + len(column) // 100]
    sample = {str(cell).strip() for cell in np.asarray(spread[~spread.isna()], object)} - MISSING
    if sample and not any(map(is_number, sample)):
        return None
    cells = column.dropna().astype(object)
    is_stored = cells.map(type).isin([int, float])
    text = text_cells(cells[~is_stored].map(str))
    valid = text.map(_NUMBER[decimal].fullmatch).notna()
    if len(text) and not (is_stored.any() or any(map(is_number, text))):
        return None
    if not valid.all():
        line = valid.idxmin()
        raise ValueError(
            f"Line {line} has {text[line]!r} in {label}, where a number with the decimal mark "
            f"{decimal!r} belongs. Correct or empty the cell, or see the decimal and columns "
            "options."
        )
    spelled = [
        float(cell.translate(_PLAIN[decimal])) / (100 if "%" in cell else 1) for cell in text
    ]
    numbers = pd.concat([cells[is_stored].astype(float), pd.Series(spelled, text.index, float)])
    _check_thousands(text, numbers, label, decimal)
    return numbers.reindex(column.index)


def _check_thousands(text: pd.Series, numbers: pd.Series, label: str, decimal: Decimal) -> None:
    """A lone 1,250 among 0.5 and 2.75 is as likely a slip of the decimal mark."""
    grouped = text[[_OTHER[decimal] in cell for cell in text]]
    if len(grouped) and all(map(_EITHER.fullmatch, grouped)) and np.any(numbers % 1 > 0):
        raise ValueError(
            f"Line {grouped.index[0]} has {grouped.iloc[0]!r} in {label}, among numbers with the "
            f"decimal mark {decimal!r}. Write it with that mark and no thousands separator."
        )
