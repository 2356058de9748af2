"""The decisions whose date has come, and that have no outcome."""

import json
import sqlite3
from datetime import date
from pathlib import Path
from typing import Any

from council_graph.memory.index import consult, decisions


def due_rows(home: Path) -> list[dict[str, Any]]:
    """The longest overdue first."""
    return consult(home, _due)


def _due(index: sqlite3.Connection) -> list[dict[str, Any]]:
    linked = decisions(index)
    outcome_at = dict(index.execute("SELECT id, outcome_at FROM verdicts WHERE outcome_at NOTNULL"))
    waiting = index.execute(
        "SELECT id, created, row FROM verdicts JOIN listed USING (number) "
        "WHERE review_on <= ? AND outcome_at ISNULL ORDER BY review_on, created",
        (date.today().isoformat(),),
    )
    # A revisit takes over its decision, and an outcome from before it says nothing of the new verdict.
    return [
        json.loads(row)
        for run_id, created, row in waiting
        if (runs := linked.get(run_id, [run_id]))[-1] == run_id
        and not any(outcome_at.get(other, 0) > created for other in runs)
    ]
