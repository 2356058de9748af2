"""A stored run while it is locked and its checkpoints are open: read where it stands, and advance it."""

import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.types import StateSnapshot

from council_graph.debate.asker import caught_up
from council_graph.debate.events import CouncilEvent, Noted
from council_graph.debate.outcome import conclude
from council_graph.debate.record import Debate
from council_graph.debate.result import HostRequest
from council_graph.errors import CouncilInputError, Obstructed
from council_graph.graph.context import RunContext
from council_graph.graph.graph import compile_graph
from council_graph.graph.state import CouncilGraph, read
from council_graph.report.result import CouncilRunError, Result
from council_graph.runs import keeping
from council_graph.runs.checkpoints import DATABASE, Checkpoints, open_checkpoints
from council_graph.runs.saved_replies import StoredReplies
from council_graph.runs.store import UNSAVED, Run
from council_graph.speakers.host import Mailbox

Listener = Callable[[CouncilEvent], None]


@dataclass(frozen=True)
class OpenRun:
    run: Run
    context: RunContext
    listen: Listener
    checkpoints: Checkpoints
    mailbox: Mailbox
    replies: StoredReplies
    thread: RunnableConfig

    @cached_property
    def graph(self) -> CouncilGraph:
        return compile_graph(self.context, self.checkpoints)

    def with_context(self, **changes: Any) -> "OpenRun":
        return replace(self, context=replace(self.context, **changes))

    async def snapshot(self) -> StateSnapshot:
        try:
            snapshot = await self.graph.aget_state(self.thread)
            if "plan" in snapshot.values:
                read(snapshot.values)
        except Exception as error:  # damaged bytes fail in any way at all
            raise self.run.damaged(DATABASE, str(error)[:200]) from None
        return snapshot

    async def debate(self) -> Debate:
        values = (await self.snapshot()).values
        if not values.get("council_result"):
            if self.run.verdict():
                raise self.run.damaged(DATABASE, "it ends before the verdict, as when the disk was full")
            raise self.run.unfinished()
        return read(values)

    def pending(self, snapshot: StateSnapshot) -> dict[str, HostRequest]:
        """By interrupt id. A task that has finished still lists the interrupt that it once raised."""
        waiting = [task.interrupts[-1] for task in snapshot.tasks if task.interrupts and not task.result]
        return {interrupt.id: self._request(interrupt.value) for interrupt in waiting}

    def _request(self, asked: dict[str, Any]) -> HostRequest:
        if asked["kind"] != "user":
            return self.mailbox.request(asked)
        no_files = dict.fromkeys(("prompt_file", "schema_file", "answer_file"), "")
        return HostRequest(member=None, step="ask_user", round=None, error=None, **{**asked, **no_files})

    async def advance(self, given: Any, resumed: StateSnapshot | None = None) -> Result:
        try:
            result = await stream(self.graph, given, self.thread, self.listen)
            # Release 0.1 could store a cancelled node's output without its way on. That step is replayed.
            if not result and resumed and resumed.tasks and not (await self.snapshot()).tasks:
                result = await stream(self.graph, None, resumed.config, self.listen)
            return self._keep(result or await self._standing())
        except CouncilRunError as error:
            error.result = self._keep(error.result)
            raise

    async def _standing(self) -> Result:
        """The result of a run that is waiting for its host or the asker, or that had already ended."""
        if self.checkpoints.write_error:
            raise Obstructed(f"Cannot write to {self.run.home}: {self.checkpoints.write_error}.", self.run.id)
        snapshot = await self.snapshot()
        if pending := self.pending(snapshot).values():
            requests = [
                asked if asked.kind == "user" else self.mailbox.noting_stale(asked) for asked in pending
            ]
            debate = caught_up(read(snapshot.values), self.context.additions)
            return Result.model_validate({**dict(conclude(debate, "waiting")), "requests": requests})
        if not snapshot.values.get("council_result"):
            raise self.run.damaged(DATABASE, "it has neither a verdict nor a next step")
        return Result.model_validate(snapshot.values["council_result"])

    def _keep(self, result: Result) -> Result:
        """Save what can be saved. A failure becomes a warning, so that the verdict still reaches the user."""
        self.replies.discard()  # no turn is under way any more
        write_error = self.checkpoints.write_error
        try:
            result = keeping.save(self.run, result)
        except (OSError, CouncilInputError) as error:
            write_error = str(error)
        result = keeping.with_journal_entry(self.run, result, self.context.settings)
        if not write_error:
            return result
        warning = f"{UNSAVED} in {self.run.home} ({write_error}). Keep this output."
        _tell(self.listen, Noted(type="council.note", run_id=self.run.id, text=warning, saved=False))
        return keeping.warned(result, warning)


@asynccontextmanager
async def open_run(run: Run, context: RunContext, listen: Listener) -> AsyncIterator[OpenRun]:
    def tell(text: str, saved: bool) -> None:
        _tell(listen, Noted(type="council.note", run_id=run.id, text=text, saved=saved))

    try:
        with apart_from_caller(), run.locked():
            mailbox, replies = Mailbox(run.path("host")), StoredReplies(run)
            context = context.in_stored_run(run.id, mailbox, replies)
            async with open_checkpoints(run, tell) as checkpoints:
                thread: RunnableConfig = {"configurable": {"thread_id": run.id}}
                yield OpenRun(run, context, listen, checkpoints, mailbox, replies, thread)
    except sqlite3.Error as error:
        raise CouncilInputError(
            f"Cannot use {run.folder / DATABASE}: {error}. Check that the disk has room and can be written to."
        ) from None


@contextmanager
def apart_from_caller() -> Iterator[None]:
    """Called inside another graph, keep its callbacks and tags, but not its checkpointer or its stream."""
    inherited = var_child_runnable_config.get() or {}
    token = var_child_runnable_config.set(
        {"callbacks": inherited.get("callbacks"), "tags": inherited.get("tags", [])}
    )
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


async def stream(graph: CouncilGraph, given: Any, config: RunnableConfig, listen: Listener) -> Result | None:
    """Run the graph until it stops. The result is None unless it got as far as the report."""
    result = None
    durability: Any = "sync" if graph.checkpointer else None
    chunks: Any = graph.astream(given, config, stream_mode=["custom", "updates"], durability=durability)
    async for kind, chunk in chunks:
        if kind == "custom":
            _tell(listen, chunk)
        elif "report" in chunk:
            result = Result.model_validate(chunk["report"]["council_result"])
    return result


def _tell(listen: Listener, event: CouncilEvent) -> None:
    # A progress log on a full disk, or a closed pipe, must not cost the debate.
    with suppress(OSError):
        listen(event)
