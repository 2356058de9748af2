"""Excel sheets as CSV. MarkItDown's converter rounds numbers and writes NaN for empty cells."""

import csv
import io
import re
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

from openpyxl import load_workbook  # type: ignore[import-untyped]

from council_graph.sources.unusable import TooLong

# A quoted or escaped % in a number format is only a label: it does not scale the value.
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_].')


def sheets(package: io.BytesIO, limit: int) -> Iterator[tuple[str, str]]:
    """Each sheet's label and rows."""
    results = load_workbook(package, read_only=True, data_only=True)
    formulas = load_workbook(package, read_only=True)
    for result_sheet, formula_sheet in zip(results.worksheets, formulas.worksheets, strict=True):
        table = io.StringIO()
        writer = csv.writer(table, lineterminator="\n")
        # Some programs record a wrong size for the sheet, which would cut rows off.
        result_sheet.reset_dimensions()
        formula_sheet.reset_dimensions()
        for cells, entries in zip(result_sheet.rows, formula_sheet.values, strict=True):
            row = [_shown(cell, entry) for cell, entry in zip(cells, entries, strict=True)]
            while row and not row[-1]:
                row.pop()
            if row:
                writer.writerow(row)
            if table.tell() > limit:
                raise TooLong(table.tell())
        hidden = "" if result_sheet.sheet_state == "visible" else " (hidden)"
        yield f'"{result_sheet.title}"{hidden}', table.getvalue()


def _shown(cell: Any, entry: object) -> str:
    value = cell.value
    if value is None:
        # A workbook written by a script holds formulas that nothing has calculated yet.
        return entry if isinstance(entry, str) and cell.data_type == "n" else ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool):
        is_percent = "%" in _FORMAT_LITERAL.sub("", cell.number_format)
        return f"{value * 100:.15g}%" if is_percent else f"{value:.15g}"
    return str(value)
