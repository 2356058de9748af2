"""The report in Markdown, verdict first."""

from council_graph.debate.result import Followup, ResultData, Turn
from council_graph.report import details
from council_graph.report.asker import exchange, undermining
from council_graph.report.memo import fitted, memo_of
from council_graph.report.past_decision import outcome_line
from council_graph.report.phrases import Phrases, evidence_line, flag_line, lookups_line
from council_graph.report.prose import inert
from council_graph.report.text import blocks, bullets, inline, one_line, paragraphs
from council_graph.report.transcript import panel, transcript, turn_body
from council_graph.report.verdict import (
    FACTS_SHOWN,
    OFFER,
    POINT_BY_POINT,
    point_by_point,
    verdict_section,
    warnings,
)

_TITLE_CHARACTERS = 160


def render_markdown(result: ResultData, *, most_paragraphs: int | None = None) -> str:
    """`most_paragraphs` caps each argument, by running its last paragraphs together."""
    say = Phrases.of(result)
    followups = [
        (f"Follow-up {n}", render_followup(result, asked, most_paragraphs))
        for n, asked in enumerate(result.followups, 1)
    ]
    return (
        blocks(
            render_verdict(result),
            _headed([("How it turned out", how_it_turned_out(result))]),
            _headed([*_index(result), *details.long_sections(result), *followups, *_analysis(result)]),
            _headed(
                [
                    *asked_at_length(result),
                    ("The council", panel(say, result.proposal, result.moderator_model)),
                ]
            ),
            transcript(result, most_paragraphs),
            "---",
            details.usage_line(result.usage),
        )
        + "\n"
    )


def render_closing(result: ResultData) -> str:
    """For a reader who has just watched the turns. The verdict comes last, so that it stays on the screen."""
    if memo := memo_of(result):
        ending = blocks(fitted(result, memo, None), OFFER)
    else:
        analysis = _headed([*_analysis(result), *details.long_sections(result)])
        ending = blocks(analysis, "---", render_verdict(result, with_perspectives=False))
    return blocks(
        ending,
        details.usage_line(result.usage),
        f"The whole report: `council show {inline(result.run_id)}`",
    )


def render_advice(result: ResultData, most: int | None = None) -> str:
    """For one who has just asked, and needs no title. A memo is fitted to `most` characters."""
    memo = memo_of(result)
    return fitted(result, memo, most) if memo else render_verdict(result)


def render_verdict(result: ResultData, *, with_perspectives: bool = True) -> str:
    """The top of the report, which stands alone: heading, warnings, verdict and the offer to go deeper."""
    layout = result.verdict.layout if result.verdict else "verdict"
    if result.verdict and (memo := memo_of(result)):
        section = blocks(f"## {inline(result.verdict.title)}", memo.text)
    else:
        section = blocks(proposal(result), verdict_section(result))
    top = blocks(revisited_later(result), warnings(result), section)
    if layout == "advisory":
        sections = [
            ("Perspectives", perspectives(result) if with_perspectives else ""),
            ("Vote Summary", _vote_summary(result)),
            ("User Decision Required", decision_required(result)),
        ]
        body = blocks(_advisory_heading(result), top, _headed(sections))
    else:
        heading = f"# {'Council Debate: ' if layout == 'roundtable' else ''}{title(result)}"
        body = blocks(heading, byline(result), top)
    return blocks(body, OFFER if result.verdict else None)


def render_followup(result: ResultData, followup: Followup, most_paragraphs: int | None = None) -> str:
    return blocks(
        f"**Asked of {Phrases.of(result).in_full(followup.member)}:** {inline(followup.question)}",
        followup_answer(followup, most_paragraphs),
        undermining(result, followup),
        details.usage_line(followup.usage),
    )


def followup_answer(followup: Followup, most_paragraphs: int | None = None) -> str:
    return blocks(
        inert(followup.answer, most_paragraphs),
        bullets([evidence_line(item) for item in followup.evidence]),
        lookups_line(followup.lookups),
        flag_line(followup.flags),
    )


def plain_title(result: ResultData) -> str:
    fits = len(one_line(result.question)) <= _TITLE_CHARACTERS
    return one_line(result.question if fits else result.topic or result.question, 2 * _TITLE_CHARACTERS)


