"""Tables of numbers in text files, as spreadsheets, R and people save them."""

import csv
import re
import warnings
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from tsbss._core.errors import warn
from tsbss._files.cells import MISSING, Decimal, decimal_mark
from tsbss._files.channels import Cells
from tsbss._files.headers import HEAD_ROWS, MOST_DATA, Rows, amount_of_data, find_header

# Commas and spaces also occur within numbers and dates, so they are weaker evidence.
_WEIGHTS = {"\t": 2, ";": 2, "|": 2, ",": 1, " ": 1}


def read_delimited(path: Path, header: int | None, decimal: Decimal | None, encoding: str) -> Cells:
    try:
        with path.open(encoding=encoding) as file:
            return _read(file, header, decimal)
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig')} text, nor named .xlsx, .wav or .npy. "
            "Save it as CSV UTF-8, or name its encoding, such as cp1252 or utf-16, with the "
            "encoding option."
        ) from error


def _read(file: TextIO, header: int | None, decimal: Decimal | None) -> Cells:
    lines = list(islice(file, (header or 0) + HEAD_ROWS))
    # A comment is passed over, unless it adjoins the numbers, as numpy.savetxt's names do.
    text = re.sub(r"(?m)^# (.*\n(?![-+.\d]))?", lambda found: "\n" * bool(found[1]), "".join(lines))
    head = text.split("\n")[: len(lines)]
    delimiter, rows = _best_split(head)
    names, skipped = find_header(rows, header, wordy=delimiter == " ")
    if delimiter == "," and header is None and skipped and not names:
        _check_commas(rows, skipped)
    if delimiter == " " and len(names) > len(rows[skipped]):
        warn(
            f"The header has {len(names)} words for {len(rows[skipped])} columns, so it is not "
            "used. Put names that have spaces in quotes.",
            UserWarning,
        )
        names = []
    columns = zip_longest(*rows[skipped:], fillvalue="")
    decimal = decimal or decimal_mark(columns, point_is_usual=delimiter != ";")

    source: dict[str, Any] = {"filepath_or_buffer": file}
    if file.newlines in ("\n", "\r\n") and all(_is_plain(n, delimiter) for n in lines[:skipped]):
        # Only a file that pandas opens itself can be read on several threads.
        source = {"filepath_or_buffer": file.name, "encoding": file.encoding, "skiprows": skipped}
    else:
        file.seek(0)
        for _ in range(skipped):
            file.readline()
    table = _parse(
        source, delimiter, decimal, skipped, padded=f"{delimiter} " in "".join(head[skipped:])
    )
    # pandas numbers the lines only if it keeps the blank ones, which then look like gaps.
    if table[table.columns[-1]].hasnans:
        file.seek(0)
        spaces = " \n" if delimiter == "\t" else None  # a line of tabs is a row of empty cells
        blank = [number for number, line in enumerate(file, 1) if not line.strip(spaces)]
        table = table.drop(blank, errors="ignore")
    return Cells(table, names, decimal)


def _best_split(lines: list[str]) -> tuple[str, Rows]:
    """The delimiter that gives the most numbers, and the rows that it gives."""
    text, most, best = "".join(lines), -1.0, (" ", Rows())
    for delimiter, weight in _WEIGHTS.items():
        if (delimiter in text or delimiter == " ") and weight * MOST_DATA > most:
            rows = _split(lines, delimiter)
            if (amount := weight * amount_of_data(rows)) > most:
                most, best = amount, (delimiter, rows)
    return best


def _is_plain(line: str, delimiter: str) -> bool:
    """Whether pandas can skip it: it trips on blank lines, and on a title's quotation mark."""
    cells = line.rstrip("\n").split(delimiter)
    return bool(line.strip()) and all(re.fullmatch(r'"[^"]*"|[^"]*', cell) for cell in cells)


def _split(lines: list[str], delimiter: str) -> Rows:
    """A row for each line. One with a line break in a quoted name stands at its last line."""
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows: Rows = []
    try:
        for row in reader:
            while len(rows) < reader.line_num - 1:
                rows.append([])
            rows.append(list(map(str.strip, row)))
    except csv.Error:  # a cell too long to be one, so this is not the delimiter
        return []
    return rows


def _check_commas(rows: Rows, skipped: int) -> None:
    whole = all(cell.lstrip("-").isdigit() for cell in rows[skipped])
    if whole and len(rows[skipped]) == 2 * len(rows[skipped - 1]):
        raise ValueError(
            f"Line {skipped + 1} has twice the cells of the line above, so its commas may be "
            "decimal. Save it with semicolons between the columns; or, if the line above is a "
            "title, set the header option to 0."
        )


def _parse(
    source: dict[str, Any], delimiter: str, decimal: Decimal, skipped: int, *, padded: bool
) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            table: pd.DataFrame = pd.read_csv(
                **source,
                compression=None,
                sep=r"\s+" if delimiter == " " else delimiter,
                header=None,
                decimal=decimal,
                na_values=MISSING,
                skipinitialspace=padded,  # it slows pandas by a third
                skip_blank_lines=False,
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
            expected, line, seen = map(int, found.groups())
            line += skipped - source.get("skiprows", 0)
            raise ValueError(
                f"Line {line} has {seen} cells, but line {skipped + 1} has {expected}. "
                f"Give every row the same number, and quote cells that hold {delimiter!r}."
            ) from None
        raise ValueError(f"A quotation mark may be left open: {str(error).strip()}") from None
    table.index = pd.RangeIndex(skipped + 1, skipped + 1 + len(table))
    return table
