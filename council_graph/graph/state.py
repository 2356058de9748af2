"""The graph's input, private state and output. All of it is plain JSON, whoever owns the serializer."""

from collections.abc import Mapping, Sequence
from operator import add
from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langgraph.channels import EphemeralValue, UntrackedValue
from langgraph.graph import add_messages
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Overwrite, Send
from pydantic import Field
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict

from council_graph.debate.record import Debate
from council_graph.debate.request import Request

# The name on the council's own messages.
AUTHOR = "council"

Json = dict[str, Any]
# What every node returns: its changes and its way on, which LangGraph then stores as one write.
Next = Command[str]


class Input(TypedDict, total=False):
    messages: Annotated[list[AnyMessage], add_messages]
    # Gone after intake, so that nothing of one debate is left for the next on the thread.
    question: Annotated[
        str | None,
        Field(description="What to decide. Left out, it is the last human message"),
        EphemeralValue,
    ]
    council: Annotated[Request | None, EphemeralValue]


class Output(TypedDict, total=False):
    messages: Annotated[list[AnyMessage], add_messages]
    council_result: Json | None


def _replace_by_id(held: list[Json], new: list[Json]) -> list[Json]:
    """A member who was silent, and speaks after a resume, takes its own place."""
    return list({turn["id"]: turn for turn in (*held, *new)}.values())


def _without_repeats(held: list[Json], new: list[Json]) -> list[Json]:
    """One that comes again moves to the end, as the latest."""
    return [*(old for old in held if old not in new), *new]


class State(Input, Output, total=False):
    # The fields of `Debate`.
    plan: Json
    sources: list[Json]
    queries: list[str]
    searches: Annotated[list[Json], add]
    web_sources: list[Json]
    excerpts: Annotated[list[Json], _without_repeats]
    brief: Json | None
    agenda: Json | None
    questions: list[Json]
    notes: list[Json]
    seats: list[Json]
    sittings: list[Json]
    turns: Annotated[list[Json], _replace_by_id]
    stop: str | None
    judgement: Json | None
    minority_reports: Annotated[list[Json], add]
    calls: Annotated[list[Json], add]
    notices: Annotated[list[Json], add]
    inquiry: Json | None
    followups: list[Json]
    restarts: int

    # Faults in the current step that would meet every later call too.
    fatal: Annotated[list[str], add]
    # Why the run must halt. It is never checkpointed, so a resumed run finds it gone and tries again.
    failure: Annotated[Json, UntrackedValue]
    retry_from: str
    # Never written. Naming it here has LangGraph leave this key out of every `Send` that it stores.
    debate: Annotated[Any, UntrackedValue]


CouncilGraph = CompiledStateGraph[State, Any, Input, Output]

_ACCUMULATING = ("searches", "excerpts", "turns", "minority_reports", "calls", "notices")


def read(state: Mapping[str, Any]) -> Debate:
    return Debate.model_validate(state)


def go(to: str | Sequence[Send], **changes: Any) -> Next:
    plain = {k: v if isinstance(v, Overwrite) else to_jsonable_python(v) for k, v in changes.items()}
    return Command(goto=to, update=plain)


def fan_out(node: str, debate: Debate, key: str, values: Sequence[Any]) -> list[Send]:
    """The tasks share `debate`, so none may change it."""
    return [Send(node, {key: value, "debate": debate}) for value in values]


def stop(reason: str, retry_from: str, least_budget: int | None = None, **changes: Any) -> Next:
    return go(
        "halt", failure={"reason": reason, "least_budget": least_budget}, retry_from=retry_from, **changes
    )


def start_over(debate: Debate) -> Json:
    values = debate.model_dump(mode="json", by_alias=True)
    emptied = {"fatal": Overwrite([]), "council_result": None}
    return values | {key: Overwrite(values[key]) for key in _ACCUMULATING} | emptied
