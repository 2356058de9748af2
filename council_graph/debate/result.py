"""What a debate returns. `--json` prints it, and stored runs keep it."""

from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

OTHER = "OTHER"
NOTABLE_DROP = 3

Severity = Literal["critical", "major", "minor"]
Status = Literal["complete", "partial", "waiting", "failed"]
Went = Literal["well", "badly", "mixed"]
StopReason = Literal["consensus", "stable_disagreement", "max_rounds", "budget", "rounds_done"]


class Option(BaseModel):
    id: str
    label: str


class Seat(BaseModel):
    id: str
    name: str
    role: str
    background: str
    model: str
    emoji: str
    fictional: bool


class SourceRef(BaseModel):
    id: str
    name: str
    url: str | None = None


class Evidence(BaseModel):
    claim: str
    source: str | None
    quote: str | None
    # A sum, the value that its speaker gave, and what code made of it.
    expression: str | None = None
    value: float | None = None
    result: float | None = None
    check: Literal["quoted", "not_found", "computed", "miscalculated", "unverified"]
    # Where a checked quote stands: "plan.md:12", a link, or "the question".
    location: str | None = None
    # The explored file that holds the quote, or was said to.
    file: str | None = None
    # The source's sentence around a checked quote, if the quote is only a part of it.
    sentence: str | None = None


class Lookup(BaseModel):
    tool: str
    input: dict[str, Any]


class BriefFinding(BaseModel):
    text: str
    source: str
    date: str | None = None


class Brief(BaseModel):
    findings: list[BriefFinding]
    contested: list[str]
    unknown: list[str]
    queries: list[str] = []


class RaisedFinding(BaseModel):
    text: str
    severity: Severity
    evidence: list[Evidence] = []
    fix: str | None = None


class Turn(BaseModel):
    id: str
    member: str
    round: int
    step: str
    title: str
    status: Literal["ok", "no_response"]
    stance: str | None = None
    confidence: int | None = None
    crux: str | None = None
    argument: str = ""
    evidence: list[Evidence] = []
    flags: list[str] = []
    findings: list[RaisedFinding] = []
    steel_man: str | None = None
    alternative: str | None = None
    changed_by: str | None = None
    change_reason: str | None = None
    proposal: str | None = None
    assumptions: list[str] = []
    crux_met: bool | None = None
    challenger: bool = False
    lookups: list[Lookup] = []
    error: str | None = None


class Finding(BaseModel):
    id: str
    text: str
    severity: Severity
    raised_by: list[str]
    status: Literal["open", "upheld", "refuted", "merged"] = "open"
    turns: list[str] = []
    evidence: list[Evidence] = []
    reason: str | None = None
    merged_into: str | None = None
    fix: str | None = None


class Tally(BaseModel):
    blind: dict[str, int] = {}
    final: dict[str, int] = {}
    no_response: list[str] = []


class RoundMetrics(BaseModel):
    round: int
    agreement: float | None
    dispersion: float | None
    novelty: float | None
    mean_confidence: float | None


class Convergence(BaseModel):
    stop_reason: StopReason | None = None
    rounds: list[RoundMetrics] = []


class ConfidenceDrop(BaseModel):
    member: str
    round: int
    before: int
    after: int
    reason: str | None
    turn: str


class StanceChange(BaseModel):
    member: str
    round: int
    before: str
    after: str
    changed_by: str | None
    reason: str | None
    turn: str


class Reason(BaseModel):
    text: str
    turns: list[str]


class Concern(BaseModel):
    concern: str
    answer: str


class VerdictSection(BaseModel):
    id: str
    title: str
    points: list[str]
    ranked: bool = False
    below: bool = False


class Position(BaseModel):
    member: str
    stance: str
    confidence: int
    crux: str
    alternative: str | None = None


class MinorityReport(BaseModel):
    member: str
    text: str


