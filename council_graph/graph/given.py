"""What the caller of a graph asks for this time: its input, less what is blank or left over, plus the defaults."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import HumanMessage
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER

from council_graph.debate.request import Request, read_request
from council_graph.graph.form import without_blanks
from council_graph.graph.state import AUTHOR

_SECONDS_TO_SAVE = 2


@dataclass(frozen=True)
class Given:
    # `admit` checks that it is text.
    question: Any
    request: Request
    # The last human message, unless this thread's council has answered it.
    message: HumanMessage | None


def read_given(state: Mapping[str, Any]) -> Given:
    """It may wait for a parent's checkpointer, so it is called off the event loop."""
    question, request = (
        without_blanks(state.get("question")),
        read_request(without_blanks(state.get("council"))),
    )
    said = [m for m in state.get("messages", []) if isinstance(m, HumanMessage) or m.name == AUTHOR]
    has_new_message = bool(said) and isinstance(said[-1], HumanMessage)
    if (question and has_new_message) or request.action != "debate":
        left_over = _left_over(state)
        if "question" in left_over and has_new_message:
            question = None
        if "council" in left_over and (has_new_message or "question" not in left_over):
            request = request.model_copy(update={"action": "debate", "member": None})
    # What this thread's council has answered is not paid for again because an input was blank.
    unanswered = [m for m in (said[-1:] if state.get("plan") else said) if isinstance(m, HumanMessage)]
    return Given(question, request, unanswered[-1] if unanswered else None)


def with_defaults(request: Request, defaults: Request) -> Request:
    """A default gives way to input that it would contradict. A follow-up or a revisit takes none."""
    if request.action != "debate":
        return request
    chosen = {key: value for key, value in request if value is not None}
    if chosen.keys() & {"members", "personas", "agents"}:
        defaults = defaults.model_copy(update={"members": None, "personas": None, "agents": None})
    if defaults.mode and request.mode not in (None, defaults.mode):
        defaults = defaults.model_copy(update={"depth": None})
    return defaults.model_copy(update=chosen)


def _left_over(state: Mapping[str, Any]) -> set[str]:
    """The keys that a parent has not written since it last ran the council.

    Values cannot tell: two follow-ups in a row are given the same `action`. The parent's checkpoint can.
    """
    running = get_config()["configurable"]
    saver, outer = running.get(CONFIG_KEY_CHECKPOINTER), [*running["checkpoint_map"].items()][:-1]
    if not (saver and outer):
        return set()
    namespace, checkpoint_id = outer[-1]
    step = {"thread_id": running.get("thread_id"), "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
    node = running["checkpoint_ns"].split("|")[namespace.count("|") + bool(namespace)].partition(":")[0]
    parent = _once_saved(saver, step)
    if not (parent and (triggers := parent["versions_seen"].get(node))):
        return set()
    return {
        key
        for key in {"question", "council"} & state.keys() & parent["channel_values"].keys()
        if parent["channel_values"][key] == state[key]
        and parent["channel_versions"][key] <= max(triggers.values())
    }


def _once_saved(saver: Any, step: dict[str, str]) -> Any:
    """A parent saves in the background; or, with `durability="exit"`, not until it ends."""
    for _ in range(20 * _SECONDS_TO_SAVE):
        if checkpoint := saver.get({"configurable": step}):
            return checkpoint
        time.sleep(0.05)
    return None
