"""Make a coroutine into a node that serves `invoke` and `ainvoke` alike."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from langchain_core.runnables import RunnableConfig, RunnableLambda
from langgraph.types import StateSnapshot

from council_graph.concurrency import in_thread, run_blocking
from council_graph.debate.asker import caught_up
from council_graph.debate.record import Debate
from council_graph.errors import CouncilInputError
from council_graph.graph.context import RunContext
from council_graph.graph.form import without_flags
from council_graph.graph.state import CouncilGraph, Next, read
from council_graph.report.result import CouncilRunError

Work = Callable[[Any, RunContext], Awaitable[Next]]
ContextSource = RunContext | Callable[[], RunContext]
_GetState = Callable[[RunnableConfig], Awaitable[StateSnapshot]]

_SECONDS_TO_SAVE = 10


def as_node(
    work: Work, context: ContextSource, graph: Callable[[], CouncilGraph], fans_out: bool
) -> RunnableLambda[Any, Next]:
    async def run(given: Any, config: RunnableConfig, get_state: _GetState) -> Next:
        if fans_out and "debate" not in given:
            given = {**given, "debate": await _stored_debate(config, get_state)}
        try:
            return await _with_notes(work, given, await in_thread(context) if callable(context) else context)
        except (CouncilInputError, CouncilRunError) as error:
            if callable(context) or context.writes_message:  # the caller holds the graph, and has no flags
                error.args = (without_flags(str(error)),)
            raise

    def under_invoke(given: Any, config: RunnableConfig) -> Next:
        return run_blocking(run(given, config, lambda step: in_thread(lambda: graph().get_state(step))))

    async def under_ainvoke(given: Any, config: RunnableConfig) -> Next:
        return await run(given, config, graph().aget_state)

    return RunnableLambda(under_invoke, afunc=under_ainvoke, name=work.__name__)


async def _with_notes(work: Work, given: Any, context: RunContext) -> Next:
    """A node sees the notes that the state lacks. Unless it is one task of many, it also writes them there."""
    if not context.additions or not (given.get("debate") or given.get("plan")):
        return await work(given, context)
    debate = caught_up(given.get("debate") or read(given), context.additions)
    if given.get("debate"):
        return await work({**given, "debate": debate}, context)
    added = debate.model_dump(mode="json", include={"sources", "notes"})
    onward = await work({**given, **added}, context)
    return replace(onward, update={**added, **(onward.update or {})})


async def _stored_debate(config: RunnableConfig, get_state: _GetState) -> Debate:
    """A `Send` is stored without its debate, so a resumed one reads the checkpoint of its step."""
    running = config["configurable"]
    *_, (namespace, checkpoint) = running["checkpoint_map"].items()
    step: RunnableConfig = {
        "configurable": {**running, "checkpoint_ns": namespace, "checkpoint_id": checkpoint}
    }
    # After a replay from an earlier step, that checkpoint is new, and is being saved in the background.
    for _ in range(10 * _SECONDS_TO_SAVE):
        if values := (await get_state(step)).values:
            return read(values)
        await asyncio.sleep(0.1)
    raise RuntimeError("The checkpoint that this step starts from has not been saved. Resume the run again.")
