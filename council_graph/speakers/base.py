"""The one interface: a speaker is given a conversation, and gives a response or raises a fault."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from langchain_core.messages import AIMessage

from council_graph.debate.record import Source
from council_graph.prompting.conversation import Conversation

FaultKind = Literal[
    "passing",  # worth trying again
    "limited",  # the same, for longer
    "unreachable",  # fatal, unless it clears at once
    "turn",  # costs this turn
    "rejected",  # the request itself was refused: fatal, unless the model has taken others
    "fatal",  # would meet every later call too
]


@dataclass(frozen=True)
class CallInfo:
    """Which call this is. `id` is unique within a run, and safe as a file name."""

    id: str
    step: str
    member: str | None = None
    round: int | None = None

    @property
    def title(self) -> str:
        who = self.member or ("moderator" if self.round is None else "all members")
        return f"{who}, {self.step}" + ("" if self.round is None else f", round {self.round}")


@dataclass(frozen=True)
class Response:
    text: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    ending: Literal["finished", "cut", "refused"] = "finished"
    cache_write_tokens: int | None = None


@dataclass(frozen=True, kw_only=True)
class ToolRequest(Response):
    # As it came, since providers want their signatures and reasoning back.
    message: AIMessage


class Fault(Exception):
    """A call that gave no response."""

    # Whether a shorter prompt would have been taken.
    overflowed = False

    def __init__(self, reason: str, kind: FaultKind, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.kind = kind
        self.retry_after = retry_after


class Speaker(ABC):
    # Shown in reports and stored with the run, so never an address, a key or a command's arguments.
    label: str
    # What a resumed run must still be talking to. Only its hash is stored.
    identity: str
    # How to name this speaker again, when that takes no address, path or command.
    spec: str | None = None
    # Whether the council's base URL decides where its calls go.
    at_base_url = False
    # Whether retries, the turn's deadline and the cap on calls at once apply.
    timed = True
    # Whether debates on it are short unless the caller says otherwise.
    small = False
    # Whether the schema reaches it apart from the messages, which then need only list the fields.
    takes_schema = False
    # Whether pictures can reach it. A chat model may still refuse them.
    sees = True
    # Whether it can be offered tools; and whether it is an agent, which opens files by itself.
    calls_tools = False
    has_own_tools = False
    # What the user is told at its first call.
    caution: str | None = None

    def prepare(self) -> list[str]:
        """Do any slow, blocking set-up, once. Returns warnings for the report."""
        return []

    def blind_to(self, sources: Sequence[Source]) -> str | None:
        """The error, if there is a picture that cannot reach it."""
        return None if self.sees else cannot_see(self.label, sources)

    @abstractmethod
    async def speak(self, conversation: Conversation, call: CallInfo) -> Response: ...


def cannot_see(label: str, sources: Sequence[Source], said: str = "") -> str | None:
    names = ", ".join(source.name for source in sources if source.picture)
    fix = f"Choose a model that can, or leave out {names}."
    return f"{label} cannot see pictures{f' ({said})' if said else ''}. {fix}" if names else None
