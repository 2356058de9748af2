"""How a CSV file is laid out. Left to guess, DuckDB drops the rows that do not fit its guess, and says nothing."""

import csv
import re
from pathlib import Path
from statistics import mode

_HEAD_CHARACTERS = 50_000
_DECIMAL_COMMA = re.compile(r"-?[\d.]+,\d\d?")


def csv_options(file: Path) -> str:
    """For `read_csv`. Every row under the header is kept, be it short, long or begun with a `#`."""
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        lines = stream.read(_HEAD_CHARACTERS).splitlines(keepends=True)
    hints = int(lines[0].startswith("sep=")) if lines else 0  # Excel's line, which names the separator
    readings = {mark: list(csv.reader(lines[hints:], delimiter=mark)) for mark in ",;\t|"}
    mark = max(readings, key=lambda mark: _evenness(readings[mark]))
    rows, width = readings[mark], _usual_width(readings[mark])
    # A title, or a bank's account details, may stand above the header.
    titles = next((n for n, row in enumerate(rows) if any(row[1:]) and 2 * len(row) > width), 0)
    above = hints + titles * (width > 1)
    skip = f"skip = {above}, " if above else ""  # told even to skip none, DuckDB refuses a long row
    commas = mark == ";" and any(_DECIMAL_COMMA.fullmatch(cell) for row in rows for cell in row)
    return (
        f"delim = '{mark}', {skip}decimal_separator = '{'.,'[commas]}', "
        "quote = '\"', comment = '', null_padding = true, parallel = false"
    )


def _usual_width(rows: list[list[str]]) -> int:
    return mode([len(row) for row in rows if row] or [1])


def _evenness(rows: list[list[str]]) -> tuple[int, int]:
    width = _usual_width(rows)
    return sum(len(row) == width > 1 for row in rows), width
