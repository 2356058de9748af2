"""A cancellation at the moments that a real Ctrl-C hits only by chance."""

import asyncio
import itertools
import time

import aiosqlite
import pytest
from graph_support import THREAD, vote
from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from reliability_support import QUESTION, SMALL_CALLS
from scripted import ScriptedModel

from council_graph import aconvene, build_graph, resume

SMALL = {"mode": "vote", "members": "architect,sentinel,simplifier"}


def cancelled_debate(model, arrange):
    async def hold():
        debate = asyncio.create_task(aconvene(QUESTION, model=model, store=True, **SMALL))
        arrange(debate.cancel)
        with pytest.raises(asyncio.CancelledError):
            await debate

    asyncio.run(hold())


class CancelsAfter(AsyncCallbackHandler):
    """Cancels once a node has returned, and holds its task there until the cancellation lands."""

    def __init__(self, node):
        self.node, self.runs, self.cancel = node, set(), None

    async def on_chain_start(self, serialized, inputs, *, run_id, name=None, **more):
        if name == self.node:
            self.runs.add(run_id)

    async def on_chain_end(self, outputs, *, run_id, **more):
        if run_id in self.runs:
            self.cancel()
            await asyncio.sleep(0.05)


@pytest.mark.parametrize(
    ("node", "asked_again"), [("intake", 0), ("route", 0), ("check_convergence", 0), ("moderate", 1)]
)
def test_a_run_cancelled_as_a_node_returns_resumes(node, asked_again):
    model, handler = ScriptedModel(), CancelsAfter(node)
    hold = RunnableLambda(
        lambda _: cancelled_debate(model, lambda cancel: setattr(handler, "cancel", cancel))
    )
    hold.invoke(None, {"callbacks": [handler]})
    assert resume("last", model=model).status == "complete"
    assert len(model.calls) == SMALL_CALLS + asked_again


@pytest.mark.filterwarnings("ignore:coroutine 'AsyncPregelLoop")
@pytest.mark.parametrize("ticks", range(0, 60, 3))
@pytest.mark.parametrize("event", ["council.convened", "council.seated", "council.turn"])
def test_a_callers_own_thread_goes_on_wherever_it_was_cancelled(event, ticks):
    graph = build_graph(model=ScriptedModel(), checkpointer=InMemorySaver())

    async def cancelled_then_resumed():
        heard = asyncio.Event()

        async def listen():
            async for told in graph.astream(vote(), THREAD, stream_mode="custom"):
                if told["type"] == event:
                    heard.set()

        debate = asyncio.create_task(listen())
        await heard.wait()
        for _ in range(ticks):
            await asyncio.sleep(0)
        debate.cancel()
        await asyncio.wait([debate])
        return await graph.ainvoke(None, THREAD)

    result = asyncio.run(cancelled_then_resumed())["council_result"]
    assert (result["status"], result["usage"]["calls"]) == ("complete", SMALL_CALLS)


@pytest.mark.filterwarnings("ignore:coroutine 'AsyncPregelLoop")  # LangGraph drops a write that it had queued
@pytest.mark.parametrize("operation", range(0, 45, 2))
def test_a_run_cancelled_during_a_write_resumes_in_the_same_process(monkeypatch, operation):
    execute, model, since_first_call = aiosqlite.Connection._execute, ScriptedModel(), itertools.count()

    def arrange(cancel):
        async def cancelling(connection, statement, *arguments, **more):
            def on_a_slow_disk():
                loop.call_soon_threadsafe(cancel)
                time.sleep(0.05)
                return statement(*arguments, **more)

            loop = asyncio.get_running_loop()
            if model.calls and next(since_first_call) == operation:
                return await execute(connection, on_a_slow_disk)
            return await execute(connection, statement, *arguments, **more)

        patch.setattr(aiosqlite.Connection, "_execute", cancelling)

    with monkeypatch.context() as patch:
        cancelled_debate(model, arrange)
    result = resume("last", model=model)
    assert (result.status, result.usage.calls) == ("complete", SMALL_CALLS)
