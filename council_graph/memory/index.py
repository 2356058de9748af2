"""An SQLite index of the stored verdicts. It is a cache: the runs' folders are the truth, and it follows them."""

import json
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from council_graph.errors import CouncilInputError
from council_graph.paths import RUN_ID, confined

T = TypeVar("T")

# A change to the tables, or to what goes in them, takes a new name.
_FILE = "verdicts-1.sqlite"
_TABLES = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS folders (id TEXT PRIMARY KEY, stamp INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS verdicts (
    number INTEGER PRIMARY KEY, id TEXT, revisit_of TEXT, created REAL, review_on TEXT, outcome_at REAL);
CREATE TABLE IF NOT EXISTS listed (number INTEGER PRIMARY KEY, row TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    reworded, subject, detail, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'");
"""
_WAIT_SECONDS = 120
# A file system's clock is coarse, so a folder that has just changed may change again under the same stamp.
_SETTLED_NANOSECONDS = 2 * 10**9


def consult(home: Path, query: Callable[[sqlite3.Connection], T]) -> T:
    """`query`, on an index that is in step with the store. One that cannot be written is built in memory."""
    stamps = _stamps(home)
    for afresh in (False, True) if stamps or (home / "index").is_dir() else ():
        with suppress(sqlite3.Error, OSError, CouncilInputError):
            return _consult(_file(home, afresh), home, stamps, query)
    return _consult(":memory:", home, stamps, query)


def decisions(index: sqlite3.Connection) -> dict[str, list[str]]:
    """For each run that is or has a revisit, all the runs of its decision, oldest first."""
    earlier = dict(index.execute("SELECT id, revisit_of FROM verdicts WHERE revisit_of NOTNULL"))
    linked = "SELECT id FROM verdicts WHERE revisit_of NOTNULL OR id IN (SELECT revisit_of FROM verdicts)"
    by_first: dict[str, list[str]] = {}
    for (run_id,) in index.execute(f"{linked} ORDER BY created"):
        line = [run_id]
        while line[-1] in earlier and earlier[line[-1]] not in line:
            line.append(earlier[line[-1]])
        by_first.setdefault(line[-1], []).append(run_id)
    return {run_id: runs for runs in by_first.values() for run_id in runs}


def _file(home: Path, afresh: bool) -> Path:
    folder = confined(home / "index", home)
    folder.mkdir(exist_ok=True)
    if not (ignore := confined(folder / ".gitignore", folder)).exists():
        ignore.write_text("*\n")
    for suffix in ("", "-journal", "-wal", "-shm"):
        if afresh:
            (folder / (_FILE + suffix)).unlink(missing_ok=True)
        confined(folder / (_FILE + suffix), folder)
    return folder / _FILE


def _consult(
    file: Path | str, home: Path, stamps: dict[str, int], query: Callable[[sqlite3.Connection], T]
) -> T:
    with closing(sqlite3.connect(file, timeout=_WAIT_SECONDS, isolation_level=None)) as index:
        index.executescript(_TABLES)
        # Another process waits here, and then finds the work done.
        index.execute("BEGIN IMMEDIATE")
        known = dict(index.execute("SELECT id, stamp FROM folders"))
        for run_id in sorted({run_id for run_id, _ in known.items() ^ stamps.items()}):
            _forget(index, run_id)
            if run_id in stamps:
                index.execute("INSERT INTO folders VALUES (?, ?)", (run_id, stamps[run_id] or None))
                with suppress(ValueError, OverflowError):  # one unreadable run must not hide the others
                    _note(index, home, run_id)
        if known.keys() - stamps.keys():  # or a deleted run's words would stay in the file
            index.execute("INSERT INTO words (words) VALUES ('optimize')")
        answer = query(index)
        index.execute("COMMIT")
        return answer


def _stamps(home: Path) -> dict[str, int]:
    """A run's files are written by renaming, which changes their folder. Zero is a stamp not to rely on."""
    stamps, settled = {}, time.time_ns() - _SETTLED_NANOSECONDS
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(home / "runs") as entries:
        for entry in entries:
            if RUN_ID.fullmatch(entry.name) and entry.is_dir(follow_symlinks=False):
                try:
                    status = entry.stat()
                except FileNotFoundError:
                    continue
                stamp = max(status.st_mtime_ns, status.st_ctime_ns)
                stamps[entry.name] = stamp if stamp < settled else 0
    return stamps


def _forget(index: sqlite3.Connection, run_id: str) -> None:
    index.execute("DELETE FROM folders WHERE id = ?", (run_id,))
    for table in ("verdicts", "listed", "words"):
        index.execute(f"DELETE FROM {table} WHERE rowid = ?", (int(run_id, 16),))


def _note(index: sqlite3.Connection, home: Path, run_id: str) -> None:
    # Only a run that has changed is opened, and what opens it takes most of `list --due`'s time to import.
    from council_graph.memory.entries import row_of, texts_of
    from council_graph.memory.words import keywords
    from council_graph.runs.store import Run

    row, result = row_of(Run(home, run_id))
    if result is None or result.verdict is None:
        return
    number = int(run_id, 16)
    outcome_at = _moment(result.outcomes[-1].recorded) if result.outcomes else None
    facts = (number, run_id, row["revisit_of"], _moment(result.created), row["review_on"], outcome_at)
    index.execute("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?)", facts)
    index.execute("INSERT INTO listed VALUES (?, ?)", (number, json.dumps(row)))
    texts = (" ".join(keywords(text)) for text in texts_of(result))
    index.execute(
        "INSERT INTO words (rowid, reworded, subject, detail) VALUES (?, ?, ?, ?)", (number, *texts)
    )


def _moment(written: str) -> float:
    return datetime.fromisoformat(written).timestamp()
