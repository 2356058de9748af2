"""Start from the request as it was admitted: a new debate, a revisit or a follow-up."""

from collections.abc import Mapping
from typing import Any, cast

from langchain_core.messages import HumanMessage
from langgraph.config import get_config

from council_graph.concurrency import in_thread
from council_graph.config.admission import Admitted, admit
from council_graph.debate.events import Convened
from council_graph.debate.record import Debate, Notice
from council_graph.debate.request import read_request
from council_graph.debate.schedule import foresee
from council_graph.errors import CouncilInputError
from council_graph.graph.context import RunContext
from council_graph.graph.nodes.report import AUTHOR
from council_graph.graph.progress import emit, note
from council_graph.graph.state import Next, State, go, read, start_over

_NODES_BESIDE_ROUNDS = 9


async def intake(state: State, context: RunContext) -> Next:
    admitted = context.admitted or await in_thread(lambda: _admit_input(state, context))
    debate = admitted.debate.model_copy(deep=True)
    if debate.inquiry:
        for text in debate.inquiry.notes:
            note(debate, text)
            debate.notices.append(Notice(text=text))
        return go("followup", inquiry=debate.inquiry, notices=debate.notices)
    _check_recursion_limit(debate)
    plan = debate.plan
    plan.run_id = context.run_id or plan.run_id
    emit(
        Convened(
            type="council.convened",
            run_id=plan.run_id,
            mode=plan.mode.id,
            depth=plan.depth,
            question=plan.question,
        )
    )
    debate.notices += [Notice(text=text) for text in await in_thread(context.lineup.prepare)]
    for notice in debate.notices:
        note(debate, notice.text)
    # A revisit keeps the agenda of the debate that it starts from.
    first = "route" if debate.agenda else "research" if plan.research else "map_domain"
    return go(first, **start_over(debate.on_models(context.lineup.labels)))


def _admit_input(state: State, context: RunContext) -> Admitted:
    request = read_request(state.get("council"))
    earlier = context.earlier or (read(state) if state.get("plan") else None)
    return admit(_question(state), request, context.settings, context.catalog, earlier=earlier)


def _check_recursion_limit(debate: Debate) -> None:
    """A subgraph inherits its parent's limit, and meeting it halfway would waste every call before."""
    needed = _NODES_BESIDE_ROUNDS + 2 * len(foresee(debate, 1, again=True))
    limit = get_config().get("recursion_limit", needed)
    if limit < needed:
        raise CouncilInputError(
            f"This debate can take {needed} graph steps. Raise recursion_limit from {limit}."
        )


def _question(state: Mapping[str, Any]) -> str:
    if question := state.get("question"):
        return cast(str, question)  # `admit` checks it
    for message in reversed(state.get("messages", [])):
        if isinstance(message, HumanMessage):
            return message.text
        # What this thread's council has answered is not paid for again because an input was blank.
        if message.name == AUTHOR and state.get("plan"):
            break
    return ""
