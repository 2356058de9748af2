"""A past decision as plain text that can be quoted: what was asked, what was advised, and what came of it."""

from collections.abc import Sequence

from council_graph.debate.result import Outcome, ResultData
from council_graph.report.listing import went_in_words
from council_graph.report.text import inline, one_line

_MOST_VERDICTS = 3
_MOST_OUTCOMES = 3
_LINE = 600
_PASSAGE = 2_000


def how_it_went(outcome: Outcome) -> str:
    return f"The advice was {'' if outcome.followed else 'not '}followed. It {went_in_words(outcome.went)}."


def outcome_line(outcome: Outcome) -> str:
    """In Markdown."""
    return f"**{inline(outcome.recorded[:10])}:** {how_it_went(outcome)} {inline(outcome.text)}"


def outcomes_told(run: ResultData | None) -> str:
    """For a model, the latest few."""
    return "\n".join(
        f"Outcome, as the asker recorded it on {outcome.recorded[:10]}: {how_it_went(outcome)} "
        + one_line(outcome.text, _PASSAGE)
        for outcome in (run.outcomes[-_MOST_OUTCOMES:] if run else [])
    )


def past_decision(runs: Sequence[ResultData]) -> str:
    """`runs` are a verdict and its revisits. Their memos are left out, since those cite still older decisions."""
    lines = [f"Asked on {runs[0].created[:10]}: {one_line(runs[0].question, _PASSAGE)}"]
    for run in runs:
        if run.outcomes or run in runs[-_MOST_VERDICTS:]:
            lines += _verdict(run)
        lines += outcomes_told(run).splitlines()
    if not any(run.outcomes for run in runs):
        lines.append("No outcome has been recorded.")
    return "\n".join(map(one_line, lines))


def _verdict(run: ResultData) -> list[str]:
    verdict = run.verdict
    assert verdict is not None
    labels = {option.id: option.label for option in run.options}
    said = [
        ("Revisited, on these new facts", run.revisit and run.revisit.facts),
        ("Proposal", run.proposal),
        (f"Verdict of {run.created[:10]}, with confidence {verdict.confidence}/10", verdict.summary),
        ("Recommended", labels.get(verdict.recommendation or "")),
        *(("Because", reason.text) for reason in verdict.reasons[:3]),
        ("It would be overturned by", verdict.would_overturn),
        *(
            ("Dissent", f"{held.alternative or labels.get(held.stance, held.stance)} (crux: {held.crux})")
            for held in verdict.dissenters[:2]
        ),
        *(
            (
                "Later undermined by this follow-up",
                f"{one_line(asked.question, _LINE // 2)} Answer: {asked.answer}",
            )
            for asked in [asked for asked in run.followups if asked.affects_verdict][-2:]
        ),
    ]
    return [f"{label}: {one_line(text, _LINE)}" for label, text in said if text]
