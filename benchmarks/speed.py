"""Run the scripts that the speed pages name, and write what each prints into its place there."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
HEADLINES, BY_METHOD = (FOLDER.parent / "docs" / f"speed{end}.md" for end in ("", "-by-method"))
PLACE = re.compile(r"<!-- output: (\S+) -->\n.*?<!-- end -->", re.DOTALL)
HEADLINE_TABLE = re.compile(r"<!-- headlines -->\n\n.*\n.*\n((?:\|.*\n)+)")


def workload(row: str) -> str:
    return row.split(" | ")[0]


def without_headlines(output: str) -> str:
    """Move the rows whose workloads the headline table lists into that table."""
    page, lines = HEADLINES.read_text("utf-8"), output.splitlines()
    table = HEADLINE_TABLE.search(page)
    assert table
    rows = {workload(row): row for row in table[1].splitlines()}
    rest = [line for line in lines if workload(line) not in rows]
    rows |= {workload(line): line for line in lines if workload(line) in rows}
    renewed = "".join(f"{row}\n" for row in rows.values())
    HEADLINES.write_text(page[: table.start(1)] + renewed + page[table.end(1) :], "utf-8")
    return "\n".join(rest)


def write(page: Path, script: str, output: str) -> None:
    def renewed(place: re.Match[str]) -> str:
        text = f"<!-- output: {script} -->\n\n{output.strip()}\n\n<!-- end -->"
        return text if place[1] == script else place[0]

    page.write_text(PLACE.sub(renewed, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the scripts whose names hold one of these")
    words = parser.parse_args().words or [""]
    for page in BY_METHOD, HEADLINES:
        for script in PLACE.findall(page.read_text("utf-8")):
            if any(word in script for word in words):
                output = subprocess.check_output([sys.executable, FOLDER / script], text=True)
                print(f"## {script}\n{output}", flush=True)
                write(page, script, without_headlines(output) if page == BY_METHOD else output)
