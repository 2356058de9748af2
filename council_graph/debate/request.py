"""What a caller may ask for: one definition for the command, Python and the graph's input."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from council_graph.debate.pictures import Picture
from council_graph.errors import CouncilInputError, describe

MAX_MEMBERS = 20
MAX_ROUNDS = 10
MAX_OPTIONS = 10

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
Trait = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)]


class Persona(BaseModel):
    """A member described by the caller. Keys other than these are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Name
    background: Trait = ""
    expertise: Trait = ""
    approach: Trait = ""
    bias: Trait = ""

    @model_validator(mode="before")
    @classmethod
    def _fold_keys(cls, value: Any) -> Any:
        """Or "Background" would be dropped as an extra key."""
        return {str(k).strip().lower(): v for k, v in value.items()} if isinstance(value, dict) else value

    @field_validator("background", "expertise", "approach", "bias", mode="before")
    @classmethod
    def _join_lists(cls, value: Any) -> Any:
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return ", ".join(value)
        return "" if value is None else value


class SourceText(BaseModel):
    """A document that every member reads, and against which quotes are checked."""

    model_config = ConfigDict(extra="forbid")

    name: Name
    text: str
    # Only files give one, so Studio's form and the tool's schema leave it out.
    picture: SkipJsonSchema[Picture | None] = Field(default=None, exclude_if=lambda picture: picture is None)


class Request(BaseModel):
    """How to hold the debate. Whatever is left out takes the mode's default."""

    model_config = ConfigDict(extra="forbid", title="Council")

    mode: str | None = Field(
        default=None,
        description="deliberate (the default), brainstorm, review, vote, roundtable, duel or examine",
    )
    depth: str | None = Field(default=None, description="quick or deep; examine also has standard")
    members: list[str] | None = Field(default=None, description="The ids of the members who sit, or ['all']")
    personas: list[Persona] | None = Field(default=None, description="Members of your own")
    agents: int | None = Field(default=None, ge=1, le=MAX_MEMBERS, description="How many members sit")
    options: list[Name] | None = Field(
        default=None, max_length=MAX_OPTIONS, description="What to choose among"
    )
    sources: list[SourceText] | None = Field(default=None, description="Documents that every member reads")
    research: bool | None = Field(default=None, description="Search the web before the first round")
    lightweight: bool | None = Field(default=None, description="One call plays every member of a step")
    short: bool | None = Field(default=None, description="Short prompts and turns, for small models")
    one_round: bool | None = Field(default=None, description="Blind opinions, and then the verdict")
    ask: bool | None = Field(default=None, description="May put up to three questions to you first")
    max_rounds: int | None = Field(default=None, ge=1, le=MAX_ROUNDS, description="Cap on the repeating step")
    convergence: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The largest move in confidence/10 that counts as settled (0.10)",
    )
    seed: int | None = Field(
        default=None, gt=-(2**63), lt=2**63, description="Fixes the order peers are read in"
    )
    action: Literal["debate", "followup", "revisit"] = Field(
        default="debate", description="followup and revisit act on the thread's last debate"
    )
    member: str | None = Field(default=None, description="Who answers a follow-up; the moderator by default")

    @field_validator("members", mode="before")
    @classmethod
    def _split_commas(cls, value: Any) -> Any:
        return [name for name in value.split(",") if name.strip()] if isinstance(value, str) else value


def read_request(given: object) -> Request:
    try:
        return Request.model_validate(given or {})
    except ValidationError as error:
        raise CouncilInputError(f"Bad council setting: {describe(error)}.") from None
