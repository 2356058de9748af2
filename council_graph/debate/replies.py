"""What models are asked for. The argument comes before the stance, so that the stance can follow from it.

`bound` and `listed` mark fields for the schema builder. Bounds guide decoding and are never a reason
to throw a reply away; a choice is validated against the run's own options, turns and sources.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    WithJsonSchema,
    create_model,
)

from council_graph.debate.modes import ReplyKind
from council_graph.debate.result import Severity

# Evidence that cannot be looked up names its kind in place of a source.
UNSOURCED = ("calculation", "memory", "assumption")
# The source of whatever a tool returned, other than a file.
LOOKUP = "lookup"


def bound(most: int, short: int, least: int = 0) -> Any:
    """The most characters or items, usually and in a short debate. Zero is no bound."""
    return Field(json_schema_extra={"x-bound": [least, most, short]})


def listed(choices: str) -> Any:
    """Offered as an enum, but read leniently: a rule, not the parser, deals with a wrong value."""
    return Field(json_schema_extra={"x-choices": choices})


def one_of(choices: str) -> AfterValidator:
    def check(value: str, info: ValidationInfo) -> str:
        allowed: Sequence[str] = (info.context or {})[choices]
        for choice in allowed:
            # A choice that is spelled out ends in its id: "Stay on SQLite [B]".
            choice_id = choice.rpartition("[")[2].removesuffix("]")
            if value == choice or choice_id.casefold() == value.casefold().replace(" ", "_"):
                return choice_id
        raise ValueError(f"must be one of {', '.join(allowed)}")

    return AfterValidator(check)


def _out_of_ten(value: object) -> int:
    """Reads "8/10" and 7.5 as 8. On any other scale, such as 0.8 or "4/5", a guess could invert the meaning."""
    score = re.fullmatch(r"(\d\d?(?:\.\d+)?)(?:\s*(?:/|out of|of)\s*10)?", str(value).strip())
    if not score or not 1 <= float(score[1]) <= 10:
        raise ValueError("must be a whole number from 1 to 10")
    return int(float(score[1]) + 0.5)


_lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_as_list = BeforeValidator(lambda value: value if isinstance(value, list) else [value] if value else [])
_filled = Field(min_length=1)
_not_when_short = Field(json_schema_extra={"x-not-when-short": True})
_when_exploring = Field(json_schema_extra={"x-when-exploring": True})

Label = Annotated[str, _filled, bound(160, 60)]
Line = Annotated[str, _filled, bound(600, 260)]
Note = Annotated[str, bound(600, 260)]
# A long field has no bound at all, since llama.cpp refuses a grammar that repeats anything 2,000 times.
Passage = Annotated[str, bound(0, 260)]
Paragraphs = Annotated[str, _filled, bound(0, 480)]
# Always asked for as text, but a reply without it is still of use.
Prose = Annotated[str, BeforeValidator(lambda value: value or "")]
# Never null in the schema, since Claude allows few unions. Whatever comes is kept, so it never costs a repair.
Written = Annotated[str, BeforeValidator(lambda value: "" if value is None else str(value))]
Grade = Annotated[Severity, _lower]
Confidence = Annotated[int, Field(ge=1, le=10), BeforeValidator(_out_of_ten)]
Stance = Annotated[str, listed("stances"), one_of("stances")]
TurnId = Annotated[str, listed("turns"), one_of("turns")]
FindingId = Annotated[str, listed("findings"), one_of("findings")]
Unanswered = Annotated[list[Annotated[str, listed("questions"), one_of("questions")]], bound(3, 3)]


class Reply(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)


class Cited(Reply):
    claim: Note
    source: Annotated[str, listed("sources")] | None = None
    file: Annotated[Note | None, _when_exploring] = None
    quote: Note | None = None
    expression: Annotated[Written, _not_when_short] = ""
    value: Annotated[Written, WithJsonSchema({"type": "number"}), _not_when_short] = ""


Citations = Annotated[list[Cited], bound(3, 1, least=1)]


class Raised(Reply):
    text: Passage
    severity: Grade
    file: Annotated[Note | None, _when_exploring] = None
    # A small model fills these with whatever it read last.
    quote: Annotated[Note | None, _not_when_short] = None
    fix: Annotated[Passage | None, _not_when_short] = None


class TurnReply(Reply):
    """Every field that a turn can have. `TURN_FIELDS` says which of them each kind of step asks for."""

    steel_man: Note | None = None
    argument: Paragraphs
    evidence: Citations = []
    findings: Annotated[list[Raised], bound(0, 1)] = []
    assumptions: Annotated[list[Line], bound(4, 2, least=1)]
    proposal: Line
    crux_met: bool
    stance: Stance
    alternative: Note | None = None
    confidence: Confidence
    crux: Line
    changed_by: Annotated[str, listed("causes")] | None = None
    change_reason: Note | None = None


_ARGUED = ("argument", "evidence", "findings")
_POSITION = (*_ARGUED, "stance", "alternative", "confidence", "crux")
TURN_FIELDS: dict[ReplyKind, tuple[str, ...]] = {
    "premortem": _ARGUED,
    "idea": (*_ARGUED, "confidence"),
    "synthesis": (*_ARGUED, "proposal", "confidence"),
    "position": _POSITION,
    "assumptions": (*_POSITION, "assumptions"),
    "revisit": (*_POSITION, "crux_met"),
}


class Identity(Reply):
    name: Label
    background: Line


class Composed(Identity):
    expertise: Label
    approach: Line
    bias: Line


class Put(Reply):
    text: Line
    assumption: Line


class MapReply(Reply):
    domain: Label
    category: Annotated[str, listed("categories"), one_of("categories")]
    neutral_question: Line
    concerns: Annotated[list[Note], bound(4, 1)] = []
    ballot: Literal["proposal", "alternatives"]
    proposal: Line
    options: Annotated[list[Label], bound(5, 3, least=2)] = []
    cast: dict[str, Identity]
    personas: list[Composed]
    own_answer: Prose = ""
    # Only so that the model sees what it already knows before it asks. It is not kept.
    deciding_facts: Annotated[Written, bound(0, 260)] = ""
    questions: Annotated[list[Put], BeforeValidator(lambda value: value or []), bound(3, 3)] = []
    unanswered: Unanswered = []


class QueriesReply(Reply):
    queries: Annotated[list[Annotated[str, _filled, bound(300, 120)]], _filled, bound(5, 3, least=3)]


class Learned(Reply):
    text: Line
    source: Annotated[str, listed("pages"), one_of("pages")]


class BriefReply(Reply):
    findings: Annotated[list[Learned], bound(8, 3)]
    contested: Annotated[list[Line], bound(3, 1)] = []
    unknown: Annotated[list[Line], bound(3, 1)] = []


class Ruled(Reply):
    finding: FindingId
    reason: Note | None = None
    status: Annotated[Literal["upheld", "refuted", "merged", "open"], _lower]
    merged_into: FindingId | None = None
    regrade: Annotated[Grade | None, _not_when_short] = None


class Reasoned(Reply):
    text: Line
    turns: Annotated[list[TurnId], bound(3, 2, least=1)] = []


class VerdictReply(Reply):
    rulings: Annotated[list[Ruled], bound(0, 2)] = []
    # Only so that the model weighs the drafts before it writes. It is not kept.
    comparison: Written = ""
    advice: Prose = ""
    reasons: Annotated[list[Reasoned], bound(3, 2, least=1)]
    evidence: Citations = []
    insight: Line
    concerns: dict[str, Line]
    sections: dict[str, list[Line]]
    what_changed: Line
    stands: bool
    summary: Line
    outcome: Literal["decided", "need_fact"]
    recommendation: Stance | None
    adopts: Annotated[list[TurnId], bound(20, 2)] = []
    against_majority: Note | None = None
    confidence: Confidence
    would_overturn: Line
    next_steps: Annotated[list[Line], bound(3, 2, least=1)]
    review_on: Annotated[Written, _not_when_short] = ""
    rewordings: Annotated[list[Written], _as_list, _not_when_short] = []
    covered: Annotated[list[FindingId], bound(0, 2)] = []
    unanswered: Unanswered = []


class MinorityReply(Reply):
    text: Paragraphs


class FollowupReply(Reply):
    argument: Annotated[str, _filled, bound(0, 900)]
    evidence: Citations = []
    affects_verdict: bool = False


def file_quotes(reply: Reply) -> list[tuple[str, str]]:
    """Each quote that is said to be from a file, after that file's name."""
    items = [item for key in ("evidence", "findings") for item in getattr(reply, key, None) or []]
    return [(item.file, item.quote) for item in items if getattr(item, "file", None) and item.quote]


