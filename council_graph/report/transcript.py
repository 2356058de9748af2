"""The panel and its turns, as the report and the live terminal both show them."""

from itertools import groupby

from council_graph.debate.result import NOTABLE_DROP, RaisedFinding, ResultData, Turn
from council_graph.report.phrases import (
    Phrases,
    evidence_line,
    fix_of,
    flag_line,
    lookups_line,
    misquoted,
    place,
)
from council_graph.report.prose import inert
from council_graph.report.text import blocks, bullets, inline


def panel(say: Phrases, proposal: str | None, moderator_model: str | None = None) -> str:
    if not say.members:
        return ""
    mixed = len({moderator_model, *(seat.model for seat in say.members)} - {None}) > 1
    seats = [
        f"**{say.in_full(seat.id)}**"
        + (f" — {inline(seat.background)}" if seat.background else "")
        + (f" On {inline(seat.model)}." if mixed else "")
        for seat in say.members
    ]
    return blocks(
        bullets(seats),
        f"The moderator is on {inline(moderator_model)}." if mixed and moderator_model else None,
        "Names and backgrounds are fictional." if any(seat.fictional for seat in say.members) else None,
        proposal and f"**Proposal:** {inline(proposal)}",
        "**Options**",
        bullets([f"**{inline(option.id)}:** {inline(option.label)}" for option in say.options]),
    )


def transcript(result: ResultData, most_paragraphs: int | None = None) -> str:
    say = Phrases.of(result)
    return blocks(
        *(
            blocks(f"## {inline(title)}", *(_turn_text(turn, say, most_paragraphs) for turn in turns))
            for title, turns in steps(result)
        )
    )


def steps(result: ResultData) -> list[tuple[str, list[Turn]]]:
    grouped = groupby(result.turns, key=lambda turn: step_title(turn.title, turn.round))
    return [(title, list(turns)) for title, turns in grouped]


def step_title(title: str, round_number: int | None) -> str:
    return f"Round {round_number}: {title}" if round_number else title


def _turn_text(turn: Turn, say: Phrases, most_paragraphs: int | None) -> str:
    when = f"Round {turn.round}" if turn.round else inline(turn.title)
    return blocks(
        f"### {say.in_full(turn.member)} — {when} · {inline(turn.id)}", turn_body(turn, say, most_paragraphs)
    )


def turn_body(turn: Turn, say: Phrases, most_paragraphs: int | None = None) -> str:
    if turn.status != "ok":
        return f"No response: {inline(turn.error or '')}"
    cause = f" by {say.turn(turn.changed_by)}" if turn.changed_by else ""
    stance = f"**Stance:** {say.stance(turn.stance, turn.alternative)}" if turn.stance else None
    return blocks(
        turn.steel_man and f"[Steel Man: “{inline(turn.steel_man)}”]",
        " · ".join(filter(None, [_confidence(turn, say), stance])),
        "*Told to make the best case against the unanimous openings.*" if turn.challenger else None,
        inert(turn.argument, most_paragraphs),
        turn.proposal and f"**Proposes:** {inline(turn.proposal)}",
        bullets(
            [
                *map(evidence_line, turn.evidence),
                *map(_raised, turn.findings),
                *(f"Assumes: {inline(text)}" for text in turn.assumptions),
            ]
        ),
        turn.change_reason and f"**Moved{cause}:** {inline(turn.change_reason)}",
        None if turn.crux_met is None else f"**Earlier crux met:** {'yes' if turn.crux_met else 'no'}",
        turn.crux and f"**Crux:** {inline(turn.crux)}",
        lookups_line(turn.lookups),
        flag_line(turn.flags),
    )


def _raised(finding: RaisedFinding) -> str:
    mark = ", ✗ quote not found" if misquoted(finding) else ""
    mark += "".join(f", ✓ {place(item)}" for item in finding.evidence if item.file and item.check == "quoted")
    return f"Raises ({finding.severity}{mark}): {inline(finding.text)}{fix_of(finding)}"


def _confidence(turn: Turn, say: Phrases) -> str | None:
    if turn.confidence is None:
        return None
    own = [other for other in say.turns if other.member == turn.member and other.confidence]
    position = next((n for n, other in enumerate(own) if other.id == turn.id), len(own))
    before = own[position - 1].confidence if position else None
    if before and before - turn.confidence >= NOTABLE_DROP:
        return f"[Confidence dropped: {before} → {turn.confidence}]"
    return f"[Confidence: {turn.confidence}/10]"
