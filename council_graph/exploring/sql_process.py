"""Run one query in DuckDB, as a program of its own, since only ending a process stops every query.

It reads the query and the tables' files as JSON, and prints CSV, or else exits with the reason.
"""

import csv
import json
import sys
from pathlib import Path

import duckdb

_MOST_ROWS = 200
_LONGEST_CELL = 2_000
_MOST_BYTES = 1_000_000_000
_SAMPLED_WHOLE_BYTES = 5_000_000
_SETTINGS = {
    "memory_limit": "300MB",
    "threads": "2",
    "temp_directory": "",
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
}


def run(sql: str, tables: dict[str, str], options: dict[str, str]) -> None:
    database = duckdb.connect(config={**_SETTINGS})
    database.execute("SET allowed_paths = ?", [list(tables.values())])
    database.execute("SET enable_external_access = false; SET lock_configuration = true")
    statements = database.extract_statements(sql)
    if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
        sys.exit("Give one SELECT, DESCRIBE or SUMMARIZE statement.")
    for name, file in tables.items():
        view = name.replace('"', '""')
        try:
            database.execute(f'CREATE VIEW "{view}" AS {_reading(database, file, options[name])}')
        except duckdb.Error as error:  # it matters only if the query fails: the name may be just a column's
            print(f"{name} cannot be read as a table: {str(error)[:300]}", file=sys.stderr)
    found = database.sql(sql)
    # Python would need another package to hold a time with its zone.
    columns = (f"#{n}" + "::VARCHAR" * ("TIME ZONE" in str(kind)) for n, kind in enumerate(found.types, 1))
    rows = found.project(", ".join(columns)).limit(_MOST_ROWS + 1).fetchall()
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(found.columns)
    table.writerows(map(_cell, row) for row in rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        print(f"[Cut at {_MOST_ROWS} rows. Aggregate, or filter.]")


def _reading(database: duckdb.DuckDBPyConnection, file: str, options: str) -> str:
    """A column that is taken for whole numbers by its first rows would have its later fractions rounded."""
    call = f"FROM read_csv({_literal(file)}, {options}"
    if Path(file).stat().st_size <= _SAMPLED_WHOLE_BYTES:
        return f"{call}, sample_size = -1)"
    head = database.execute(f"{call}) LIMIT 1000")
    types = [
        f"{_literal(name)}: 'DOUBLE'"
        for (name, kind, *_), *values in zip(head.description, *head.fetchall(), strict=True)
        if str(kind) == "BIGINT" and all(abs(value or 0) < 1e12 for value in values)  # a long id stays exact
    ]
    return f"{call}, types = {{{', '.join(types)}}})" if types else f"{call})"


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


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
        run(asked["sql"], asked["tables"], asked["options"])
    except (duckdb.Error, MemoryError) as error:
        sys.exit(str(error) or "The query needs too much memory.")
