"""The moderator's memo, and the few lines that code sets beneath it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace

from council_graph.debate.result import OTHER, Finding, Position, ResultData, Verdict
from council_graph.report.asker import undermined
from council_graph.report.phrases import Phrases, evidence_line, flag_line, misquoted, place, quote_line
from council_graph.report.prose import inert
from council_graph.report.text import blocks, inline, one_line
from council_graph.report.verdict import (
    NO_SIDE,
    Part,
    against_majority,
    by_weight,
    corrections,
    from_the_asker,
    shows_blind_tally,
    standing_line,
    warnings,
)

# What is left of a shell tool's output once the skill's JSON and its paths are counted.
MOST_CHARACTERS = 6_800
# What keeps its place when not everything fits, in that order.
_DISSENT, _ASKER, _WRONG_SUMS, _LEFT_OUT, _NOT_FOUND, _MINORITY, _QUOTES = range(7)
_WARNING_CHARACTERS = 300
_CUT_CHARACTERS = 200


@dataclass(frozen=True)
class Memo:
    """Each piece is safe Markdown."""

    advice: str
    count: str
    notes: list[Part]
    above: str = ""
    below: str = ""

    @property
    def text(self) -> str:
        notes = (note.text for note in self.notes if note.items)
        return blocks(self.above, self.advice, "---", self.count, *notes, self.below)


def memo_of(result: ResultData) -> Memo | None:
    verdict, say = result.verdict, Phrases.of(result)
    if verdict is None or verdict.advice is None:
        return None
    notes = [
        *from_the_asker(result, _ASKER),
        Part("Corrected by code", corrections(verdict), _WRONG_SUMS),
        *dissent_of(verdict, say),
        Part("Also raised", [standing_line(f) for f in _serious(result, verdict, stated=False)], _LEFT_OUT),
        Part("Quotes checked", _checked(verdict), _QUOTES),
        Part("Past runs recalled", [inline(", ".join(result.recalled))] if result.recalled else [], _QUOTES),
        Part("Not verified", _not_found(result, verdict), _NOT_FOUND),
    ]
    return Memo(inert(verdict.advice), count_of(result), [note for note in notes if note.items])


def dissent_of(verdict: Verdict, say: Phrases) -> list[Part]:
    return [
        Part("Dissent", [_dissent(held, say) for held in verdict.dissenters], _DISSENT),
        *(
            Part(f"Minority report, {say.who(filed.member)}", [inline(filed.text)], _MINORITY)
            for filed in verdict.minority_reports
        ),
    ]


def count_of(result: ResultData, *, dated: bool = True) -> str:
    verdict = result.verdict
    assert verdict is not None
    review = f" Review on {inline(verdict.review_on)}." if dated and verdict.review_on else ""
    return blocks(_count(result, verdict, Phrases.of(result)) + review, against_majority(verdict))


def fitted(result: ResultData, memo: Memo, most: int | None) -> str:
    """Under its warnings, in at most `most` characters of JSON."""
    for shorter in _ever_shorter(result, replace(memo, above=warnings(result))):
        if most is None or len(json.dumps(shorter.text, ensure_ascii=False)) <= most:
            break
    return shorter.text


def _ever_shorter(result: ResultData, memo: Memo) -> Iterator[Memo]:
    """The notes give way first, then the dissenters' reasons, and last the end of the memo."""
    assert result.verdict is not None and result.verdict.advice is not None
    yield memo
    too_long = f"(Too long to print whole: `council show {inline(result.run_id)}` has the rest.)"
    for n, note in sorted(enumerate(memo.notes), key=lambda pair: -pair[1].rank):
        for kept in reversed(range(0 if note.rank == _DISSENT else len(note.items))):
            notes = [*memo.notes[:n], replace(note, items=note.items[:kept]), *memo.notes[n + 1 :]]
            memo = replace(memo, notes=notes, below="" if note.rank == _QUOTES else too_long)
            yield memo
    warned = inline(" ".join(result.warnings), _WARNING_CHARACTERS)
    yield (
        memo := replace(memo, above=blocks(undermined(result), warned and f"> ⚠ {warned}"), below=too_long)
    )
    yield (memo := replace(memo, notes=[_dissent_by_stance(result.verdict, Phrases.of(result))]))
    advice = result.verdict.advice[:MOST_CHARACTERS]
    for end in range(len(advice), 0, -_CUT_CHARACTERS):
        lines, _, broken = advice[:end].rpartition("\n")
        # Cut before it is parsed, so that a code block is still closed.
        yield replace(memo, advice=inert(lines if len(lines) > len(broken) else advice[:end] + "…"))


