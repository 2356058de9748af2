"""What every node shares: serving `invoke` and `ainvoke` alike, asking for replies, and reporting progress."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any
from weakref import WeakValueDictionary

from langchain_core.runnables import RunnableLambda
from langgraph.config import get_config, get_stream_writer
from langgraph.pregel._read import ChannelRead
from langgraph.runtime import get_runtime

from council_graph.asking.ask import Answers, Task, ask
from council_graph.concurrency import in_thread, run_blocking
from council_graph.debate.events import CouncilEvent, Noted, StepStarted
from council_graph.debate.members import MODERATOR
from council_graph.debate.record import Debate
from council_graph.debate.replies import Form, R
from council_graph.graph.context import Resources
from council_graph.graph.state import Json, read, update
from council_graph.speakers.base import CallInfo

Work = Callable[[Any, Resources], Awaitable[Json]]

_Step = tuple[str | None, str]
# What the nodes of one step share. It is gone once the last of them ends.
_debates: WeakValueDictionary[_Step, Debate] = WeakValueDictionary()


def node(work: Work, resources: Resources | Callable[[], Resources]) -> RunnableLambda[Any, Json]:
    async def run(given: Any) -> Json:
        return await work(given, await in_thread(resources) if callable(resources) else resources)

    return _Node(lambda given: run_blocking(run(given)), afunc=run, name=work.__name__)


class _Node(RunnableLambda[Any, Json]):
    @property
    def deps(self) -> list[Any]:
        """None. The base class would read and parse this file to look for subgraphs."""
        return []


def current_debate() -> Debate:
    """For a node reached by `Send`, whose payload stays tiny so that checkpoints do not repeat the debate.

    The nodes of one step share the object, so none may change it.
    """
    step = _this_step()
    debate = _debates.get(step)
    if debate is None:
        debate = read(ChannelRead.do_read(get_config(), select=list(Debate.model_fields)))
        _debates[step] = debate
    return debate


def _this_step() -> _Step:
    running = get_runtime().execution_info
    assert running is not None
    return running.thread_id, running.checkpoint_id


def emit(event: CouncilEvent) -> None:
    get_stream_writer()(event)


def note(debate: Debate, text: str) -> None:
    emit(Noted(type="council.note", run_id=debate.plan.run_id, text=text))


def announce(
    debate: Debate, step: str, title: str, members: Sequence[str], round_number: int | None = None
) -> None:
    run_id = debate.plan.run_id
    emit(
        StepStarted(
            type="council.step", run_id=run_id, step=step, title=title, round=round_number, members=[*members]
        )
    )


def call_info(
    debate: Debate, name: str, step: str, member: str | None = None, round_number: int | None = None
) -> CallInfo:
    return CallInfo(
        name.lower() + (f"-r{debate.restarts}" if debate.restarts else ""), step, member, round_number
    )


async def ask_seat(debate: Debate, resources: Resources, seat: str, task: Task[R]) -> Answers[R]:
    await resources.turnstiles.get().enter()
    return await ask(
        resources.lineup[seat],
        task,
        debate,
        timeout=resources.settings.timeout,
        queue=resources.queue,
        note=lambda text: note(debate, f"{task.call.title}: {text}"),
        saved=resources.drafts,
    )


async def ask_one(
    debate: Debate, resources: Resources, call: CallInfo, form: Form[R], task: str
) -> tuple[R | None, Answers[R]]:
    """One reply, from the call's member or else the moderator."""
    seat = call.member or MODERATOR
    answers = await ask_seat(debate, resources, seat, Task(call, {seat: form}, lambda keys: task))
    return answers.replies.get(seat), answers


def why_silent(answers: Answers[Any], what: str) -> str:
    return answers.fatal or f"{what}: {next(iter(answers.errors.values())).rstrip('.')}."


def spending(answers: Answers[Any]) -> Json:
    return update(calls=answers.calls, notices=answers.notices)
