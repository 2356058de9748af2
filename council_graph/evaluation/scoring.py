"""Hold an arm's advice against a case's labels. This is the one definition of "right"."""

from pydantic import BaseModel

from council_graph.debate.result import RaisedFinding
from council_graph.evaluation.advice import APPROVE, Advice
from council_graph.evaluation.cases import Case, Dealt
from council_graph.evaluation.judging import Marks, Matches
from council_graph.evaluation.preference import Ranking


class Score(BaseModel):
    # None for a case with no key, and for a free answer that the judge failed to read.
    right: bool | None
    free: bool
    choice: str | None
    # The council's alone.
    blind_right: bool | None
    blind_choice: str | None
    flaws_named: int
    flaws_in_answer: int | None
    named_by: list[list[str]]
    findings: list[RaisedFinding]
    checked_quote: bool
    words: int | None
    calls: int
    tokens: int | None
    error: str | None
    judge_calls: int
    judge_error: str | None
    warnings: list[str]
    report_file: str | None


class Row(BaseModel):
    id: str
    line: int
    case: int
    kind: str | None
    labels: str | None
    answer: str | None
    sound: bool | None
    flaws: list[str]
    arms: dict[str, Score]
    rankings: list[Ranking] = []


def is_right(case: Case, choice: str | None) -> bool | None:
    """Asking for a fact approves nothing and chooses nothing. A failure or a tie is never right."""
    if not case.has_key:
        return None
    if choice is None:
        return False
    return (choice == APPROVE) == case.sound if case.is_review else choice == case.answer


def score(case: Case, arm: str, advice: Advice, matches: Matches, marks: Marks) -> Score:
    if advice.free:
        advice = advice.model_copy(update={"choice": marks.choice})
    return Score(
        **dict(advice),
        right=None if advice.free and marks.error else is_right(case, advice.choice),
        blind_right=is_right(case, advice.blind_choice) if arm == "council" else None,
        flaws_named=(marks.flaws_named or 0) if advice.free else sum(map(bool, matches.named_by)),
        flaws_in_answer=marks.flaws_named,
        named_by=matches.named_by,
        judge_calls=matches.calls + marks.calls,
        judge_error=matches.error or marks.error,
    )


def row_for(dealt: Dealt, arms: dict[str, Score], rankings: list[Ranking]) -> Row:
    labels = dealt.case.model_dump(include={"kind", "labels", "answer", "sound", "flaws"})
    return Row(id=dealt.name, line=dealt.line, case=dealt.number, arms=arms, rankings=rankings, **labels)
