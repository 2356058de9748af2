"""Tell the graph's "custom" stream what is happening."""

from collections.abc import Sequence

from langgraph.config import get_stream_writer

from council_graph.debate.events import CouncilEvent, Noted, StepStarted
from council_graph.debate.record import Debate, Notice


def emit(event: CouncilEvent) -> None:
    get_stream_writer()(event)


def note(debate: Debate, text: str) -> None:
    emit(Noted(type="council.note", run_id=debate.plan.run_id, text=text))


def gap(debate: Debate, text: str) -> Notice:
    """Say at once what the verdict has to do without, and return it for the report."""
    note(debate, text)
    return Notice(text=text, gap=True)


def announce(debate: Debate, step: str, title: str, members: Sequence[str], round: int | None = None) -> None:
    run_id = debate.plan.run_id
    emit(
        StepStarted(
            type="council.step", run_id=run_id, step=step, title=title, round=round, members=[*members]
        )
    )
