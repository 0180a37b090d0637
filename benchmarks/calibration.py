"""Simulate the tables of docs/calibration.md, and write each into that page as it finishes."""

import argparse
import pkgutil
import re
import sys
import time
import traceback
import warnings
from collections import Counter
from importlib import import_module
from pathlib import Path

import calibration_tables
from calibration_tables import TABLES, Table
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

PAGE = Path(__file__).resolve().parents[1] / "docs" / "calibration.md"
# A marker, then the table and its footnote if they have been written before.
PLACE = re.compile(r"<!-- table: (\w+) -->\n(?:\n(?:\|.*\n)+\n\*.* runs\* .*\n)?")


def markdown(table: Table, runs: int) -> str:
    header, *rows = (f"| {' | '.join(map(str, cells))} |\n" for cells in table.rows(runs))
    rule = "|---" * (header.count("|") - 1) + "|\n"
    return f"{header}{rule}{''.join(rows)}\n*{runs:,} runs* (`{table.name}`)\n"


def simulate(table: Table, runs: int) -> tuple[str, str | None, float, str]:
    """The table's name, its text (None if it failed), its CPU seconds, and what went amiss."""
    start = time.process_time()
    with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            text = markdown(table, runs)
        except Exception:  # the other tables can still be made
            return table.name, None, time.process_time() - start, traceback.format_exc()
    kinds = Counter(warning.category.__name__ for warning in caught)
    remarks = "".join(f"{count:,} x {kind}\n" for kind, count in kinds.items())
    return table.name, text, time.process_time() - start, remarks


def write(name: str, text: str) -> None:
    def renewed(place: re.Match[str]) -> str:
        return f"<!-- table: {name} -->\n\n{text}" if place[1] == name else place[0]

    PAGE.write_text(PLACE.sub(renewed, PAGE.read_text("utf-8")), "utf-8")


def main() -> bool:
    for module in pkgutil.iter_modules(calibration_tables.__path__):
        import_module(f"calibration_tables.{module.name}")
    names = PLACE.findall(PAGE.read_text("utf-8"))
    if unmatched := set(names) ^ set(TABLES):
        sys.exit(f"Each table needs a function and a marker in {PAGE.name}: {sorted(unmatched)}")

    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Tables: {', '.join(names)}")
    parser.add_argument("words", nargs="*", help="only the tables whose names hold one of these")
    parser.add_argument("--start", choices=names, metavar="TABLE", help="skip those before it")
    parser.add_argument("--runs", type=int, help="print from this many runs, and write nothing")
    parser.add_argument("--jobs", type=int, default=1, help="processes; each takes whole tables")
    asked = parser.parse_args()
    if asked.runs is not None and asked.runs < 2:
        parser.error("--runs must be at least 2")
    if unknown := [word for word in asked.words if not any(word in name for name in names)]:
        parser.error(f"no table's name holds {unknown[0]!r}; --help lists them")
    names = names[names.index(asked.start or names[0]) :]
    chosen = [TABLES[name] for name in names if any(w in name for w in asked.words or [""])]

    tasks = (delayed(simulate)(table, asked.runs or table.runs) for table in chosen)
    pool = Parallel(asked.jobs, return_as="generator_unordered", batch_size=1)
    total, failed = 0.0, []
    for name, text, seconds, remarks in pool(tasks):
        print(f"## {name}: {seconds:.1f} s of CPU\n\n{text or ''}{remarks}", flush=True)
        total += seconds
        if text is None:
            failed.append(name)
        elif asked.runs is None:
            write(name, text)
    print(f"{total / 60:.1f} minutes of CPU. Failed: {', '.join(failed) or 'none'}.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