class Verdict(BaseModel):
    outcome: Literal["decided", "need_fact", "no_side"]
    recommendation: str | None
    confidence: int
    summary: str
    # The memo, in Markdown, as the moderator wrote it. The other fields are its index.
    advice: str | None = None
    next_steps: list[str]
    # YYYY-MM-DD: when the asker should know whether it was right.
    review_on: str | None = None
    # The question in other words, by which recall finds it.
    rewordings: list[str] = []
    dissenters: list[Position]
    minority_reports: list[MinorityReport]
    title: str
    layout: Literal["verdict", "advisory", "roundtable"]
    reasons: list[Reason]
    insight: str
    would_overturn: str | None
    concerns: list[Concern]
    sections: list[VerdictSection]
    evidence: list[Evidence]
    unverified: list[Evidence]
    # The findings that the verdict's own sentences state.
    covered_findings: list[str] = []
    cruxes: list[Position]
    against_majority: bool
    against_majority_reason: str | None
    flags: list[str]
    # The moderator's, for its own first answer and for this.
    lookups: list[Lookup] = []


class Usage(BaseModel):
    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cost_usd: float | None = None


class Followup(BaseModel):
    member: str
    question: str
    answer: str
    evidence: list[Evidence]
    flags: list[str]
    usage: Usage
    lookups: list[Lookup] = []
    affects_verdict: bool = False


class Question(BaseModel):
    """Put to the asker before round 1, with what is assumed if there is no answer."""

    text: str
    assumption: str


class Asked(Question):
    answered: bool = False


class Note(BaseModel):
    """What the asker added to an unfinished run."""

    text: str
    created: str
    # Where the debate stood: "during round 1 (openings)".
    when: str
    # The ids of the sources that its text and its files became.
    sources: list[str] = []
    # The numbers of the waiting questions that it replied to.
    answers: list[int] = []
    # What was masked or left out.
    warnings: list[str] = []


class Revisit(BaseModel):
    """How this run relates to the earlier one that it re-examines."""

    of: str
    facts: str
    earlier_summary: str
    earlier_recommendation: str | None
    earlier_cruxes: list[Position] = []
    stands: bool | None = None
    what_changed: str | None = None


class Outcome(BaseModel):
    """What came of a verdict, as the asker tells it."""

    recorded: str
    went: Went
    followed: bool
    text: str


class HostRequest(BaseModel):
    id: str
    kind: Literal["model", "search", "user"]
    member: str | None
    step: str
    round: int | None
    prompt_file: str
    schema_file: str
    answer_file: str
    error: str | None
    # Only in a request of kind "user", which names no files.
    questions: list[Question] = Field(default=[], exclude_if=lambda questions: not questions)


class ResultData(BaseModel):
    """The fields of the public `Result`, which adds the ways to show them."""

    format_version: Literal[1] = 1
    run_id: str
    created: str
    question: str
    mode: str
    depth: str
    status: Status
    lightweight: bool
    seed: int
    topic: str | None
    domain: str | None
    proposal: str | None
    # Why these members sit, when the council chose them itself.
    routing: str | None
    moderator_model: str
    options: list[Option]
    members: list[Seat]
    sources: list[SourceRef]
    brief: Brief | None
    turns: list[Turn]
    findings: list[Finding]
    tally: Tally
    convergence: Convergence
    confidence_drops: list[ConfidenceDrop]
    stance_changes: list[StanceChange]
    verdict: Verdict | None
    warnings: list[str]
    usage: Usage
    error: str | None = None
    requests: list[HostRequest] = []
    questions: list[Asked] = []
    notes: list[Note] = []
    followups: list[Followup] = []
    revisit: Revisit | None = None
    revisited_by: list[str] = []
    outcomes: list[Outcome] = []
    recalled: list[str] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def undermined(self) -> bool:
        """A follow-up has made the verdict unsafe to act on without a revisit."""
        return any(asked.affects_verdict for asked in self.followups)
