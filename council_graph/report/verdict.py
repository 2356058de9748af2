"""The verdict's short fields: one screen where there is no memo, and otherwise the memo's index."""

from dataclasses import dataclass
from unicodedata import east_asian_width

from council_graph.debate.findings import SEVERITIES
from council_graph.debate.result import Finding, Position, ResultData, Verdict
from council_graph.report.asker import added_late, assumed, undermined
from council_graph.report.phrases import (
    Phrases,
    evidence_line,
    evidence_text,
    fix_of,
    flag_line,
    misquoted,
    votes,
)
from council_graph.report.text import blocks, bullets, inline

OFFER = (
    "→ Go deeper on any member's position or crux with a follow-up, or revisit this when the facts change."
)
NO_SIDE = "The council takes no side: the choice is yours."
OVERFLOW = "More from the moderator"
POINT_BY_POINT = "Point by point"
MOST_WORDS = 450
FACTS_SHOWN = 240
_FINDINGS_SHOWN = 3
# What keeps its place on the first screen when not everything fits, in that order.
_ESSENTIAL, _FIRST, _SECOND, _THIRD, _FOURTH = range(5)


@dataclass(frozen=True)
class Part:
    """A labelled piece of the verdict. The label and the items are Markdown."""

    label: str
    items: list[str]
    rank: int
    numbered: bool = False

    @property
    def body(self) -> str:
        return self.items[0] if len(self.items) == 1 else bullets(self.items, self.numbered)

    @property
    def text(self) -> str:
        label = f"**{self.label}:** " if len(self.items) == 1 else f"**{self.label}**\n\n"
        return label + self.body


def warnings(result: ResultData) -> str:
    return blocks(undermined(result), *(f"> ⚠ {inline(warning)}" for warning in result.warnings))


def verdict_section(result: ResultData) -> str:
    verdict, say = result.verdict, Phrases.of(result)
    if verdict is None:
        return blocks("## No verdict", no_verdict(result))
    shown, overflow = verdict_parts(result, say)
    return blocks(
        _lead(result, verdict),
        *(part.text for part in shown),
        *(
            blocks(f"## Minority report: {say.in_full(report.member)}", inline(report.text))
            for report in verdict.minority_reports
        ),
        f"## {OVERFLOW}" if overflow else None,
        *(part.text for part in overflow),
    )


def verdict_parts(result: ResultData, say: Phrases) -> tuple[list[Part], list[Part]]:
    """What fits the first screen, and what follows it. Nothing is cut short or left out."""
    assert result.verdict is not None
    parts = [part for part in _parts(result, result.verdict, say) if part.items]
    room = MOST_WORDS - _words(_lead(result, result.verdict))
    overflow = []
    for part in sorted(parts, key=lambda part: part.rank):
        if part.rank == _ESSENTIAL or _words(part.text) <= room:
            room -= _words(part.text)
        else:
            overflow.append(part)
    return [p for p in parts if p not in overflow], [p for p in parts if p in overflow]


def advice(result: ResultData) -> str:
    verdict, say = result.verdict, Phrases.of(result)
    assert verdict is not None
    if verdict.outcome == "need_fact":
        leaning = f", leaning to {say.stance(verdict.recommendation)}" if verdict.recommendation else ""
        return f"Get the missing fact first{leaning}"
    return say.stance(verdict.recommendation) if verdict.recommendation else "No side taken"


def against_majority(verdict: Verdict) -> str | None:
    reason = inline(verdict.against_majority_reason or "The moderator gave no reason.")
    return f"**This goes against the final majority.** {reason}" if verdict.against_majority else None


def revisited(result: ResultData) -> str | None:
    if result.revisit is None or result.verdict is None:
        return None
    standing = "stands" if result.revisit.stands else "no longer stands"
    return f"**The earlier verdict {standing}.** {inline(result.revisit.what_changed or '')}"


def no_verdict(result: ResultData) -> str:
    whose = "your" if any(request.kind == "user" for request in result.requests) else "its host's"
    reason = inline(result.error) if result.error else f"The run is waiting for {whose} answers."
    count = f"{_tally(result)}. This is a count so far, not the council's advice."
    return blocks(reason, count if result.tally.final else None)


def shows_blind_tally(result: ResultData) -> bool:
    return bool(result.tally.blind) and len(result.convergence.rounds) > 1


def by_weight(findings: list[Finding]) -> list[Finding]:
    def weight(finding: Finding) -> tuple[bool, int, bool, int]:
        dismissed = finding.status in ("refuted", "merged")
        return (
            dismissed,
            SEVERITIES.index(finding.severity),
            finding.status == "open",
            -len(finding.raised_by),
        )

    return sorted(findings, key=weight)


def standing_line(finding: Finding, *, with_fix: bool = True) -> str:
    doubts = (", open" if finding.status == "open" else "") + (
        ", ✗ quote not found" if misquoted(finding) else ""
    )
    return f"{inline(finding.text)} ({finding.severity}{doubts})" + (fix_of(finding) if with_fix else "")


def point_by_point(result: ResultData, say: Phrases) -> list[Part]:
    """The fields that index a memo. Dissent and findings stand beneath the memo itself."""
    verdict = result.verdict
    if verdict is None or verdict.advice is None:
        return []
    lead = [
        Part("Summary", [inline(verdict.summary)], _FIRST),
        Part("Recommendation", [] if verdict.outcome == "no_side" else [advice(result)], _FIRST),
        Part("What changed", [inline(result.revisit.what_changed or "")] if result.revisit else [], _FIRST),
    ]
    return [part for part in (*lead, *_parts(result, verdict, say)) if part.items]


