"""The Python surface."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from langgraph.types import Checkpointer

from council_graph.concurrency import in_thread, once, run_blocking
from council_graph.config.arguments import (
    Arguments,
    DebateArguments,
    GraphArguments,
    RunArguments,
    SourceArguments,
)
from council_graph.graph.context import gather_context
from council_graph.graph.form import input_form
from council_graph.graph.graph import compile_graph
from council_graph.graph.state import CouncilGraph
from council_graph.memory.recall import past_decisions, with_recalled
from council_graph.paths import store_home
from council_graph.report.result import Result
from council_graph.runs import actions


async def aconvene(question: str, **arguments: Unpack[DebateArguments]) -> Result:
    """`convene`, on the caller's event loop. Cancelling it cancels the calls in flight."""
    checked = Arguments.checked(arguments, DebateArguments)
    admitted = await in_thread(lambda: checked.admit(question, checked.settings()))
    # A settings file cannot make a debate that is not stored read the store.
    if admitted.settings.recall and (checked.home or "recall" in checked.given):
        home = checked.home or store_home()
        admitted = await in_thread(lambda: with_recalled(admitted, past_decisions(admitted, home)))
    return await actions.convene(admitted, checked)


def convene(question: str, **arguments: Unpack[DebateArguments]) -> Result:
    """Hold a debate and return its result. Nothing is written unless `store` is a folder or True.

    Raises `CouncilInputError` before any call for bad input, and `CouncilRunError` if no verdict is reached.
    """
    return run_blocking(aconvene(question, **arguments))


def resume(
    run: str | Result,
    *,
    skip: str | Sequence[str] = (),
    note: str | Sequence[str] | None = None,
    **arguments: Unpack[SourceArguments],
) -> Result:
    """Go on with a stored run after a crash, a failure or the host's answers.

    `note`, `files` and `sources` add facts. They answer any waiting questions, as does a list with one text each.
    """
    skipped = [skip] if isinstance(skip, str) else skip
    return run_blocking(
        actions.resume(_id(run), skipped, Arguments.checked(arguments, SourceArguments), note)
    )


def followup(
    run: str | Result, text: str, *, member: str | None = None, **arguments: Unpack[RunArguments]
) -> Result:
    """Ask a member of a stored run, or its moderator. The answer is the last of `Result.followups`."""
    return run_blocking(actions.followup(_id(run), text, member, Arguments.checked(arguments, RunArguments)))


def revisit(run: str | Result, text: str, **arguments: Unpack[SourceArguments]) -> Result:
    """Weigh new facts against a stored run's verdict. Returns a new run, linked to it by `Result.revisit`."""
    return run_blocking(actions.revisit(_id(run), text, Arguments.checked(arguments, SourceArguments)))


def build_graph(
    *, checkpointer: Checkpointer = None, chat: bool = False, **arguments: Unpack[GraphArguments]
) -> CouncilGraph:
    """The compiled graph, to run alone or as a node of another. With no `model`, settings choose at first use.

    `mode`, `members` and the like are defaults for its `council` input. With `chat`, it sorts each message
    into a new question, a follow-up, new facts or small talk.
    """
    checked = Arguments.checked(arguments, GraphArguments)
    defaults = checked.request()
    context = once(
        lambda: replace(gather_context(checked.settings(), caller_holds_graph=True), defaults=defaults)
    )
    if "model" not in checked.given:
        return compile_graph(context, checkpointer, chat=chat)
    return compile_graph(context(), checkpointer, input_schema=input_form(context().catalog), chat=chat)


def _id(run: str | Result) -> str:
    return run if isinstance(run, str) else run.run_id
