"""Which past decisions are on the subject of a question.

BM25 ranks, but its scores depend on the store, so they cannot say that nothing is related. Here a rare word is
worth 1 in a store of any size, a common one less, and a decision is related if the words that it shares are enough.
"""

import math
import sqlite3
from collections import defaultdict
from pathlib import Path

from council_graph.memory.index import consult, decisions
from council_graph.memory.words import weighed

MOST = 3
# Times the root of the question's worth: a short one has little to share, and a long one shares more by chance.
_ENOUGH = 0.54
_LEAST = 0.4
_COLUMNS = {"detail": 0.5, "subject": 0.7, "reworded": 1}
# As if the store held this many other runs, so that a word in two runs of three is still rare.
_UNSEEN_RUNS = 100
_COMMONEST = 0.1
_WITH_AN_OUTCOME = 1.5
_SHARE_OF_THE_BEST = 0.6


def related(home: Path, question: str) -> list[list[str]]:
    """The closest first. Each decision is the ids of its runs, oldest first."""
    return consult(home, lambda index: _related(index, weighed(question)))


def _related(index: sqlite3.Connection, words: dict[str, float]) -> list[list[str]]:
    shared, whole = _shared(index, words)
    needed = max(_ENOUGH * math.sqrt(whole), _LEAST)
    ranked = [
        (shared[number] * (_WITH_AN_OUTCOME if outcome_at else 1), created, run_id)
        for number, run_id, created, outcome_at in index.execute(
            "SELECT number, id, created, outcome_at FROM verdicts"
        )
        if shared.get(number, 0) >= needed
    ]
    ranked.sort(reverse=True)
    linked = decisions(index)
    close = (
        linked.get(run_id, [run_id])
        for score, _, run_id in ranked
        if score >= _SHARE_OF_THE_BEST * ranked[0][0]
    )
    return list({runs[0]: runs for runs in close}.values())[:MOST]


def _shared(index: sqlite3.Connection, words: dict[str, float]) -> tuple[dict[int, float], float]:
    """The worth of the words that each run has, and of them all."""
    runs = index.execute("SELECT count(*) FROM verdicts").fetchone()[0] + _UNSEEN_RUNS
    shared: dict[int, float] = defaultdict(float)
    whole, seen = 0.0, set()
    for word, weight in words.items():
        # The column that counts most comes last, and so wins.
        found = {n: share for column, share in _COLUMNS.items() for n in _having(index, column, word)}
        having = frozenset(found)
        if having and (word[:3], having) in seen:  # another form of a word that has been counted
            continue
        seen.add((word[:3], having))
        rarity = math.log(runs / max(1, len(having)), runs)
        worth = weight * max(rarity, _COMMONEST)
        # Outside English, what no run has is as often a word's ending, or a pair that straddles two words.
        whole += worth if having or word.isascii() else worth / 2
        for number, share in found.items():
            shared[number] += worth * share
    return shared, whole


def _having(index: sqlite3.Connection, column: str, word: str) -> list[int]:
    found = index.execute(f"SELECT rowid FROM words WHERE {column} MATCH ?", (f'"{word}"',))
    return [number for (number,) in found]
