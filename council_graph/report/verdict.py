"""The verdict's section of a report: one screen, with warnings above it and dissent kept."""

from council_graph.debate.result import Finding, Position, Result, Verdict, VerdictSection
from council_graph.report.phrases import Phrases, evidence_line, flag_line, votes
from council_graph.report.text import blocks, bullets, inline, paragraphs

OFFER = (
    "→ Go deeper on any member's position or crux with a follow-up, or revisit this when the facts change."
)
_FINDINGS_SHOWN = 3
_SEVERITY_ORDER = ("critical", "major", "minor")


def warnings(result: Result) -> str:
    return blocks(*(f"> ⚠ {inline(warning)}" for warning in result.warnings))


def verdict_section(result: Result) -> str:
    verdict = result.verdict
    if verdict is None:
        return _no_verdict(result)
    say = Phrases.of(result)
    concerns = [
        f"{inline(concern.concern).rstrip('.')} → {inline(concern.answer)}" for concern in verdict.concerns
    ]
    reasons = [
        inline(reason.text) + (f" ({', '.join(map(say.turn, reason.turns))})" if reason.turns else "")
        for reason in verdict.reasons
    ]
    checked = [evidence_line(item) for item in verdict.evidence if item.check == "quoted"]
    return blocks(
        f"## {inline(verdict.title)}",
        _revisited(result, say),
        f"**{inline(verdict.summary)}**",
        _standing(result, verdict, say),
        _labelled("Why" if verdict.outcome != "no_side" else "What it turns on", reasons),
        _labelled("Evidence", checked),
        f"**Core insight:** {inline(verdict.insight)}",
        _labelled("Your concerns", concerns),
        *(section_text(section) for section in verdict.sections if not section.below),
        _labelled("Findings that stand", _standing_findings(result)),
        verdict.would_overturn and f"**What would overturn this:** {inline(verdict.would_overturn)}",
        _labelled("Next steps", [inline(step) for step in verdict.next_steps], numbered=True),
        _dissent(verdict, say),
        _labelled("Confidence drops", drops(result)),
        _labelled("Not verified", [evidence_line(item) for item in verdict.unverified]),
        flag_line([flag for flag in verdict.flags if flag != "quote_not_found"]),
        *(
            f"**Minority report, {say.in_full(r.member)}:** {paragraphs(r.text)}"
            for r in verdict.minority_reports
        ),
    )


def section_text(section: VerdictSection) -> str | None:
    return _labelled(inline(section.title), [inline(point) for point in section.points], section.ranked)


def drops(result: Result) -> list[str]:
    say = Phrases.of(result)
    return [
        f"{say.who(drop.member)} dropped {drop.before} → {drop.after} in round {drop.round}: "
        + inline(drop.reason or "no reason was given.")
        for drop in result.confidence_drops
    ]


def by_weight(findings: list[Finding]) -> list[Finding]:
    def weight(finding: Finding) -> tuple[bool, int, bool, int]:
        dismissed = finding.status in ("refuted", "merged")
        return (
            dismissed,
            _SEVERITY_ORDER.index(finding.severity),
            finding.status == "open",
            -len(finding.raised_by),
        )

    return sorted(findings, key=weight)


def _labelled(label: str, items: list[str], numbered: bool = False) -> str | None:
    if len(items) == 1:
        return f"**{label}:** {items[0]}"
    return f"**{label}**\n\n{bullets(items, numbered)}" if items else None


def _tally(result: Result) -> str:
    tally, say = result.tally, Phrases.of(result)
    several_rounds = len(result.convergence.rounds) > 1
    counted = (
        f"blind {votes(tally.blind)} → final {votes(tally.final)}"
        if tally.blind and several_rounds
        else votes(tally.final)
    )
    silent = f"; no response: {', '.join(map(say.who, tally.no_response))}" if tally.no_response else ""
    return f"**Tally:** {counted}{silent}"


def _standing(result: Result, verdict: Verdict, say: Phrases) -> str:
    confidence = f"confidence {verdict.confidence}/10"
    if verdict.outcome == "no_side":
        line = "The council takes no side: the choice is yours."
    elif verdict.outcome == "need_fact":
        leaning = f", leaning to {say.stance(verdict.recommendation)}" if verdict.recommendation else ""
        line = f"**Recommendation:** get the missing fact first{leaning}, {confidence}"
    else:
        line = f"**Recommendation:** {say.stance(verdict.recommendation or '')}, {confidence}"
    voted = {*result.tally.blind, *result.tally.final} - {verdict.recommendation}
    key = "; ".join(
        f"{option.id}: {inline(option.label)}"
        for option in result.options
        if option.id in voted and len(option.id) == 1
    )
    lines = [line, _tally(result) + (f" ({key})" if key else "")]
    if verdict.against_majority:
        reason = inline(verdict.against_majority_reason or "The moderator gave no reason.")
        lines.append(f"**This goes against the final majority.** {reason}")
    return blocks(*lines)


def _standing_findings(result: Result) -> list[str]:
    standing = [finding for finding in by_weight(result.findings) if finding.status in ("upheld", "open")]
    serious = [finding for finding in standing if finding.severity != "minor"]
    lines = [
        f"{inline(finding.text)} ({finding.severity}{', open' if finding.status == 'open' else ''})"
        for finding in serious[:_FINDINGS_SHOWN]
    ]
    if rest := standing[len(lines) :]:
        critical = sum(finding.severity == "critical" for finding in rest)
        amount = f"{len(rest)} {'more' if lines else 'minor'}" + (
            f", {critical} of them critical," if critical else ""
        )
        lines.append(f"{amount} in the full report.")
    return lines


def _dissent(verdict: Verdict, say: Phrases) -> str | None:
    def stance(held: Position) -> str:
        return say.stance(held.stance, held.alternative) if held.alternative else inline(held.stance)

    lines = [
        f"{say.who(held.member)} holds {stance(held)} at {held.confidence}/10. Crux: {inline(held.crux)}"
        for held in verdict.dissenters
    ]
    return _labelled("Dissent", lines or (["none."] if verdict.recommendation else []))


def _revisited(result: Result, say: Phrases) -> str | None:
    earlier = result.revisit
    if earlier is None:
        return None
    standing = "stands" if earlier.stands else "no longer stands"
    met = [say.who(turn.member) for turn in result.turns if turn.crux_met]
    return blocks(
        f"**The earlier verdict {standing}.** {inline(earlier.what_changed or '')}",
        f"**Earlier (run {inline(earlier.of)}):** {inline(earlier.earlier_summary)}",
        f"**Cruxes now met:** {', '.join(met) or 'none'}.",
    )


def _no_verdict(result: Result) -> str:
    reason = inline(result.error) if result.error else "The run is waiting for its host's answers."
    tally = (
        f"{_tally(result)}. This is a count so far, not the council's advice." if result.tally.final else None
    )
    return blocks("## No verdict", reason, tally)
