"""How a node asks a seat for a reply, and what it keeps of the calls."""

from collections.abc import Sequence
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
from council_graph.graph.progress import note
from council_graph.graph.state import Json
from council_graph.speakers.base import CallInfo


def call_info(
    debate: Debate, name: str, step: str, member: str | None = None, round: int | None = None
) -> CallInfo:
    return CallInfo(name.lower() + (f"-r{debate.restarts}" if debate.restarts else ""), step, member, round)


async def ask_seat(debate: Debate, context: RunContext, seat: str, task: Task[R]) -> Answers[R]:
    return await ask(
        context.lineup[seat],
        task,
        debate,
        timeout=context.settings.timeout,
        queue=context.queue,
        note=lambda text: note(debate, f"{task.call.title}: {text}"),
        saved=context.saved_replies,
    )


async def ask_one(
    debate: Debate, context: RunContext, call: CallInfo, form: Form[R], task: str
) -> tuple[R | None, Answers[R]]:
    """One reply, from the call's member or else the moderator."""
    seat = call.member or MODERATOR
    answers = await ask_seat(debate, context, seat, Task(call, {seat: form}, lambda keys: task))
    return answers.replies.get(seat), answers


def why_silent(answers: Answers[Any], what: str) -> str:
    return answers.fatal or f"{what}: {next(iter(answers.errors.values())).rstrip('.')}."


def spending(answers: Answers[Any]) -> Json:
    return {"calls": answers.calls, "notices": answers.notices}


async def priced(calls: Sequence[Call]) -> Usage:
    return usage_of(calls).model_copy(update={"cost_usd": await in_thread(lambda: price(calls))})
