"""A verdict, or its outcome, as a short entry for the journal."""

from council_graph.debate.result import Outcome, ResultData
from council_graph.report.markdown import title
from council_graph.report.past_decision import how_it_went
from council_graph.report.phrases import Phrases
from council_graph.report.text import blocks, bullets, inline


def run_line(result: ResultData) -> str:
    return f"**Run:** {inline(result.run_id)}"


def render_record(result: ResultData) -> str:
    verdict, say = result.verdict, Phrases.of(result)
    assert verdict is not None
    side = say.stance(verdict.recommendation) if verdict.recommendation else verdict.outcome.replace("_", " ")
    dissent = ", ".join(
        f"{say.who(held.member)} ({say.stance(held.stance, held.alternative)})" for held in verdict.dissenters
    )
    cruxes = "".join(f"\n  - {say.who(held.member)}: {inline(held.crux)}" for held in verdict.cruxes)
    lines = [
        f"**Verdict:** {inline(verdict.summary)} ({side}, confidence {verdict.confidence}/10)",
        f"**Dissent:** {dissent or 'none'}",
        f"**Cruxes:**{cruxes or ' none'}",
        *([f"**Review on:** {inline(verdict.review_on)}"] if verdict.review_on else []),
        f"{run_line(result)} ({inline(result.mode)}, {result.status})"
        + (f", revisiting {inline(result.revisit.of)}" if result.revisit else ""),
    ]
    return blocks(f"## Council decision: {title(result)}", bullets(lines)) + "\n"


def render_outcome(result: ResultData, outcome: Outcome) -> str:
    lines = [
        f"**Outcome:** {how_it_went(outcome)} {inline(outcome.text)}",
        f"**Decided:** {inline(result.created[:10])}, in run {inline(result.run_id)}",
    ]
    return blocks(f"## Council outcome: {title(result)}", bullets(lines)) + "\n"
