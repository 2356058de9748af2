"""The format of a mode file. Every value names an entry in a closed table; there is no logic in the data."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from council_graph.debate.request import MAX_MEMBERS, MAX_ROUNDS

ReplyKind = Literal["position", "idea", "premortem", "synthesis", "assumptions", "revisit"]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Depth(_Table):
    research: bool = False
    agents: int | None = Field(default=None, ge=1, le=MAX_MEMBERS)
    max_rounds: int = Field(default=1, ge=1, le=MAX_ROUNDS)


class Panel(_Table):
    rule: Literal["roster", "routed", "composed"] = "roster"
    roster: list[str] = []
    default: list[str] = []
    # Topic category to members. The first is the default.
    routes: dict[str, list[str]] = {}
    # Routes that are open only when the question holds their phrase.
    on_request: dict[str, str] = {}
    cast: bool = False
    size: int | None = None
    quorum: Literal["half", "all"] = "half"
    challengers: list[str] = ["skeptic", "devil", "questioner"]


class Step(_Table):
    id: str
    title: str
    round: int = Field(ge=0)
    instruction: str
    # "all", "others" (those yet to speak in this round) or one member's id.
    speakers: str = "all"
    # "findings" is the latest turns, and the findings of those before.
    sees: Literal["nothing", "latest", "findings", "everything"] = "latest"
    reply: ReplyKind = "position"
    # A complete turn answers the whole question, as if its member were the only adviser.
    complete: bool = False
    words: int | None = None
    steel_man: str | None = None
    repeats: bool = False
    depths: list[str] = []

    @property
    def solo(self) -> bool:
        return self.speakers not in ("all", "others")

    @property
    def takes_stance(self) -> bool:
        return self.reply in ("position", "assumptions", "revisit")


class Section(_Table):
    id: str = Field(pattern=r"^[a-z][a-z_]*$")
    title: str
    ask: str
    most: int = Field(default=3, ge=1, le=10)
    ranked: bool = False
    # Long sections follow the verdict, so that the verdict itself fits a screen.
    below: bool = False


class Memo(_Table):
    shape: str
    words: int = Field(default=800, ge=200, le=2000)

    @property
    def draft_words(self) -> int:
        """Fewer, or the moderator would squeeze the best draft to fit in what the others found."""
        return self.words - 100


class VerdictPolicy(_Table):
    title: str = "Verdict"
    instruction: str
    takes_side: bool = True
    layout: Literal["verdict", "advisory", "roundtable"] = "verdict"
    sections: list[Section] = []
    # Without one, the verdict is its short fields alone.
    memo: Memo | None = None


class Mode(_Table):
    id: str
    summary: str
    ballot: Literal["options", "proposal", "either", "synthesis"] = "options"
    # The first is the default.
    depths: dict[str, Depth] = Field(min_length=1)
    panel: Panel
    steps: list[Step] = Field(min_length=1)
    verdict: VerdictPolicy

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        opening = self.steps[0]
        if opening.sees != "nothing" or opening.speakers != "all" or opening.depths or opening.repeats:
            raise ValueError(
                'steps: the first must be blind (sees = "nothing"), for all, once, at every depth'
            )
        if len({step.id for step in self.steps}) < len(self.steps):
            raise ValueError("steps: ids must differ")
        if self.panel.rule == "routed" and not self.panel.routes:
            raise ValueError("panel.routes: a routed panel needs routes")
        return self

    def at(self, depth: str) -> Self:
        steps = [step for step in self.steps if not step.depths or depth in step.depths]
        return self.model_copy(update={"steps": steps})

    def in_one_round(self) -> Self | None:
        """Only the first step that takes stances. None unless everyone takes that step blind."""
        step = next((step for step in self.steps if step.takes_stance), None)
        if step is None or step.sees != "nothing" or step.speakers != "all":
            return None
        only = step.model_copy(update={"round": 1, "repeats": False, "depths": []})
        return self.model_copy(update={"steps": [only]})

    def step(self, step_id: str) -> Step:
        return next(step for step in self.steps if step.id == step_id)
