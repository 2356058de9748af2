"""Drive the graph for the command and for Python: start a run, or go on with a stored one."""

import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.types import Command, StateSnapshot

from council_graph.asking.search import choose_searcher
from council_graph.concurrency import in_thread
from council_graph.debate.events import CouncilEvent, Noted
from council_graph.debate.outcome import conclude
from council_graph.debate.record import Debate
from council_graph.debate.request import Request
from council_graph.debate.result import HostRequest, Result
from council_graph.errors import CouncilInputError, CouncilRunError
from council_graph.graph.context import Resources
from council_graph.graph.graph import CouncilGraph, compile_graph
from council_graph.graph.nodes.intake import admit
from council_graph.graph.state import read
from council_graph.runs import keeping
from council_graph.runs.checkpoints import DATABASE, Checkpoints, open_checkpoints
from council_graph.runs.drafts import StoredDrafts
from council_graph.runs.store import Run, create_run, find_run
from council_graph.speakers.host import Mailbox

Listener = Callable[[CouncilEvent], None]


async def start(
    text: str, request: Request, resources: Resources, home: Path | None, listen: Listener
) -> Result:
    """Hold a new debate, or revisit `resources.earlier`. With no `home`, no run is stored."""
    given = {"question": text, "council": request.model_dump(mode="json", exclude_defaults=True)}
    if home is None:
        if resources.lineup.host:
            raise CouncilInputError("Host mode keeps its requests in a run's folder, so it needs store=.")
        result = await _stream(compile_graph(resources, checkpointer=False), given, {}, listen)
        assert result is not None
        return keeping.keep(None, result, resources.settings)
    debate = admit(text, request, resources, resources.earlier)
    assert isinstance(debate, Debate)
    await in_thread(resources.lineup.prepare)  # a model that cannot be loaded leaves no run behind
    run = create_run(home, debate.plan.run_id, keeping.manifest_for(debate.plan, resources))
    async with _opened(run, resources, listen) as session:
        return await session.advance(given)


async def resume(run: Run, resources: Resources, skip: Sequence[str], listen: Listener) -> Result:
    async with _opened(run, resources, listen) as session:
        snapshot = await session.snapshot()
        if snapshot.created_at is None:
            raise run.damaged(DATABASE, "it holds no checkpoint: it was emptied, or the run never began")
        pending = session.pending(snapshot)
        waiting_ids = [request.id for request in pending.values()]
        if unknown := [request_id for request_id in skip if request_id not in waiting_ids]:
            raise CouncilInputError(
                f"Request {unknown[0]!r} is not waiting: it is stale, answered or mistyped. "
                f"Still waiting: {', '.join(waiting_ids) or 'nothing'}. Nothing was changed; resume without it."
            )
        # A revisit that was stopped during intake has not yet copied the debate that it starts from.
        if "plan" not in snapshot.values and (earlier := run.manifest().revisit_of):
            resources.earlier = await _debate_of(find_run(run.home, earlier), resources, listen)
        keeping.remember(run, resources)
        # An answer that arrived at the last moment beats the skip.
        answers = {
            key: answer
            for key, request in pending.items()
            if (answer := session.mailbox.collect(request) or (request.id in skip and {"id": request.id}))
        }
        return await session.advance(Command(resume=answers) if answers else None)


async def follow_up(
    run: Run, text: str, member: str | None, resources: Resources, listen: Listener
) -> Result:
    request = Request(action="followup", member=member)
    async with _opened(run, resources, listen) as session:
        admit(text, request, resources, await session.debate())
        if waiting := [*session.pending(await session.snapshot()).values()]:
            raise CouncilInputError(
                f"Run {run.id} has a follow-up that waits for the host. Answer it and run `council resume "
                f"{run.id}`, or drop it with `council resume {run.id} --skip {waiting[0].id}`. Then ask again."
            )
        keeping.remember(run, resources, new_followup=True)
        return await session.advance({"question": text, "council": request.model_dump(exclude_defaults=True)})


