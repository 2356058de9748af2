"""Run one query in DuckDB, as a program of its own, since only ending a process stops every query.

It reads the query and the tables' files as JSON, and prints CSV, or else exits with the reason.
"""

import csv
import json
import sys
from contextlib import suppress

import duckdb

_MOST_ROWS = 200
_LONGEST_CELL = 2_000
_MOST_BYTES = 1_000_000_000
_SETTINGS = {
    "memory_limit": "300MB",
    "threads": "2",
    "temp_directory": "",
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
}


def run(sql: str, tables: dict[str, str]) -> None:
    database = duckdb.connect(config={**_SETTINGS})
    database.execute("SET allowed_paths = ?", [list(tables.values())])
    database.execute("SET enable_external_access = false; SET lock_configuration = true")
    statements = database.extract_statements(sql)
    if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
        sys.exit("Give one SELECT, DESCRIBE or SUMMARIZE statement.")
    for name, file in tables.items():
        view, literal = name.replace('"', '""'), file.replace("'", "''")
        # The name may be only a column's, and its file no table at all.
        with suppress(duckdb.Error):
            database.execute(f"CREATE VIEW \"{view}\" AS FROM read_csv('{literal}')")
    found = database.execute(sql)
    rows = found.fetchmany(_MOST_ROWS + 1)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(column[0] for column in found.description)
    table.writerows(map(_cell, row) for row in rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        print(f"[Cut at {_MOST_ROWS} rows. Aggregate, or filter.]")


def _cell(value: object) -> str:
    text = "NULL" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]} [cut]"


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    if sys.platform == "linux":
        import resource

        # DuckDB's own limit misses what one function allocates. The other holds if the parent is killed.
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (2 * asked["seconds"] + 2,) * 2)
    try:
        run(asked["sql"], asked["tables"])
    except (duckdb.Error, MemoryError) as error:
        sys.exit(str(error) or "The query needs too much memory.")
