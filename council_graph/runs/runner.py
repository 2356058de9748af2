"""Drive the graph for the command and for Python: start a run, or go on with a stored one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from langgraph.types import Command, StateSnapshot

from council_graph.concurrency import in_thread
from council_graph.config.admission import Admitted, admit
from council_graph.config.notes import Told, admit_note
from council_graph.debate.asker import caught_up, moment, with_additions
from council_graph.debate.record import Debate
from council_graph.debate.request import Request
from council_graph.errors import CouncilInputError
from council_graph.graph.context import RunContext
from council_graph.graph.graph import compile_graph
from council_graph.graph.state import Json, read
from council_graph.report.past_decision import outcomes_told
from council_graph.report.result import Result
from council_graph.runs import keeping
from council_graph.runs.checkpoints import DATABASE
from council_graph.runs.explored import note_paths
from council_graph.runs.notes import store_note, stored_notes, too_late
from council_graph.runs.open_run import Listener, OpenRun, open_run, stream
from council_graph.runs.store import Run, create_run, find_run


async def start(admitted: Admitted, context: RunContext, home: Path | None, listen: Listener) -> Result:
    """Hold a new debate or a revisit. With no `home`, no run is stored."""
    context, plan = replace(context, admitted=admitted), admitted.debate.plan
    context.lineup.check_sight(admitted.debate.sources)
    if home is None:
        if context.lineup.host:
            raise CouncilInputError("Host mode keeps its requests in a run's folder, so it needs store=.")
        result = await stream(compile_graph(context, checkpointer=False), _input(admitted), {}, listen)
        assert result is not None
        return keeping.with_journal_entry(None, result, context.settings)
    await in_thread(context.lineup.prepare)  # a model that cannot be loaded leaves no run behind
    run = create_run(home, plan.run_id, keeping.manifest_for(plan, context))
    note_paths(run, context.settings)
    async with open_run(run, context, listen) as opened:
        return await opened.advance(_input(admitted))


async def resume(
    run: Run, context: RunContext, skip: Sequence[str], listen: Listener, told: Told | None = None
) -> Result:
    async with open_run(run, context, listen) as opened:
        snapshot = await opened.snapshot()
        if snapshot.created_at is None:
            raise run.damaged(DATABASE, "it holds no checkpoint: it was emptied, or the run never began")
        pending = opened.pending(snapshot)
        waiting_ids = [request.id for request in pending.values()]
        if unknown := [request_id for request_id in skip if request_id not in waiting_ids]:
            raise CouncilInputError(
                f"Request {unknown[0]!r} is not waiting: it is stale, answered or mistyped. "
                f"Still waiting: {', '.join(waiting_ids) or 'nothing'}. Nothing was changed; resume without it."
            )
        if context.settings.wait:
            await opened.mailbox.await_answers([each for each in pending.values() if each.id not in skip])
        # A revisit that was stopped during intake has not yet copied the debate that it starts from.
        if "plan" not in snapshot.values and (revisited := run.manifest().revisit_of):
            opened = opened.with_context(earlier=await debate_of(find_run(run.home, revisited), context))
        answers: Json = {}
        for key, request in pending.items():
            if request.kind == "user":
                # Its answers come as a note, so this only lets the run go on.
                answers |= {key: ""} if told or request.id in skip else {}
            # An answer that arrived at the last moment beats the skip.
            elif answer := opened.mailbox.collect(request) or (request.id in skip and {"id": request.id}):
                answers[key] = answer
        if told:
            await in_thread(lambda: _take_note(opened, snapshot, told, len(answers) == len(pending) > 0))
        keeping.remember(run, context)
        run.forget_failure()
        opened = opened.with_context(additions=stored_notes(run))
        return await opened.advance(Command(resume=answers) if answers else None, snapshot)


def _take_note(opened: OpenRun, snapshot: StateSnapshot, told: Told, all_answered: bool) -> None:
    run = opened.run
    if "plan" not in snapshot.values:
        raise CouncilInputError(
            f"Run {run.id} stopped before it had read its question. Resume it without the note, or ask again."
        )
    debate = read(snapshot.values)
    if debate.judgement:
        raise too_late(run)
    debate = caught_up(debate, stored_notes(run))
    due = (snapshot.values.get("retry_from"),) if "halt" in snapshot.next else snapshot.next
    when, answering = moment(debate, step_is_over=all_answered or "moderate" in due), "ask_user" in due
    if added := admit_note(told, debate, opened.context.settings, when, answering):
        opened.context.lineup.check_sight(with_additions(debate, [added]).sources)
        store_note(run, added)


async def follow_up(run: Run, text: str, member: str | None, context: RunContext, listen: Listener) -> Result:
    request = Request(action="followup", member=member)
    async with open_run(run, context, listen) as opened:
        admitted = admit(text, request, context.settings, context.catalog, earlier=await opened.debate())
        if waiting := [*opened.pending(await opened.snapshot()).values()]:
            raise CouncilInputError(
                f"Run {run.id} has a follow-up that waits for the host. Answer it and run `council resume "
                f"{run.id}`, or drop it with `council resume {run.id} --skip {waiting[0].id}`. Then ask again."
            )
        assert admitted.debate.inquiry is not None
        admitted.debate.inquiry.since = outcomes_told(run.verdict())
        keeping.remember(run, context, new_followup=True)
        return await opened.with_context(admitted=admitted).advance(_input(admitted))


async def debate_of(run: Run, context: RunContext) -> Debate:
    async with open_run(run, context, lambda event: None) as opened:
        return await opened.debate()


def _input(admitted: Admitted) -> Json:
    """It is checkpointed first, so that a run which dies before its plan is stored can be admitted again."""
    return {"question": admitted.text, "council": admitted.request.model_dump(exclude_defaults=True)}