def _count(result: ResultData, verdict: Verdict, say: Phrases) -> str:
    blind, final = result.tally.blind, result.tally.final
    first = "Opening" if result.lightweight else "Blind"
    if shows_blind_tally(result) and blind != final:
        when = f"{first} → final"
        votes = {stance: f"{blind.get(stance, 0)} → {final.get(stance, 0)}" for stance in final | blind}
    else:
        when = f"{first} and final" if shows_blind_tally(result) else first if blind else "Final"
        votes = {stance: str(count) for stance, count in final.items()}
    counted = ", ".join(f"{count} for {_in_words(stance, say)}" for stance, count in votes.items())
    # The asker has not seen a proposal that the members made themselves.
    synthesised = any(turn.proposal for turn in result.turns)
    silent = ", ".join(map(say.who, result.tally.no_response))
    stands = "stands" if result.revisit and result.revisit.stands else "no longer stands"
    sentences = [
        NO_SIDE if verdict.outcome == "no_side" else f"**Confidence {verdict.confidence}/10.**",
        f"The earlier verdict {stands}." if result.revisit else "",
        "Get the missing fact first." if verdict.outcome == "need_fact" else "",
        f"{when} vote: {counted or 'none'}.",
        f"It was on this proposal: {inline(result.proposal)}" if synthesised and result.proposal else "",
        f"No response: {silent}." if silent else "",
        "One call played every member." if result.lightweight else "",
    ]
    return " ".join(filter(None, sentences))


def _in_words(stance: str, say: Phrases) -> str:
    label = next((option.label for option in say.options if option.id == stance), stance)
    return "another course" if stance == OTHER else f"“{inline(label)}”"


def _dissent(held: Position, say: Phrases) -> str:
    course = f"“{inline(held.alternative)}”" if held.alternative else _in_words(held.stance, say)
    return (
        f"One member ({say.who(held.member)}, {held.confidence}/10) prefers {course}. "
        f"What would change its mind: {inline(held.crux)}"
    )


def _dissent_by_stance(verdict: Verdict, say: Phrases) -> Part:
    names: dict[str, list[str]] = {}
    for held in verdict.dissenters:
        names.setdefault(_in_words(held.stance, say), []).append(say.who(held.member))
    return Part("Dissent", [f"{', '.join(who)}: {course}." for course, who in names.items()], _DISSENT)


def _serious(result: ResultData, verdict: Verdict, *, stated: bool) -> list[Finding]:
    """The critical and major findings that stand, and that the memo does or does not state."""
    covered = {f.merged_into or f.id for f in result.findings if f.id in verdict.covered_findings}
    standing = (f for f in by_weight(result.findings) if f.status in ("upheld", "open"))
    return [f for f in standing if f.severity != "minor" and (f.id in covered) == stated]


def _checked(verdict: Verdict) -> list[str]:
    """On one line. A sentence that the memo itself quotes needs only its place."""
    memo = one_line(verdict.advice or "").casefold()
    marks = [
        f"✓ {place(item)}"
        if one_line(item.sentence or item.quote or "").casefold().rstrip(".") in memo
        else quote_line(item)
        for item in verdict.evidence
        if item.check == "quoted"
    ]
    return [" ".join(dict.fromkeys(marks))] if marks else []


def _not_found(result: ResultData, verdict: Verdict) -> list[str]:
    """False quotes and links that the memo leans on, itself or through a finding."""
    own = [item for item in verdict.unverified if item.check == "not_found"]
    taken = [finding.evidence[0] for finding in _serious(result, verdict, stated=True) if misquoted(finding)]
    lines = [evidence_line(item) for item in {item.quote: item for item in (*own, *taken)}.values()]
    flagged = flag_line([flag for flag in verdict.flags if flag != "quote_not_found"])
    return [*lines, flagged] if flagged else lines