R = TypeVar("R", bound=Reply)


@lru_cache(maxsize=256)
def narrowed(reply: type[Reply], names: frozenset[str], **types: Any) -> type[Reply]:
    """`reply` with the named fields only, in their declared order; `types` replaces a field's type."""
    fields: dict[str, Any] = {
        name: (types[name], ...) if name in types else (info.annotation, info)
        for name, info in reply.model_fields.items()
        if name in names
    }
    return create_model(reply.__name__, __base__=Reply, **fields)


@lru_cache(maxsize=256)
def keyed(*entries: tuple[str, Any]) -> type[Reply]:
    """An object with exactly these keys, which strict schemas need in place of a free mapping."""
    fields: dict[str, Any] = {f"key_{n}": (kind, Field(alias=key)) for n, (key, kind) in enumerate(entries)}
    return create_model("Keyed", __base__=Reply, **fields)


@lru_cache(maxsize=256)
def several(item: Any, least: int, most: int, short: int) -> Any:
    return Annotated[list[item], Field(min_length=least), bound(most, short, least)]


@dataclass(frozen=True)
class Form(Generic[R]):
    """The reply wanted from one call: which fields of which model, and the values that its enums take."""

    reply: type[R]
    fields: frozenset[str] | None = None
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    types: Mapping[str, Any] = field(default_factory=dict)

    @property
    def model(self) -> type[Reply]:
        return narrowed(self.reply, self.fields, **self.types) if self.fields else self.reply

    def read(self, data: object) -> R:
        """Validate `data`. Fields that were not asked for are None."""
        valid = self.model.model_validate(data, context=self.choices)
        values = {name: _as_mapping(value) for name, value in valid}
        return self.reply.model_construct(**{**dict.fromkeys(self.reply.model_fields), **values})


def _as_mapping(value: Any) -> Any:
    if isinstance(value, Reply) and type(value).__name__ == "Keyed":
        return {info.alias: getattr(value, name) for name, info in type(value).model_fields.items()}
    return value
