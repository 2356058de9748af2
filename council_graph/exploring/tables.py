"""`query_table`: find the tables that a query names, and give a process that can open nothing else."""

import csv
import io
import json
import os
import re
import subprocess
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from time import monotonic

from council_graph.exploring.layout import csv_options
from council_graph.exploring.project import Entry, Project, Refused, View
from council_graph.exploring.texts import blocks, is_large, is_utf8, masked, refuse_private_keys
from council_graph.sources.documents import MAX_DOCUMENT_BYTES
from council_graph.sources.packages import pack, unpack
from council_graph.sources.unusable import listed

_WORKBOOKS = (".xlsx", ".xlsm")
_TABLES = (".csv", ".tsv", *_WORKBOOKS)
_LONGEST_QUERY = 10_000
_NAME = re.compile(r"""'((?:[^']|'')*+)'|"((?:[^"]|"")*+)"|(\w+)|--.*|/\*(?s:.*?)\*/""")
_READ_CSV = re.compile(r"(read_(?:csv\w*|xlsx)\(\s*)'((?:[^']|'')*+)'(\s*\))?", re.I)
# DuckDB would take such a path for a pattern.
_WILDCARD = re.compile(r"[*?[]")
_STOPPED = "The query was stopped for time. Make it simpler."


def query_table(project: Project, sql: str, deadline: float) -> str:
    if len(sql) > _LONGEST_QUERY:
        raise Refused(f"The query is over {_LONGEST_QUERY:,} characters long.")
    view = project.view()
    with TemporaryDirectory(prefix="council-") as folder:
        tables, unreadable = {}, ""
        for number, (name, (entry, sheet)) in enumerate(_tables_named(view, sql).items()):
            try:
                tables[name] = str(
                    _as_csv(entry, sheet, Path(folder, f"{number}.csv"), project.key, deadline)
                )
            except Refused as refusal:  # it matters only if the query fails: the name may be just a column's
                unreadable += f"{refusal}\n"
        done = _run(sql, tables, folder, deadline)
    if done.returncode:
        said = done.stderr.strip() or "The query was stopped: it needs too much time or memory."
        for name, file in tables.items():
            said = said.replace(file, name)
        if not tables or said.startswith(("Catalog", "Permission")):
            said += f"\nTables: {listed([f'{entry.name!r}' for entry in _all_tables(view)]) or 'none'}."
        raise Refused(masked(unreadable + said[:2_000], project.key))
    return masked(done.stdout, project.key)


def _tables_named(view: View, sql: str) -> dict[str, tuple[Entry, str]]:
    """By its path, or by its file's name or stem where only one table has that. `#` adds a sheet."""
    names = dict.fromkeys(a.replace("''", "'") or b.replace('""', '"') or c for a, b, c in _NAME.findall(sql))
    found = {}
    for name in names:
        path, _, sheet = (name, "", "") if name.lower().endswith(_TABLES) else name.partition("#")
        if path.lower().endswith(_TABLES):
            with suppress(Refused):
                found[name] = view.file(path), sheet
    wanted = {name.casefold(): name for name in names if name not in found}
    fitting: dict[str, list[Entry]] = {}
    for entry in _all_tables(view, set(wanted)):
        for short in (entry.path.name.casefold(), entry.path.stem.casefold()):
            fitting.setdefault(wanted.get(short, ""), []).append(entry)
    return found | {name: (entries[0], "") for name, entries in fitting.items() if name and len(entries) == 1}


def _all_tables(view: View, called: set[str] | None = None) -> Iterator[Entry]:
    for root, file in dict.fromkeys(view.candidates("")):
        if file.lower().endswith(_TABLES):
            name = PurePath(file.casefold())
            if (called is None or {name.name, name.stem} & called) and not view.why_hidden(
                entry := Entry(root, Path(file))
            ):
                yield entry


def _as_csv(entry: Entry, sheet: str, copy: Path, key: str | None, deadline: float) -> Path:
    """A large UTF-8 file is queried where it lies. Any other is copied in UTF-8, and masked if it is small."""
    if entry.path.suffix.lower() in _WORKBOOKS:
        texts: Iterable[str] = [masked(_sheet(entry, sheet, deadline), key)]
    elif is_large(entry.path) and is_utf8(entry.path) and not _WILDCARD.search(str(entry.path)):
        refuse_private_keys(entry)
        return entry.path
    else:
        texts = (block for _, block in blocks(entry, key))
    with copy.open("wb") as stream:
        stream.writelines(text.encode(errors="replace") for text in texts)
    return copy


def _sheet(entry: Entry, title: str, deadline: float) -> str:
    """The cells' values, as last calculated, with no formats."""
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise Refused("Excel files cannot be read: the council's documents extra is not installed.") from None
    with entry.path.open("rb") as stream:
        package = pack(unpack(stream.read(MAX_DOCUMENT_BYTES), entry.name))
    text = io.StringIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        book = load_workbook(io.BytesIO(package), read_only=True, data_only=True)
        titles = [sheet.title for sheet in book.worksheets]
        if title not in titles and (title or len(titles) > 1):
            raise Refused(f"Name a sheet: {', '.join(repr(f'{entry.name}#{known}') for known in titles)}.")
        sheet, table = book[title or titles[0]], csv.writer(text)
        sheet.reset_dimensions()  # some programs record a wrong size
        rows = []
        for row in sheet.values:
            rows += [row] if any(cell is not None for cell in row) else []
            if monotonic() > deadline:
                raise Refused(_STOPPED)
    width = max(map(len, rows), default=0)
    table.writerows([*row, *[None] * (width - len(row))] for row in rows)
    return text.getvalue()


def _run(sql: str, tables: dict[str, str], folder: str, deadline: float) -> subprocess.CompletedProcess[str]:
    def with_its_file(call: re.Match[str]) -> str:
        if (name := call[2].replace("''", "'")) not in tables:
            return call[0]
        # With no options of its own, it is read as its bare name is.
        return f"'{call[2]}'" if call[3] else call[1] + "'" + tables[name].replace("'", "''") + "'"

    seconds = max(deadline - monotonic(), 0)
    options = {name: csv_options(Path(file)) for name, file in tables.items()}
    sql = _READ_CSV.sub(with_its_file, sql)
    asked = {"sql": sql, "tables": tables, "options": options, "seconds": round(seconds)}
    # None of the user's keys or settings: only what Python needs to start and to find DuckDB.
    kept = {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
    environment = {**kept, "HOME": folder, "PYTHONPATH": str(distribution("duckdb").locate_file(""))}
    try:
        return subprocess.run(
            [sys.executable, "-P", "-X", "utf8", str(Path(__file__).with_name("sql_process.py"))],
            input=json.dumps(asked),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            cwd=folder,
            env=environment,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise Refused(_STOPPED) from None
