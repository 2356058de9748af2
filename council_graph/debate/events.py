"""What the graph writes to LangGraph's "custom" stream while it runs. Every event is plain JSON."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict


class Convened(TypedDict):
    type: Literal["council.convened"]
    run_id: str
    mode: str
    depth: str
    question: str


class Searching(TypedDict):
    type: Literal["council.searching"]
    run_id: str
    queries: list[str]


class Seated(TypedDict):
    """`members` and `options` are as in the result."""

    type: Literal["council.seated"]
    run_id: str
    members: list[dict[str, Any]]
    options: list[dict[str, Any]]
    proposal: str | None


class StepStarted(TypedDict):
    """`round` is None for the moderator's steps, and for what follows the verdict."""

    type: Literal["council.step"]
    run_id: str
    step: str
    title: str
    round: int | None
    members: list[str]


class TurnTaken(TypedDict):
    """`turn` is as in the result, but for the "duplicate" flag, which needs the whole step."""

    type: Literal["council.turn"]
    run_id: str
    turn: dict[str, Any]


class LookedUp(TypedDict):
    """Sent as a look-up starts. `member` may be "moderator", or in a lightweight debate "all members"."""

    type: Literal["council.lookup"]
    run_id: str
    member: str
    tool: str
    input: dict[str, Any]


class Noted(TypedDict):
    """A retry, a repair or a warning. `saved` comes when writing to the store fails, or works again."""

    type: Literal["council.note"]
    run_id: str
    text: str
    saved: NotRequired[bool]


CouncilEvent = Convened | Searching | Seated | StepStarted | TurnTaken | LookedUp | Noted
