"""How a node asks a seat for a reply, and what it keeps of the calls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from council_graph.asking.ask import Answers, Task, ask
from council_graph.concurrency import in_thread
from council_graph.debate.budget import usage_of
from council_graph.debate.members import MODERATOR
from council_graph.debate.pricing import price
from council_graph.debate.record import Call, Debate
from council_graph.debate.replies import Form, R
from council_graph.debate.result import Usage
from council_graph.graph.context import RunContext
from council_graph.graph.looking import looking, quoted_files, shortfalls
from council_graph.graph.progress import note
from council_graph.graph.state import Json
from council_graph.speakers.base import CallInfo


def call_info(
    debate: Debate, name: str, step: str, member: str | None = None, round: int | None = None
) -> CallInfo:
    return CallInfo(name.lower() + (f"-r{debate.restarts}" if debate.restarts else ""), step, member, round)


def moderators_call(debate: Debate, name: str, step: str) -> CallInfo:
    """Each note makes it a new request, so that a host's answer from before the note is not taken."""
    return call_info(debate, f"{name}-n{len(debate.notes)}" if debate.notes else name, step)


async def ask_seat(
    debate: Debate, context: RunContext, seat: str, task: Task[R], *, looks: bool = False
) -> Answers[R]:
    """With `looks`, the seat may look things up, if the run has anything to look at."""
    exploring, lookups = looking(debate, context, seat, task.call) if looks else (None, None)
    answers = await ask(
        context.lineup.dealt_to(debate.seats)[seat],
        replace(task, exploring=exploring, lookups=lookups),
        debate,
        timeout=context.settings.timeout,
        queue=context.queue,
        note=lambda text: note(debate, f"{task.call.title}: {text}"),
        saved=context.saved_replies,
    )
    if looks:
        answers.lookups, pages = (lookups.made, lookups.pages) if lookups else ([], [])
        answers.excerpts = [*pages, *await quoted_files(context, answers.replies.values())]
        answers.notices += shortfalls(debate, context, lookups)
    return answers


async def ask_one(
    debate: Debate, context: RunContext, call: CallInfo, form: Form[R], task: str, *, looks: bool = False
) -> tuple[R | None, Answers[R]]:
    """One reply, from the call's member or else the moderator."""
    seat = call.member or MODERATOR
    answers = await ask_seat(debate, context, seat, Task(call, {seat: form}, lambda keys: task), looks=looks)
    return answers.replies.get(seat), answers


def why_silent(answers: Answers[Any], what: str) -> str:
    return answers.fatal or f"{what}: {next(iter(answers.errors.values())).rstrip('.')}."


def spending(answers: Answers[Any]) -> Json:
    return {"calls": answers.calls, "notices": answers.notices, "excerpts": answers.excerpts}


async def priced(calls: Sequence[Call]) -> Usage:
    return usage_of(calls).model_copy(update={"cost_usd": await in_thread(lambda: price(calls))})