def title(result: ResultData) -> str:
    return inline(plain_title(result))


def byline(result: ResultData) -> str:
    way = "lightweight: one call played every member, so openings were not truly blind"
    parts = [result.mode.capitalize(), result.depth, way if result.lightweight else "separate contexts"]
    models = ", ".join(dict.fromkeys([*(seat.model for seat in result.members), result.moderator_model]))
    return inline(" · ".join([*parts, models, f"run {result.run_id}"]))


def proposal(result: ResultData) -> str | None:
    return result.proposal and f"**Proposal:** {inline(result.proposal)}"


def revisited_later(result: ResultData) -> str | None:
    later = ", ".join(map(inline, result.revisited_by))
    return f"> This verdict was later revisited, in run {later}." if later else None


def how_it_turned_out(result: ResultData) -> str:
    return bullets([outcome_line(outcome) for outcome in result.outcomes])


def asked_at_length(result: ResultData) -> list[tuple[str, str]]:
    """What the asker wrote, where the verdict had room for only part of it."""
    facts = result.revisit.facts if result.revisit else ""
    facts_shown = result.verdict is not None and len(one_line(facts)) <= FACTS_SHOWN
    return [
        (
            "The question",
            "" if plain_title(result) == one_line(result.question) else paragraphs(result.question),
        ),
        ("The new facts", "" if facts_shown else paragraphs(facts)),
        ("Questions and notes", exchange(result)),
    ]


def perspectives(result: ResultData) -> str:
    if result.verdict is None or result.verdict.layout != "advisory":
        return ""
    say = Phrases.of(result)
    said = [
        f"{_key_point(turn)} **Vote: {inline(turn.stance)}**" if turn.stance else turn_body(turn, say)
        for turn in result.turns
    ]
    return blocks(*(f"**{inline(t.member)}:** {text}" for t, text in zip(result.turns, said, strict=True)))


def decision_required(result: ResultData) -> str:
    verdict = result.verdict
    assert verdict is not None
    decided = verdict.outcome == "decided" and verdict.recommendation
    advised = Phrases.of(result).stance(decided) if decided else "getting the missing fact first"
    return f"The council advises {advised}. Proceed?"


def _index(result: ResultData) -> list[tuple[str, str]]:
    return [(POINT_BY_POINT, blocks(*(part.text for part in point_by_point(result, Phrases.of(result)))))]


def _key_point(turn: Turn) -> str:
    """An opinion opens with it, and the transcript has the rest."""
    return one_line(inert(turn.argument.partition("\n")[0]))


def _analysis(result: ResultData) -> list[tuple[str, str]]:
    say = Phrases.of(result)
    return [
        ("Earlier cruxes", details.earlier_cruxes(result)),
        ("Cruxes", details.cruxes(result)),
        ("Who moved, and why", details.moves(result, say)),
        ("Findings", details.findings(result)),
        ("📋 Research brief", details.research_brief(result)),
        ("Confidence dispersion", details.confidence_table(result)),
        ("Convergence", details.convergence(result)),
        ("Sources", details.sources(result)),
    ]


def _headed(sections: list[tuple[str, str]]) -> str:
    return blocks(*(blocks(f"## {heading}", body) for heading, body in sections if body))


def _advisory_heading(result: ResultData) -> str:
    named = f"{', '.join(seat.id for seat in result.members)}, as named."
    return blocks(
        "# Council Advisory",
        byline(result),
        f"**Topic:** {title(result)}",
        f"**Mode:** {'Lightweight' if result.lightweight else 'Full Spawn'}",
        f"**Members Consulted:** {inline(result.routing or named)}",
    )


def _vote_summary(result: ResultData) -> str:
    say, final = Phrases.of(result), result.tally.final
    summary = [
        f"{say.stance(stance) if len(stance) == 1 else inline(stance.capitalize())}: {final.get(stance, 0)}"
        for stance in dict.fromkeys([*(option.id for option in result.options), *final])
    ]
    if result.tally.no_response:
        summary.append(f"No response: {len(result.tally.no_response)}")
    return bullets(summary)