async def revisit(run: Run, text: str, request: Request, resources: Resources, listen: Listener) -> Result:
    resources.earlier = await _debate_of(run, resources, listen)
    return await start(text, request.model_copy(update={"action": "revisit"}), resources, run.home, listen)


async def _debate_of(run: Run, resources: Resources, listen: Listener) -> Debate:
    async with _opened(run, resources, listen) as session:
        return await session.debate()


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


@dataclass
class _Session:
    """A stored run, open and locked."""

    run: Run
    resources: Resources
    listen: Listener
    checkpoints: Checkpoints
    graph: CouncilGraph
    mailbox: Mailbox
    drafts: StoredDrafts
    config: RunnableConfig

    async def snapshot(self) -> StateSnapshot:
        try:
            snapshot = await self.graph.aget_state(self.config)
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
        return {interrupt.id: self.mailbox.request(interrupt.value) for interrupt in waiting}

    async def advance(self, given: Any) -> Result:
        self.resources.run_id = self.run.id
        self.resources.drafts = self.drafts
        lineup = self.resources.lineup = self.resources.lineup.with_mailbox(self.mailbox)
        self.resources.searcher = choose_searcher(
            self.resources.search, lineup.host, self.resources.settings.timeout
        )
        try:
            result = await _stream(self.graph, given, self.config, self.listen) or await self._standing()
        except CouncilRunError as error:
            error.result = self._keep(error.result)
            raise
        return self._keep(result)

    async def _standing(self) -> Result:
        """The result of a run that is waiting for its host, or that had already ended."""
        if self.checkpoints.write_error:
            raise CouncilInputError(
                f"Cannot write to {self.run.home}: {self.checkpoints.write_error}. "
                f"Fix that, then run: council resume {self.run.id}"
            )
        snapshot = await self.snapshot()
        if requests := [self.mailbox.noting_stale(request) for request in self.pending(snapshot).values()]:
            return conclude(read(snapshot.values), "waiting").model_copy(update={"requests": requests})
        if not snapshot.values.get("council_result"):
            raise self.run.damaged(DATABASE, "it has neither a verdict nor a next step")
        return Result.model_validate(snapshot.values["council_result"])

    def _keep(self, result: Result) -> Result:
        self.drafts.discard()  # no turn is under way any more
        return keeping.keep(self.run, result, self.resources.settings, self.checkpoints.write_error)


@asynccontextmanager
async def _opened(run: Run, resources: Resources, listen: Listener) -> AsyncIterator[_Session]:
    mailbox = Mailbox(run.path("host"))
    config: RunnableConfig = {"configurable": {"thread_id": run.id}}

    def note(text: str) -> None:
        with suppress(OSError):
            listen(Noted(type="council.note", run_id=run.id, text=text))

    try:
        with apart_from_caller(), run.locked():
            async with open_checkpoints(run, note) as checkpoints:
                graph = compile_graph(resources, checkpoints)
                yield _Session(run, resources, listen, checkpoints, graph, mailbox, StoredDrafts(run), config)
    except sqlite3.Error as error:
        raise CouncilInputError(
            f"Cannot use {run.folder / DATABASE}: {error}. Check that the disk has room and can be written to."
        ) from None


async def _stream(graph: CouncilGraph, given: Any, config: RunnableConfig, listen: Listener) -> Result | None:
    result = None
    durability: Any = "sync" if graph.checkpointer else None
    chunk: Any
    async for kind, chunk in graph.astream(
        given, config, stream_mode=["custom", "updates"], durability=durability
    ):
        if kind == "custom":
            # A progress log on a full disk, or a closed pipe, must not cost the debate.
            with suppress(OSError):
                listen(chunk)
        elif "report" in chunk:
            result = Result.model_validate(chunk["report"]["council_result"])
    return result
