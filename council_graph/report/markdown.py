"""The report in Markdown, verdict first."""

from council_graph.debate.result import Followup, Result
from council_graph.report import details
from council_graph.report.phrases import Phrases, evidence_line, flag_line
from council_graph.report.text import blocks, bullets, inline, one_line, paragraphs
from council_graph.report.transcript import panel, transcript, turn_body
from council_graph.report.verdict import OFFER, verdict_section, warnings

_TITLE_CHARACTERS = 160


def render_markdown(result: Result, *, with_debate: bool = True) -> str:
    """Without the debate, it leaves out the panel and the turns, for a reader who has just watched them."""
    asked_at_length = title(result) != inline(result.question)
    sections = [
        *details.long_sections(result),
        *((f"Follow-up {n}", render_followup(result, asked)) for n, asked in enumerate(result.followups, 1)),
        ("Cruxes", details.cruxes(result)),
        ("Who moved, and why", details.moves(result)),
        ("Findings", details.findings(result)),
        ("📋 Research brief", details.research_brief(result)),
        ("Confidence dispersion", details.confidence_table(result)),
        ("Convergence", details.convergence(result)),
        ("The question", paragraphs(result.question) if with_debate and asked_at_length else ""),
        ("New facts", paragraphs(result.revisit.facts) if result.revisit else ""),
        ("Sources", details.sources(result)),
        ("The council", panel(Phrases.of(result), result.proposal) if with_debate and result.members else ""),
    ]
    return (
        blocks(
            render_verdict(result),
            *(blocks(f"## {heading}", body) for heading, body in sections if body),
            transcript(result) if with_debate else None,
            "---",
            details.usage_line(result.usage),
        )
        + "\n"
    )


def render_verdict(result: Result) -> str:
    """The top of the report, which stands alone: heading, warnings, verdict and the offer to go deeper."""
    layout = result.verdict.layout if result.verdict else "verdict"
    later = (
        f"Revisited in run {', '.join(map(inline, result.revisited_by))}." if result.revisited_by else None
    )
    if layout == "advisory":
        body = _advisory(result)
    else:
        heading = f"# {'Council Debate: ' if layout == 'roundtable' else ''}{title(result)}"
        body = blocks(heading, byline(result), warnings(result), _proposal(result), verdict_section(result))
    return blocks(body, later, OFFER if result.verdict else None)


def render_followup(result: Result, followup: Followup) -> str:
    return blocks(
        f"**Asked of {Phrases.of(result).in_full(followup.member)}:** {inline(followup.question)}",
        paragraphs(followup.answer),
        bullets([evidence_line(item) for item in followup.evidence]),
        flag_line(followup.flags),
        details.usage_line(followup.usage),
    )


def title(result: Result) -> str:
    fits = len(one_line(result.question)) <= _TITLE_CHARACTERS
    return inline(result.question if fits else result.topic or result.question, 2 * _TITLE_CHARACTERS)


def byline(result: Result) -> str:
    models = ", ".join(dict.fromkeys([*(seat.model for seat in result.members), result.moderator_model]))
    way = "lightweight: one call played every member, so openings were not truly blind"
    parts = [
        result.mode.capitalize(),
        result.depth,
        way if result.lightweight else "separate contexts",
        models,
    ]
    return inline(" · ".join([*parts, f"run {result.run_id}"]))


def _proposal(result: Result) -> str | None:
    return result.proposal and f"**Proposal:** {inline(result.proposal)}"


def _advisory(result: Result) -> str:
    assert result.verdict is not None
    say, final = Phrases.of(result), result.tally.final
    counted = [(option.id, final.get(option.id, 0)) for option in result.options]
    counted += [(stance, n) for stance, n in final.items() if stance not in dict(counted)]
    summary = [
        f"{say.stance(stance) if len(stance) == 1 else inline(stance.capitalize())}: {n}"
        for stance, n in counted
    ]
    if result.tally.no_response:
        summary.append(f"No response: {len(result.tally.no_response)}")
    perspectives = [
        f"**{inline(turn.member)}:** "
        + (
            f"{inline(turn.argument)} **Vote: {inline(turn.stance)}**"
            if turn.stance
            else turn_body(turn, say)
        )
        for turn in result.turns
    ]
    advice = (
        say.stance(result.verdict.recommendation)
        if result.verdict.outcome == "decided" and result.verdict.recommendation
        else "getting the missing fact first"
    )
    named = f"{', '.join(seat.id for seat in result.members)}, as named."
    return blocks(
        "# Council Advisory",
        f"**Topic:** {title(result)}",
        f"**Mode:** {'Lightweight' if result.lightweight else 'Full Spawn'} ({byline(result)})",
        f"**Members Consulted:** {inline(result.routing or named)}",
        warnings(result),
        _proposal(result),
        verdict_section(result),
        "## Perspectives",
        *perspectives,
        "## Vote Summary",
        bullets(summary),
        "## User Decision Required",
        f"The council advises {advice}. Proceed?",
    )
