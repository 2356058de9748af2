"""The stored runs, as `council list` gives them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

from council_graph.memory.due import due_rows
from council_graph.paths import store_named


def list_decisions(
    words: str | Sequence[str] = (), *, due: bool = False, store: str | os.PathLike[str] | bool | None = None
) -> list[dict[str, Any]]:
    """The runs that have all of `words`, newest first; with `due`, those that wait for an outcome, oldest first."""
    home, wanted = store_named(store), _folded(words if isinstance(words, str) else " ".join(words)).split()
    if not due:
        return _having(home, wanted)
    rows = due_rows(home)
    if wanted:
        found = {row["run_id"] for row in _having(home, wanted)}
        rows = [row for row in rows if row["run_id"] in found]
    return rows


def _having(home: Path, words: list[str]) -> list[dict[str, Any]]:
    # `list --due` does without these, and so starts in a third of the time.
    from council_graph.memory.entries import row_of, texts_of
    from council_graph.runs.store import all_runs, started

    rows = []
    for row, result in map(row_of, sorted(all_runs(home), key=started, reverse=True)):
        said = [row["run_id"], *((row["mode"], row["question"]) if row["status"] != "damaged" else ())]
        if result and words:
            said += [*texts_of(result), *(option.label for option in result.options)]
            said += [held.crux for held in result.verdict.cruxes] if result.verdict else []
        text = _folded(" ".join(said))
        if all(word in text for word in words):
            rows.append(row)
    return rows


def _folded(text: str) -> str:
    return normalize("NFKC", text).casefold()
