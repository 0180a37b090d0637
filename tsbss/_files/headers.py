"""Where the names and the numbers begin, among the first rows of a text file or a sheet."""

import re
from collections import Counter
from itertools import islice, pairwise
from typing import NamedTuple

from tsbss._files.cells import MISSING, is_number

HEAD_ROWS = 200
MOST_DATA = 30

Rows = list[list[str]]


class Header(NamedTuple):
    names: list[str]
    n_rows: int
    """The rows above the data: titles, names and units."""


def amount_of_data(rows: Rows) -> float:
    """The first rows of data, each counted by the share of its cells that are numbers."""
    return sum(
        _count_numbers(row) / sum(cell not in MISSING for cell in row)
        for row in islice(filter(_is_data, rows), MOST_DATA)
    )


def find_header(rows: Rows, line: int | None, *, wordy: bool = False) -> Header:
    """The names are in the given `line`, counted from 1, or nowhere if that is 0.

    Rows that were split at spaces are `wordy`: a title can then have as many cells as the names.
    """
    data = [row for row in rows[line or 0 :] if _is_data(row)]
    if not data:
        raise ValueError(
            "The file has no rows with two or more plain numbers. It needs time in its rows and a "
            f"channel in each column, within {HEAD_ROWS} lines of the top or of the header option."
        )
    width = Counter(map(len, data)).most_common(1)[0][0]
    body = _first_typical([row for row in data if len(row) == width], rows, line or 0)
    place = _row_of_names(rows, body, width, wordy) if line is None else line - 1
    if place < 0:
        first = body
        while first and _holds_values(rows[first - 1]) and len(rows[first - 1]) >= width - 1:
            first -= 1
        return Header([], first)
    # Only units and blank rows are passed over, so that a flawed first row is not lost.
    first = next((n for n in range(place + 1, len(rows)) if _holds_values(rows[n])), body)
    names = [" ".join(name.split()) for name in rows[place]]
    if len(names) == width - 1 and any(row[-1] for row in data):
        names = ["", *names]  # R writes no name above the row names
    return Header(names, first)


def _first_typical(data: Rows, rows: Rows, start: int) -> int:
    """The first row of data that has no word where the others have numbers or dates."""
    columns = zip(*data[-21:], strict=True)
    numeric = [2 * sum(map(_is_word, column)) < len(column) for column in columns]
    typical = (
        row for row in data if not any(_is_word(c) and n for c, n in zip(row, numeric, strict=True))
    )
    return rows.index(next(typical, data[0]), start)


def _row_of_names(rows: Rows, body: int, width: int, wordy: bool) -> int:
    filled = sum(map(bool, rows[body]))
    candidates = [
        n
        for n, row in enumerate(rows[:body])
        if sum(map(bool, row)) >= max(2, filled - 1)
        and any(cell not in MISSING and not is_number(cell) for cell in row)
        and (_is_word(row[0]) or not _holds_values(row))
    ]
    if not candidates:
        return body if _is_numeric_header(rows, body) else -1

    def merit(n: int) -> tuple[int, ...]:
        """Titles stand above the names and units below them; the names are the most varied."""
        row = rows[n]
        paragraph = sum(not any(above) for above in rows[:n])
        is_units = all(re.fullmatch(r"[(\[].*[)\]]|", cell) for cell in row)
        fits = not _holds_values(row) and len(row) <= width
        return not is_units, paragraph, fits, len(set(row) - {""}), n if wordy else -n

    return max(candidates, key=merit)


def _is_numeric_header(rows: Rows, place: int) -> bool:
    """Names such as 0, 1, 2 or 400, 410, 420: increasing integers above other kinds of number."""
    row, below = rows[place], rows[place + 1 :]
    names = [int(cell) for cell in row if cell.isdecimal()]
    if len(set(names)) < max(2, sum(map(bool, row))):
        return False
    steps = {b - a for a, b in pairwise(names)}
    cells = [cell for line in below for cell in line[1:] if is_number(cell)]
    above_fractions = 10 * sum(cell.lstrip("-").isdigit() for cell in cells) < len(cells)
    if min(steps) > 0:
        above_labels = not row[0] and any(line[0] for line in below if line)
        return above_fractions or above_labels or (steps == {1} and names[0] <= 1)
    if above_fractions and len(names) > 2:
        raise ValueError(
            f"The whole numbers in line {place + 1} could be names or values. Give the header "
            f"option: {place + 1} for names, or 0 for values."
        )
    return False


def _is_word(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell) and not re.search(r"\d", cell)


def _count_numbers(row: list[str]) -> int:
    return sum(map(is_number, row))


def _is_data(row: list[str]) -> bool:
    numbers = filter(is_number, row)
    return len(row) > 1 and bool(next(numbers, None) and next(numbers, None))


def _holds_values(row: list[str]) -> bool:
    """Mostly numbers; or missing values beside a date or label, as differencing leaves."""
    if len(row) > 1 and MISSING.issuperset(row[1:]) and (any(row[1:]) or row[0][:1].isdigit()):
        return True
    return 0 < _count_numbers(row) >= sum(map(_is_word, row))
