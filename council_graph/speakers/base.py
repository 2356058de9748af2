"""The one interface: this prompt, this schema, a reply."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, Protocol

from council_graph.prompting.prompt import Prompt


@dataclass(frozen=True)
class Cue:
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
class Speech:
    text: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    ending: Literal["finished", "cut", "refused"] = "finished"
    cache_write_tokens: int | None = None


class Fault(Exception):
    """A call that gave no reply.

    A "passing" fault is worth retrying, and a "limited" one for longer. One of the "turn" costs that turn,
    and a "fatal" one would meet every later call too. "unreachable" is fatal unless it clears at once.
    """

    def __init__(
        self,
        reason: str,
        kind: Literal["passing", "limited", "unreachable", "turn", "fatal"],
        retry_after: float | None = None,
    ) -> None:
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
    # Whether the turn's deadline and the cap on calls at once apply.
    timed = True
    # Whether debates on it are short unless the caller says otherwise.
    small = False
    # Whether the schema reaches it apart from the prompt, which then need not spell it out.
    takes_schema = False

    def prepare(self) -> list[str]:
        """Do any slow, blocking set-up, once. Returns warnings for the report."""
        return []

    @abstractmethod
    async def speak(self, prompt: Prompt, cue: Cue) -> Speech: ...


class Drafts(Protocol):
    """Holds a reply that was sent back for repair, so that a run killed meanwhile need not pay for it again."""

    def find(self, speaker: Speaker, prompt: Prompt, cue: Cue) -> Speech | None: ...

    def keep(self, speaker: Speaker, prompt: Prompt, cue: Cue, speech: Speech) -> None: ...
