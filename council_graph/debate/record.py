"""Everything known about a debate so far. The graph's private state is the JSON form of `Debate`."""

from typing import Literal

from pydantic import BaseModel, Field

from council_graph.debate.members import Member
from council_graph.debate.modes import Memo, Mode, Step
from council_graph.debate.pictures import Picture
from council_graph.debate.result import (
    OTHER,
    Asked,
    Brief,
    Followup,
    Lookup,
    MinorityReport,
    Note,
    Option,
    Revisit,
    Severity,
    Turn,
    Verdict,
)

QUESTION = "question"


class Source(BaseModel):
    id: str
    name: str
    text: str
    url: str | None = None
    date: str | None = None
    # If so, its text is empty.
    picture: Picture | None = None


class Excerpt(Source):
    """A file that was quoted, or part of one, as it was then; or a page that a member found."""

    first_line: int = 1


class Earlier(BaseModel):
    """The debate that a revisit starts from."""

    link: Revisit
    would_overturn: str | None
    final_turns: list[Turn]
    advice: str | None = None


class Plan(BaseModel):
    """The settings that shape a debate, fixed once it is admitted, so that a resumed run stays the same debate."""

    run_id: str
    created: str
    question: str
    mode: Mode
    depth: str
    # The members who sit when `named`, else those whom routing may choose.
    members: list[Member]
    named: bool
    agents: int | None
    options: list[str]
    research: bool
    lightweight: bool
    short: bool
    max_rounds: int
    fixed_rounds: bool
    convergence: float
    seed: int
    # Labels only, by member id, "moderator" and "" for everyone else.
    models: dict[str, str]
    earlier: Earlier | None = None
    # The past runs that are among the sources.
    recalled: list[str] = []
    ask: bool = False

    @property
    def memo(self) -> Memo | None:
        """A small model fills in short fields far better than it writes freely."""
        return None if self.short else self.mode.verdict.memo

    @property
    def openings_are_drafts(self) -> bool:
        """Of the memo. Not if it takes no side, rules on a later synthesis, or one call would write them all."""
        mode = self.mode
        rival_answers = mode.verdict.takes_side and mode.ballot != "synthesis" and not self.lightweight
        return bool(self.memo) and rival_answers and any(step.complete for step in mode.steps)

    def model_of(self, member_id: str) -> str:
        return self.models.get(member_id, self.models[""])


class Agenda(BaseModel):
    domain: str
    topic: str
    concerns: list[str]
    options: list[Option]
    proposal: str | None
    category: str | None
    cast: list[Member]
    # The moderator's answer before it has heard anyone. No member sees it.
    own_answer: str | None = None
    lookups: list[Lookup] = []


class HeldStep(BaseModel):
    """A mode's step, held in one round: who speaks, and under which turn ids."""

    step: str
    round: int
    turn_ids: dict[str, str]
    challenger: str | None = None


class Call(BaseModel):
    """The provider's counts, where it gave them, beside our own. Cached tokens are part of the input."""

    model: str
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    estimated_input: int
    estimated_output: int


class Notice(BaseModel):
    text: str
    # A gap is something the verdict had to do without, and makes the run partial.
    gap: bool = False


class Ruling(BaseModel):
    finding: str
    status: Literal["upheld", "refuted", "merged"]
    reason: str | None
    merged_into: str | None
    regrade: Severity | None = None


class Judgement(BaseModel):
    verdict: Verdict
    rulings: list[Ruling]
    stands: bool | None
    what_changed: str | None


class Search(BaseModel):
    query: str
    pages: list[Source]
    error: str | None = None


class Inquiry(BaseModel):
    """A follow-up that awaits its answer."""

    id: str
    member: str
    question: str
    # What the asker has said since the verdict: its outcomes, or a chat's earlier messages and files.
    since: str = ""
    # What was masked or left out of the question.
    notes: list[str] = []


class Debate(BaseModel):
    plan: Plan
    sources: list[Source] = []
    queries: list[str] = []
    searches: list[Search] = []
    web_sources: list[Source] = []
    # Oldest first. Quotes are checked against them, but they are in no prompt.
    excerpts: list[Excerpt] = []
    brief: Brief | None = None
    agenda: Agenda | None = None
    questions: list[Asked] = []
    notes: list[Note] = []
    seats: list[Member] = []
    # Checkpoints know it by the alias.
    steps_held: list[HeldStep] = Field(default=[], alias="sittings")
    turns: list[Turn] = []
    stop: Literal["settled", "capped", "budget"] | None = None
    judgement: Judgement | None = None
    minority_reports: list[MinorityReport] = []
    calls: list[Call] = []
    notices: list[Notice] = []
    inquiry: Inquiry | None = None
    followups: list[Followup] = []
    # How often the run failed and was resumed; it keeps the host's request ids fresh.
    restarts: int = 0

    @property
    def current_step(self) -> HeldStep:
        return self.steps_held[-1]

    @property
    def has_answers(self) -> bool:
        return any(note.answers for note in self.notes)

    @property
    def open_questions(self) -> dict[str, Asked]:
        return {f"Q{n}": asked for n, asked in enumerate(self.questions, 1) if not asked.answered}

    @property
    def documents(self) -> list[Source]:
        return [*self.sources, *self.web_sources]

    @property
    def quotable(self) -> list[Source]:
        return [*self.documents, Source(id=QUESTION, name="the question", text=self.plan.question)]

    @property
    def checkable(self) -> list[Source]:
        """Of two versions of a file, the later is tried first."""
        return [*self.quotable, *reversed(self.excerpts)]

    @property
    def stances(self) -> list[str]:
        """As a model must write them."""
        options = self.agenda.options if self.agenda else []
        if self.plan.short:
            # A small model argues for an option, and then picks the wrong letter or restates it as OTHER.
            return [
                f"{option.label} [{option.id}]" if len(option.id) == 1 else option.id for option in options
            ]
        return [*(option.id for option in options), OTHER]

    @property
    def proposal(self) -> str | None:
        synthesis = next((turn.proposal for turn in reversed(self.turns) if turn.proposal), None)
        return synthesis or (self.agenda.proposal if self.agenda else None)

    def on_models(self, labels: dict[str, str]) -> "Debate":
        return self.model_copy(update={"plan": self.plan.model_copy(update={"models": labels})})

    def with_excerpts(self, more: list[Excerpt]) -> "Debate":
        return self.model_copy(update={"excerpts": [*self.excerpts, *more]})

    def seat(self, member_id: str) -> Member:
        return next(seat for seat in self.seats if seat.id == member_id)

    def step_of(self, held: HeldStep | Turn) -> Step:
        return self.plan.mode.step(held.step)

    def turns_in(self, held: HeldStep) -> list[Turn]:
        """In seat order, whatever order they arrived in."""
        by_id = {turn.id: turn for turn in self.turns}
        return [by_id[turn_id] for turn_id in held.turn_ids.values() if turn_id in by_id]

    def transcript(self) -> list[Turn]:
        return [turn for held in self.steps_held for turn in self.turns_in(held)]

    def spoken(self) -> list[Turn]:
        return [turn for turn in self.transcript() if turn.status == "ok"]

    def history(self, member_id: str) -> list[Turn]:
        """A member's own turns, starting from its last position in the debate being revisited."""
        before = self.plan.earlier.final_turns if self.plan.earlier else []
        return [turn for turn in (*before, *self.spoken()) if turn.member == member_id]
