"""`--verdict-only`: the memo and the dissent, for a reader who is not to see the sources or the debate.

Each format is built from what may be shown, and not by taking things away, so a new field stays private.
"""

from typing import Any

from council_graph.debate.result import ResultData, Verdict
from council_graph.debate.sums import working
from council_graph.report.asker import assumed, undermined
from council_graph.report.markdown import plain_title, revisited_later, title
from council_graph.report.memo import Memo, count_of, dissent_of
from council_graph.report.phrases import Phrases
from council_graph.report.prose import inert
from council_graph.report.text import blocks, inline
from council_graph.report.verdict import Part

NO_VERDICT = "The council has reached no verdict."
_UNDERMINED = "A follow-up undermines this verdict. Revisit it before you act."
_FIELDS = {
    *("outcome", "recommendation", "confidence", "summary", "advice", "would_overturn", "next_steps"),
    *("review_on", "dissenters", "minority_reports", "against_majority", "against_majority_reason"),
}


def memo_alone(result: ResultData) -> Memo | None:
    verdict = result.verdict
    if verdict is None:
        return None
    advice = inert(verdict.advice) if verdict.advice else _in_place_of_a_memo(verdict)
    return Memo(advice, count_of(result), notes_alone(result, verdict), above=cautions(result))


def notes_alone(result: ResultData, verdict: Verdict) -> list[Part]:
    notes = [Part("Assumed", assumed(result), 0), *dissent_of(verdict, Phrases.of(result))]
    return [note for note in notes if note.items]


def cautions(result: ResultData) -> str:
    """A run's own warnings name files, so only what bears on the verdict is said, and in general words."""
    return blocks(revisited_later(result), undermined(result), *(f"> ⚠ {inline(d)}" for d in _doubts(result)))


def render_alone(result: ResultData) -> str:
    memo = memo_alone(result)
    byline = f"The verdict of an AI council, {inline(result.created[:10])}"
    return blocks(f"# {title(result)}", byline, memo.text if memo else NO_VERDICT) + "\n"


def fields_alone(result: ResultData) -> dict[str, Any]:
    shown = {"format_version", "run_id", "created", "status", "options", "proposal", "tally", "revisited_by"}
    return {
        "question": plain_title(result),
        **result.model_dump(mode="json", include=shown),
        "warnings": [*([_UNDERMINED] if result.undermined else []), *_doubts(result)],
        "verdict": result.verdict and result.verdict.model_dump(mode="json", include=_FIELDS),
        "assumed": [asked.assumption for asked in result.questions if not asked.answered],
    }


def _doubts(result: ResultData) -> list[str]:
    unverified = result.verdict.unverified if result.verdict else []
    doubts = [
        f"Code found a wrong sum: {working(item)}." for item in unverified if item.check == "miscalculated"
    ]
    if any(item.check == "not_found" for item in unverified):
        doubts.append("The verdict leans on a quote that code found in no source.")
    if result.status == "partial":
        doubts.append("Part of the debate was missing. The full report says which.")
    return doubts


def _in_place_of_a_memo(verdict: Verdict) -> str:
    parts = [
        Part("Why", [inline(reason.text) for reason in verdict.reasons], 0),
        *(
            Part(inline(s.title), list(map(inline, s.points)), 0, s.ranked)
            for s in verdict.sections
            if not s.below
        ),
        Part(
            "What would overturn this", [inline(verdict.would_overturn)] if verdict.would_overturn else [], 0
        ),
        Part("Next steps", list(map(inline, verdict.next_steps)), 0, numbered=True),
    ]
    return blocks(f"**{inline(verdict.summary)}**", *(part.text for part in parts if part.items))
