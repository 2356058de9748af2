"""Count how past verdicts turned out."""

import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from council_graph.debate.members import slug
from council_graph.debate.result import ResultData, Verdict, Went
from council_graph.memory.due import due_rows
from council_graph.memory.entries import decided
from council_graph.memory.index import consult, decisions
from council_graph.paths import store_named
from council_graph.report.track_record import BANDS, Counts, MemberRecord, Outcomes, TrackRecord

# A stated confidence, and how things went.
Tried = tuple[int, Went]


def track_record(*, store: str | os.PathLike[str] | bool | None = None) -> TrackRecord:
    """How the stored verdicts, and each member's stances, turned out. It calls no model."""
    home = store_named(store)
    judged = _judged(home)
    verdicts: dict[str, list[Tried]] = defaultdict(list)
    stances: dict[tuple[str, bool], list[Tried]] = defaultdict(list)
    for result, verdict in judged:
        last = result.outcomes[-1]
        kind = "no_side" if verdict.outcome == "no_side" else "followed" if last.followed else "not_followed"
        verdicts[kind].append((verdict.confidence, last.went))
        dissenters = {held.member for held in verdict.dissenters}
        # A member who was composed for one question has no record to keep.
        composed = {
            seat.id for seat in result.members if seat.fictional and seat.id.startswith(slug(seat.name))
        }
        for held in verdict.cruxes if kind == "followed" and verdict.recommendation else []:
            if held.member not in composed:
                stances[held.member, held.member in dissenters].append((held.confidence, last.went))
    return TrackRecord(
        with_outcome=len(judged),
        due=len(due_rows(home)),
        followed=_by_confidence(verdicts["followed"]),
        not_followed=_by_confidence(verdicts["not_followed"]),
        no_side=_counted(verdicts["no_side"]),
        members=[
            MemberRecord(
                member=member,
                backed=_by_confidence(stances[member, False]),
                dissented=_by_confidence(stances[member, True]),
            )
            for member in sorted({member for member, _ in stances})
        ],
    )


def _judged(home: Path) -> list[tuple[ResultData, Verdict]]:
    """A decision counts once, by its latest outcome, unless a revisit changed its recommendation."""
    latest = {}
    for first, run_id in consult(home, _with_outcomes):
        if (result := decided(home, run_id)) and result.verdict and result.outcomes:
            latest[first, result.verdict.recommendation] = (result, result.verdict)
    return list(latest.values())


def _with_outcomes(index: sqlite3.Connection) -> list[tuple[str, str]]:
    linked = decisions(index)
    found = index.execute("SELECT id FROM verdicts WHERE outcome_at NOTNULL ORDER BY outcome_at")
    return [(linked.get(run_id, [run_id])[0], run_id) for (run_id,) in found]


def _by_confidence(tried: list[Tried]) -> Outcomes:
    bands = {
        band: _counted(each for each in tried if low <= each[0] <= high)
        for band, (low, high) in BANDS.items()
    }
    return Outcomes(all=_counted(tried), by_confidence=bands)


def _counted(tried: Iterable[Tried]) -> Counts:
    return Counts.model_validate(Counter(went for _, went in tried))
