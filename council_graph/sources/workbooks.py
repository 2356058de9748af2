"""Excel sheets as CSV, with each formula beside its value."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import get_column_letter

from council_graph.debate.markup import lowered, raised
from council_graph.sources.figures import figure
from council_graph.sources.packages import Parts, pack
from council_graph.sources.unusable import TooLong, listed

# openpyxl's streaming reader, which alone can stop at the limit, tells none of these.
_HIDDEN_ROW = re.compile(rb'<row r="(\d+)"[^<>]* hidden="(?:1|true)"')
_HIDDEN_COLUMNS = re.compile(rb'<col (?=[^<>]*hidden="(?:1|true)")(?=[^<>]*min="(\d+)")[^<>]*max="(\d+)"')
_FORMULA = re.compile(rb"<f[ >]")
_TO_BE_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')

_UNCALCULATED = "(not calculated)"


def read_sheets(parts: Parts, name: str, limit: int) -> tuple[list[tuple[str, str]], list[str]]:
    """Each sheet's label and rows, and notes for the user."""
    package = pack(parts)
    reader = ExcelReader(io.BytesIO(package), read_only=True, data_only=True, rich_text=True)
    reader.read()
    formulas = load_workbook(io.BytesIO(package), read_only=True)
    paths = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    # Some scripts save 0 for every formula, and ask Excel to calculate when it opens the file.
    zero_is_unknown = bool(_TO_BE_CALCULATED.search(parts.get("xl/workbook.xml", b"")))
    sheets, length = [], 0
    for sheet in reader.wb.worksheets:
        table = io.StringIO()
        writer = csv.writer(table, lineterminator="\n")
        for row in _rows(sheet, formulas[sheet.title], parts[paths[sheet.title]], zero_is_unknown):
            length += writer.writerow(row)
            if length > limit:
                raise TooLong(length)
        hidden = "" if sheet.sheet_state == "visible" else " (hidden)"
        sheets.append((f'"{sheet.title}"{hidden}', table.getvalue()))
    unknown = [label for label, text in sheets if _UNCALCULATED in text]
    note = (
        f"{name} has formulas that were never calculated, on {listed(unknown)}. "
        "The council sees no value for them: open the file in a spreadsheet and save it."
    )
    return sheets, [note] if unknown else []


def _rows(sheet: Any, formulas: Any, xml: bytes, zero_is_unknown: bool) -> Iterator[list[str]]:
    # Some programs record a wrong size for the sheet, which would cut rows off.
    sheet.reset_dimensions()
    formulas.reset_dimensions()
    for span in _HIDDEN_COLUMNS.findall(xml):
        yield [f"[Hidden column {' to '.join(get_column_letter(int(n)) for n in dict.fromkeys(span))}]"]
    hidden_rows = set(map(int, _HIDDEN_ROW.findall(xml)))
    # A formula names rows by number, so the count must survive the empty rows that are dropped.
    numbered, last = bool(_FORMULA.search(xml)), 0
    for number, (cells, entries) in enumerate(zip(sheet.rows, formulas.rows, strict=True), start=1):
        pairs = zip(cells, entries, strict=True)
        row = ["" if entry.value is None else _cell(cell, entry, zero_is_unknown) for cell, entry in pairs]
        while row and not row[-1]:
            row.pop()
        if not row:
            continue
        if numbered and number > last + 1:
            yield [f"[Row {number}]"]
        yield [f"(hidden row) {row[0]}", *row[1:]] if number in hidden_rows else row
        last = number


def _cell(cell: Any, entry: Any, zero_is_unknown: bool) -> str:
    value = cell.value
    if isinstance(value, CellRichText):
        text = "".join(_styled(str(run), getattr(run, "font", None)) for run in value)
    else:
        text = "" if value is None else _styled(figure(value, cell.number_format), cell.font)
    if entry.data_type != "f":
        return text
    if cell.data_type == "n" and (value is None or (value == 0 and zero_is_unknown)):
        text = _UNCALCULATED
    # An array formula keeps its text in an attribute, and a what-if table has none.
    formula = entry.value if isinstance(entry.value, str) else getattr(entry.value, "text", None)
    return f"{text} {{{entry.coordinate}{formula}}}".lstrip() if formula else text


def _styled(text: str, font: Any) -> str:
    if font is None or not text.strip():
        return text
    text = {"superscript": raised, "subscript": lowered}.get(font.vertAlign, str)(text)
    return f"~~{text}~~" if font.strike else text
