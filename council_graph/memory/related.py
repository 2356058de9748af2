"""Which past decisions are on the subject of a question."""

import re
import sqlite3
from collections import Counter
from pathlib import Path

from council_graph.memory.index import consult, decisions
from council_graph.memory.words import spaced

MOST = 3


def related(home: Path, question: str) -> list[list[str]]:
    """The closest first. Each decision is its runs, oldest first."""
    return consult(home, lambda index: _related(index, question))


def _related(index: sqlite3.Connection, question: str) -> list[list[str]]:
    words = list(dict.fromkeys(re.findall(r"\w+", spaced(question[:2000]))))
    words = [word for word in words if len(word) > 3 or not word.isascii()]
    shared: Counter[int] = Counter()
    for word in words:
        found = index.execute("SELECT rowid FROM words WHERE subject MATCH ?", (f'"{word}"',))
        shared.update(number for (number,) in found)
    linked = decisions(index)
    close = (f"{number:08x}" for number, count in shared.most_common() if count >= max(2, len(words) / 3))
    return list({runs[0]: runs for run_id in close for runs in [linked.get(run_id, [run_id])]}.values())[
        :MOST
    ]
