"""How a result's ids read in a report. Everything returned is escaped Markdown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from council_graph.debate.result import (
    OTHER,
    Evidence,
    Finding,
    Lookup,
    Option,
    RaisedFinding,
    ResultData,
    Seat,
    SourceRef,
    Turn,
)
from council_graph.debate.sums import working
from council_graph.report.text import inline, link, one_line

FLAGS = {
    "no_evidence": "gave nothing checkable",
    "no_steel_man": "gave no steel man",
    "unexplained_change": "changed stance without naming a cause",
    "unexplained_drop": "gave no reason for its drop in confidence",
    "duplicate": "nearly repeats another member",
    "quote_not_found": "a quote is in no source",
    "unknown_link": "a link is in no source",
}
MARKS = {"quoted": "✓", "not_found": "✗", "computed": "✓", "miscalculated": "✗", "unverified": "?"}
_LONGEST_LOOKUP = 200
_UNSOURCED = {
    "lookup": "looked up",
    "calculation": "calculation",
    "memory": "from memory",
    "assumption": "assumption",
}


@dataclass(frozen=True)
class Phrases:
    members: Sequence[Seat]
    options: Sequence[Option]
    turns: Sequence[Turn] = ()
    sources: Sequence[SourceRef] = ()
    # On a page, a cited turn links to its place in the transcript.
    linked: bool = False

    @classmethod
    def of(cls, result: ResultData, *, linked: bool = False) -> "Phrases":
        return cls(result.members, result.options, result.turns, result.sources, linked)

    def seat(self, member_id: str) -> Seat | None:
        return next((seat for seat in self.members if seat.id == member_id), None)

    def who(self, member_id: str) -> str:
        """Briefly: a role says more to the reader than an invented name."""
        seat = self.seat(member_id)
        if seat is None:
            return inline(member_id.capitalize())
        alone_in_role = sum(other.role == seat.role for other in self.members) == 1
        return inline((seat.role if seat.fictional and alone_in_role else seat.name).removeprefix("The "))

    def in_full(self, member_id: str) -> str:
        return inline(self.plain_name(member_id))

    def plain_name(self, member_id: str) -> str:
        """In full, and not escaped."""
        seat = self.seat(member_id)
        if seat is None:
            return f"the {member_id}"
        return f"{seat.emoji} {seat.name}" + ("" if seat.name == seat.role else f" ({seat.role})")

    def stance(self, stance: str, alternative: str | None = None) -> str:
        if stance == OTHER:
            return f"OTHER ({inline(alternative or 'a course outside the options')})"
        label = next((option.label for option in self.options if option.id == stance), None)
        # APPROVE, MODIFY and REJECT say what they mean; a letter does not.
        return f"{inline(stance)} ({inline(label)})" if label and len(stance) == 1 else inline(stance)

    def turn(self, turn_id: str) -> str:
        """A turn, or a source: either can move a member."""
        return self.cited([turn_id])

    def cited(self, ids: Sequence[str]) -> str:
        """Each speaker is named once: "Skeptic T3, T8; Realist T4"."""
        speakers = {turn.id: self.who(turn.member) for turn in self.turns}
        sources = {source.id: source.name for source in self.sources}
        by_name: dict[str, list[str]] = {}
        for cited in ids:
            if cited in speakers:
                shown = f"[{inline(cited)}](#{anchor(cited)})" if self.linked else inline(cited)
                by_name.setdefault(speakers[cited], []).append(shown)
            else:
                by_name.setdefault(inline(sources.get(cited, cited)), [])
        return "; ".join(f"{name} {', '.join(turns)}".rstrip() for name, turns in by_name.items())


def anchor(turn_id: str) -> str:
    return f"turn-{quote(turn_id, safe='')}"


def votes(counts: dict[str, int]) -> str:
    return ", ".join(f"{inline(stance)} {count}" for stance, count in counts.items()) or "none"


def place(item: Evidence) -> str:
    location = item.location or ""
    return link(location, location)


def evidence_line(item: Evidence) -> str:
    return f"{MARKS[item.check]} {evidence_text(item)}"


def quote_line(item: Evidence) -> str:
    return evidence_line(item.model_copy(update={"claim": "", "expression": None}))


def evidence_text(item: Evidence) -> str:
    """A checked quote is shown as its whole sentence, so that a cut cannot turn its meaning."""
    claim, quoted = inline(item.claim), inline(item.sentence or item.quote or "")
    if item.check == "miscalculated":
        return f"Wrong sum: {inline(working(item))}. {claim}".rstrip()
    if item.expression:
        claim = f"{claim} ({inline(working(item))})".lstrip()
    if item.check == "computed":
        return claim
    if item.check == "quoted":
        return f"“{quoted}” ({place(item)}). {claim}".rstrip()
    if item.check == "not_found":
        return f"Quote not found in any source: “{quoted}”. {claim}".rstrip()
    kind = _UNSOURCED.get(item.source or "")
    return f"{claim or quoted} ({f'{kind}, ' if kind else ''}unverified)"


def misquoted(finding: Finding | RaisedFinding) -> bool:
    checks = {item.check for item in finding.evidence}
    return "not_found" in checks and "quoted" not in checks


def fix_of(finding: Finding | RaisedFinding) -> str:
    return f" Fix: {inline(finding.fix)}" if finding.fix else ""


def lookup_text(tool: str, given: Mapping[str, object]) -> str:
    """Not yet escaped."""
    path = given.get("path") or "."
    own = {
        "list_files": f"listed {path}",
        "search_files": f"searched {'' if path == '.' else f'{path} '}for “{given.get('pattern')}”",
        "read_file": f"read {path}"
        + (f" from line {given['start']}" if given.get("start") not in (None, 1) else ""),
        "calculate": f"worked out {given.get('expression')}",
        "query_table": f"queried “{given.get('sql')}”",
        "search_web": f"searched the web for “{given.get('query')}”",
    }
    return one_line(own.get(tool) or f"called {tool}({', '.join(map(str, given.values()))})", _LONGEST_LOOKUP)


def lookups_line(lookups: Sequence[Lookup], label: str = "Looked up") -> str | None:
    texts = dict.fromkeys(inline(lookup_text(lookup.tool, lookup.input)) for lookup in lookups)
    return f"**{label}:** {'; '.join(texts)}." if texts else None


def flag_line(flags: Sequence[str]) -> str | None:
    return f"⚑ Flagged: {'; '.join(FLAGS.get(flag) or inline(flag) for flag in flags)}." if flags else None
