"""How a result's ids read in a report. Everything returned is escaped Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

from council_graph.debate.result import OTHER, Evidence, Option, Result, Seat, Turn
from council_graph.report.text import inline, link

FLAGS = {
    "no_evidence": "gave nothing checkable",
    "no_steel_man": "gave no steel man",
    "unexplained_change": "changed stance without naming a cause",
    "unexplained_drop": "gave no reason for its drop in confidence",
    "duplicate": "nearly repeats another member",
    "quote_not_found": "a quote is in no source",
    "unknown_link": "a link is in no source",
}
_UNSOURCED = {"calculation": "calculation", "memory": "from memory", "assumption": "assumption"}


@dataclass(frozen=True)
class Phrases:
    members: Sequence[Seat]
    options: Sequence[Option]
    turns: Sequence[Turn] = ()

    @classmethod
    def of(cls, result: Result) -> "Phrases":
        return cls(result.members, result.options, result.turns)

    def seat(self, member_id: str) -> Seat | None:
        return next((seat for seat in self.members if seat.id == member_id), None)

    def who(self, member_id: str) -> str:
        """Briefly: a role says more to the reader than an invented name."""
        seat = self.seat(member_id)
        if seat is None:
            return inline(member_id.capitalize())
        return inline(seat.role.removeprefix("The ") if seat.role.startswith("The ") else seat.name)

    def in_full(self, member_id: str) -> str:
        seat = self.seat(member_id)
        if seat is None:
            return inline(member_id.capitalize())
        return inline(f"{seat.emoji} {seat.name}" + ("" if seat.name == seat.role else f" ({seat.role})"))

    def stance(self, stance: str, alternative: str | None = None) -> str:
        if stance == OTHER:
            return f"OTHER ({inline(alternative or 'none of the options')})"
        label = next((option.label for option in self.options if option.id == stance), None)
        # APPROVE, MODIFY and REJECT say what they mean; a letter does not.
        return f"{inline(stance)} ({inline(label)})" if label and len(stance) == 1 else inline(stance)

    def turn(self, turn_id: str) -> str:
        turn = next((turn for turn in self.turns if turn.id == turn_id), None)
        return f"{self.who(turn.member)} {inline(turn_id)}" if turn else inline(turn_id)


def votes(counts: dict[str, int]) -> str:
    return ", ".join(f"{inline(stance)} {count}" for stance, count in counts.items()) or "none"


def place(item: Evidence) -> str:
    location = item.location or ""
    return link(location, location)


def evidence_line(item: Evidence) -> str:
    claim = inline(item.claim)
    if item.check == "quoted":
        return f"✓ “{inline(item.quote or '')}” ({place(item)}). {claim}".rstrip()
    if item.check == "not_found":
        return f"✗ Quote not found in any source: “{inline(item.quote or '')}”. {claim}".rstrip()
    kind = _UNSOURCED.get(item.source or "")
    return f"? {claim or inline(item.quote or '')} ({f'{kind}, ' if kind else ''}unverified)"


def flag_line(flags: Sequence[str]) -> str | None:
    return f"⚑ Flagged: {'; '.join(FLAGS.get(flag) or inline(flag) for flag in flags)}." if flags else None