def _lead(result: ResultData, verdict: Verdict) -> str:
    return blocks(
        f"## {inline(verdict.title)}",
        revisited(result),
        f"**{inline(verdict.summary)}**",
        NO_SIDE
        if verdict.outcome == "no_side"
        else f"**Recommendation:** {advice(result)}, confidence {verdict.confidence}/10",
        _tally(result),
        against_majority(verdict),
    )


def _parts(result: ResultData, verdict: Verdict, say: Phrases) -> list[Part]:
    reasons = [
        inline(reason.text) + (f" ({say.cited(reason.turns)})" if reason.turns else "")
        for reason in verdict.reasons
    ]
    concerns = [f"{inline(c.concern.rstrip('.'))} → {inline(c.answer)}" for c in verdict.concerns]
    drops = [
        f"{say.who(drop.member)} dropped {drop.before} → {drop.after} in round {drop.round}: "
        + inline(drop.reason or "no reason was given.")
        for drop in result.confidence_drops
    ]
    checked = [evidence_line(item) for item in verdict.evidence if item.check in ("quoted", "computed")]
    unverified = [evidence_text(item) for item in verdict.unverified if item.check != "miscalculated"]
    if flagged := flag_line([flag for flag in verdict.flags if flag != "quote_not_found"]):
        unverified.append(flagged)
    findings_label = "Other findings" if verdict.covered_findings else "Findings that stand"
    overturn = [inline(verdict.would_overturn)] if verdict.would_overturn else []
    return [
        *_since_earlier(result, say),
        Part("What it turns on" if verdict.outcome == "no_side" else "Why", reasons, _FIRST),
        Part("Evidence", checked, _SECOND),
        Part("Corrected by code", [] if verdict.advice else corrections(verdict), _FIRST),
        *([] if verdict.advice else from_the_asker(result, _ESSENTIAL)),
        Part("Core insight", [inline(verdict.insight)], _THIRD),
        Part("Your concerns", concerns, _THIRD),
        *(
            Part(inline(section.title), [inline(point) for point in section.points], _SECOND, section.ranked)
            for section in verdict.sections
            if not section.below
        ),
        Part(findings_label, [] if verdict.advice else _standing_findings(result), _FOURTH),
        Part("What would overturn this", overturn, _THIRD),
        Part("Next steps", [inline(step) for step in verdict.next_steps], _FIRST, numbered=True),
        Part(
            "Review on",
            [inline(verdict.review_on)] if verdict.review_on and not verdict.advice else [],
            _FIRST,
        ),
        Part("Dissent", [] if verdict.advice and verdict.dissenters else _dissent(verdict, say), _ESSENTIAL),
        Part("Confidence drops", drops, _FOURTH),
        Part("Not verified", unverified, _THIRD),
    ]


def from_the_asker(result: ResultData, rank: int) -> list[Part]:
    return [Part("Assumed", assumed(result), rank), Part("You added", added_late(result), rank)]


def corrections(verdict: Verdict) -> list[str]:
    return [evidence_line(item) for item in verdict.unverified if item.check == "miscalculated"]


def _since_earlier(result: ResultData, say: Phrases) -> list[Part]:
    if result.revisit is None:
        return []
    earlier = f"{inline(result.revisit.earlier_summary)} (run {inline(result.revisit.of)})"
    met = ", ".join(say.who(turn.member) for turn in result.turns if turn.crux_met)
    return [
        Part("Earlier verdict", [earlier], _FIRST),
        Part("New facts", [inline(result.revisit.facts, FACTS_SHOWN)], _FIRST),
        Part("Cruxes now met", [f"{met or 'None'}."], _ESSENTIAL),
    ]


def _words(markdown: str) -> int:
    """Scripts written without spaces count two characters to the word."""
    return len(markdown.split()) + sum(east_asian_width(character) == "W" for character in markdown) // 2


def _tally(result: ResultData) -> str:
    tally, say = result.tally, Phrases.of(result)
    latest = "final" if result.verdict else "latest"
    first = "opening" if result.lightweight else "blind"
    counted = f"{first} {votes(tally.blind)} → {latest} " if shows_blind_tally(result) else ""
    silent = f"; no response: {', '.join(map(say.who, tally.no_response))}" if tally.no_response else ""
    voted = {*tally.blind, *tally.final} - {result.verdict and result.verdict.recommendation}
    key = "; ".join(
        f"{inline(option.id)}: {inline(option.label)}"
        for option in result.options
        if option.id in voted and len(option.id) == 1
    )
    return f"**Tally:** {counted}{votes(tally.final)}" + (f" ({key})" if key else "") + silent


def _standing_findings(result: ResultData) -> list[str]:
    standing = [finding for finding in by_weight(result.findings) if finding.status in ("upheld", "open")]
    covered = result.verdict.covered_findings if result.verdict else []
    standing = [finding for finding in standing if finding.id not in covered]
    serious = [finding for finding in standing if finding.severity != "minor"]
    lines = [standing_line(finding, with_fix=False) for finding in serious[:_FINDINGS_SHOWN]]
    if rest := standing[len(lines) :]:
        critical = sum(finding.severity == "critical" for finding in rest)
        amount = f"{len(rest)} {'more' if lines else 'minor'}" + (
            f", {critical} of them critical," if critical else ""
        )
        lines.append(f"{amount} in the full report.")
    return lines


def _dissent(verdict: Verdict, say: Phrases) -> list[str]:
    def stance(held: Position) -> str:
        return say.stance(held.stance, held.alternative) if held.alternative else inline(held.stance)

    lines = [
        f"{say.who(held.member)} holds {stance(held)} at {held.confidence}/10. "
        f"The crux that would move it: {inline(held.crux)}"
        for held in verdict.dissenters
    ]
    return lines or (["None."] if verdict.recommendation else [])
