"""A cancellation at the moments that a real Ctrl-C hits only by chance."""

import asyncio
import itertools
import time

import aiosqlite
import pytest
from reliability_support import QUESTION, SMALL_CALLS
from scripted import ScriptedModel

from council_graph import aconvene, resume
from council_graph.graph import graph

SMALL = {"mode": "vote", "members": "architect,sentinel,simplifier"}


def cancelled_debate(model, arrange):
    async def hold():
        debate = asyncio.create_task(aconvene(QUESTION, model=model, store=True, **SMALL))
        arrange(debate.cancel)
        with pytest.raises(asyncio.CancelledError):
            await debate

    asyncio.run(hold())


@pytest.mark.parametrize(
    ("edge", "asked_again"), [("after_intake", 0), ("speak_or_close", 0), ("after_moderate", 1)]
)
def test_a_run_cancelled_between_a_node_and_its_edge_resumes(monkeypatch, edge, asked_again):
    def arrange(cancel):
        async def stopping(state):
            cancel()
            await asyncio.Event().wait()

        patch.setattr(graph, edge, stopping)

    model = ScriptedModel()
    with monkeypatch.context() as patch:
        cancelled_debate(model, arrange)
    assert resume("last", model=model).status == "complete"
    assert len(model.calls) == SMALL_CALLS + asked_again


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
