"""How past verdicts turned out: the counts, as a table and as a page with a chart."""

import math

from pydantic import BaseModel, computed_field

from council_graph.report.page import render_template
from council_graph.report.text import blocks, inline, table

BANDS = {"9-10": (9, 10), "7-8": (7, 8), "5-6": (5, 6), "1-4": (1, 4)}
FEWEST_FOR_A_SHARE = 10
_Z = 1.96


class Share(BaseModel):
    """From 0 to 1, with its 95% Wilson interval."""

    value: float
    low: float
    high: float


class Counts(BaseModel):
    well: int = 0
    mixed: int = 0
    badly: int = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def count(self) -> int:
        return self.well + self.mixed + self.badly

    @computed_field  # type: ignore[prop-decorator]
    @property
    def went_well(self) -> Share | None:
        """None for a handful, which would only mislead."""
        n = self.count
        if n < FEWEST_FOR_A_SHARE:
            return None
        middle = (self.well + _Z**2 / 2) / (n + _Z**2)
        margin = _Z * math.sqrt(self.well * (n - self.well) / n + _Z**2 / 4) / (n + _Z**2)
        return Share(value=self.well / n, low=abs(round(middle - margin, 3)), high=round(middle + margin, 3))


class Outcomes(BaseModel):
    all: Counts
    by_confidence: dict[str, Counts]

    def rows(self) -> list[tuple[str, Counts]]:
        bands = [(band, counts) for band, counts in self.by_confidence.items() if counts.count]
        return [*bands, ("All", self.all)] if len(bands) > 1 else bands


class MemberRecord(BaseModel):
    """Over the advice that was followed, by the member's own last confidence."""

    member: str
    backed: Outcomes
    dissented: Outcomes


class TrackRecord(BaseModel):
    """How verdicts, and each member's stances, turned out."""

    with_outcome: int
    due: int
    followed: Outcomes
    not_followed: Outcomes
    no_side: Counts
    members: list[MemberRecord]

    def to_markdown(self) -> str:
        parts = ["# The council's record", _overview(self)]
        for heading, note, outcomes in _verdicts(self):
            rows = [
                [band, *map(str, (c.count, c.well, c.mixed, c.badly)), _share(c)]
                for band, c in outcomes.rows()
            ]
            header = ["Confidence", "Verdicts", "Well", "Mixed", "Badly", "Went well"]
            parts += [f"## {heading}", note, table(header, rows)]
        if stances := _stances(self):
            rows = [
                [
                    inline(member),
                    stance,
                    *map(_three, (*held.by_confidence.values(), held.all)),
                    _share(held.all),
                ]
                for member, stance, held in stances
            ]
            parts += [
                "## Members",
                _MEMBERS,
                table(["Member", "Stance", *BANDS, "All", "Advice went well"], rows),
            ]
        return blocks(*parts, _CAUTION if self.with_outcome else None) + "\n"

    def to_html(self) -> str:
        """One page that needs no script and no network."""
        told = {"overview": _overview(self), "on_members": _MEMBERS, "caution": _CAUTION}
        shown = {"verdicts": _verdicts(self), "stances": _stances(self), "bands": BANDS}
        return render_template("record.html", record=self, share=_share, three=_three, **told, **shown)

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


_MEMBERS = (
    "How the advice that you followed turned out (well / mixed / badly), by the member's own confidence. "
    "A dissent from advice that went badly was a fair warning, but nobody tried the dissenter's own course."
)
_CAUTION = (
    f"A share is given only from {FEWEST_FOR_A_SHARE} outcomes up, with its 95% interval. "
    "The outcomes are your own reports, and sound advice can still turn out badly."
)


def _overview(record: TrackRecord) -> str:
    n, sideless = record.with_outcome, record.no_side
    sentences = [
        f"{n} verdict{' has' if n == 1 else 's have'} an outcome."
        if n
        else "No verdict has an outcome yet. `council outcome` records one.",
        "That is too few to judge the council by." if 0 < n < FEWEST_FOR_A_SHARE else "",
        f"In {sideless.count} the council took no side ({sideless.well} went well, {sideless.mixed} mixed, "
        f"{sideless.badly} badly)."
        if sideless.count
        else "",
        f"{record.due} {'is' if record.due == 1 else 'are'} due: see `council list --due`."
        if record.due
        else "",
    ]
    return " ".join(filter(None, sentences))


def _verdicts(record: TrackRecord) -> list[tuple[str, str, Outcomes]]:
    apart = "These say how your own course went, so they count neither for the council nor against it."
    both = [
        ("Advice followed", "By the confidence that the verdict stated, out of 10.", record.followed),
        ("Advice not followed", apart, record.not_followed),
    ]
    return [section for section in both if section[2].all.count]


def _stances(record: TrackRecord) -> list[tuple[str, str, Outcomes]]:
    return [
        (member.member, stance, held)
        for member in record.members
        for stance, held in (("backed", member.backed), ("dissented", member.dissented))
        if held.all.count
    ]


def _three(counts: Counts) -> str:
    return f"{counts.well}/{counts.mixed}/{counts.badly}" if counts.count else "–"


def _share(counts: Counts) -> str:
    share = counts.went_well
    return f"{share.value:.0%} ({share.low * 100:.0f}–{share.high:.0%})" if share else "too few"
