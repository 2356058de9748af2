"""The parts of a report that follow the verdict. Each is a title and a body, or nothing."""

from council_graph.debate.result import Finding, ResultData, Usage
from council_graph.report.phrases import Phrases, fix_of, lookups_line, quote_line
from council_graph.report.text import blocks, bullets, inline, link, table
from council_graph.report.verdict import by_weight

_STOPS = {
    "consensus": "the members settled on one stance",
    "stable_disagreement": "the members settled, still split",
    "max_rounds": "the members were still moving at the cap on rounds",
    "budget": "the token budget ended the rounds",
    "rounds_done": "the planned rounds were held",
}


def long_sections(result: ResultData) -> list[tuple[str, str]]:
    sections = [section for section in result.verdict.sections if section.below] if result.verdict else []
    return [(inline(s.title), _points([inline(point) for point in s.points], s.ranked)) for s in sections]


def research_brief(result: ResultData) -> str:
    brief = result.brief
    if brief is None:
        return ""
    sources = {source.id: link(source.name, source.url or "") for source in result.sources}
    found = [
        f"{inline(finding.text)} ({sources.get(finding.source, '')}, {inline(finding.date or 'undated')})"
        for finding in brief.findings
    ]
    return blocks(
        f"**Searched:** {'; '.join(map(inline, brief.queries))}",
        "**Key findings**",
        bullets(found) or "None.",
        f"**What's contested:** {' '.join(map(inline, brief.contested)) or 'nothing noted.'}",
        f"**What's unknown:** {' '.join(map(inline, brief.unknown)) or 'nothing noted.'}",
    )


def findings(result: ResultData) -> str:
    say = Phrases.of(result)
    return bullets([_finding(finding, say) for finding in by_weight(result.findings)])


def cruxes(result: ResultData) -> str:
    say = Phrases.of(result)
    held = result.verdict.cruxes if result.verdict else []
    return bullets(
        [f"**{say.who(p.member)}** ({inline(p.stance)}, {p.confidence}/10): {inline(p.crux)}" for p in held]
    )


def earlier_cruxes(result: ResultData) -> str:
    say = Phrases.of(result)
    met = {turn.member: "met" if turn.crux_met else "not met" for turn in result.turns if turn.status == "ok"}
    return bullets(
        [
            f"**{say.who(held.member)}, {met.get(held.member, 'no response')}:** {inline(held.crux)}"
            for held in (result.revisit.earlier_cruxes if result.revisit else [])
        ]
    )


def moves(result: ResultData, say: Phrases) -> str:
    return bullets(
        [
            f"**{say.who(move.member)}**, {inline(move.before)} → {inline(move.after)} in round {move.round}"
            + (f", moved by {say.turn(move.changed_by)}" if move.changed_by else "")
            + f": {inline(move.reason or 'no reason was given.')}"
            for move in result.stance_changes
        ]
    )


def confidence_table(result: ResultData) -> str:
    if len(result.convergence.rounds) < 2:
        return ""
    say, rows = Phrases.of(result), []
    for seat in result.members:
        rated = [turn for turn in result.turns if turn.member == seat.id and turn.confidence]
        ends = [
            f"{inline(turn.stance or '')} {turn.confidence}/10".strip() for turn in (*rated[:1], *rated[-1:])
        ]
        before, after = ends or ["no response"] * 2
        rows.append(
            [say.who(seat.id), before, "no response" if seat.id in result.tally.no_response else after]
        )
    return table(["Member", "Before", "After"], rows)


def convergence(result: ResultData) -> str:
    rounds, stop = result.convergence.rounds, result.convergence.stop_reason
    if len(rounds) < 2:
        return ""

    def shown(value: float | None, pattern: str) -> str:
        return "–" if value is None else format(value, pattern)

    rows = [
        [
            str(metrics.round),
            shown(metrics.agreement, ".0%"),
            shown(metrics.dispersion, ".2f"),
            shown(metrics.novelty, ".0%"),
            shown(metrics.mean_confidence, ".1f"),
        ]
        for metrics in rounds
    ]
    return blocks(
        table(["Round", "Agreement", "Dispersion", "Novelty", "Mean confidence"], rows),
        "Agreement is position overlap: the share of member pairs with one stance. Dispersion is the spread "
        "of confidence. Novelty is the share of arguments unlike any earlier one.",
        stop and f"Stopped with `{stop}`: {_STOPS[stop]}.",
    )


def sources(result: ResultData) -> str:
    given = [f"{inline(source.id)}: {link(source.name, source.url or '')}" for source in result.sources]
    looked = lookups_line(result.verdict.lookups if result.verdict else [], "The moderator looked up")
    return blocks(bullets(given), looked)


def usage_line(usage: Usage) -> str:
    parts = [f"{usage.calls} call{'' if usage.calls == 1 else 's'}"]
    if usage.input_tokens is None:
        parts.append("tokens not reported")
    else:
        cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
        parts.append(f"{usage.input_tokens:,} tokens in{cached}, {usage.output_tokens or 0:,} out")
        parts.append("no list price" if usage.cost_usd is None else f"about {dollars(usage.cost_usd)}")
    return " · ".join(parts)


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount >= 0.1 else f"${amount:.4f}"


def _points(points: list[str], ranked: bool) -> str:
    return points[0] if len(points) == 1 else bullets(points, ranked) or "None."


def _finding(finding: Finding, say: Phrases) -> str:
    label = f"**{inline(finding.id)} {finding.severity}, {finding_status(finding)}.**"
    return f"{label} {inline(finding.text)}{fix_of(finding)} {finding_notes(finding, say)}"


def finding_status(finding: Finding) -> str:
    return (
        f"merged into {inline(finding.merged_into or '')}" if finding.status == "merged" else finding.status
    )


def finding_notes(finding: Finding, say: Phrases) -> str:
    """Who raised it, the passage that shows it, and the moderator's ruling."""
    shown = [quote_line(item) for item in finding.evidence[:1]]
    ruling = [f"Moderator: {inline(finding.reason)}"] if finding.reason else []
    return " ".join([f"Raised by {', '.join(map(say.who, finding.raised_by))}.", *shown, *ruling])
