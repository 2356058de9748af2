"""The four actions of `runs/`, as work for a job. Paths and settings are checked before there is a job."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from council_graph.concurrency import in_thread
from council_graph.config.admission import Admitted
from council_graph.config.arguments import Arguments
from council_graph.mcp.jobs import Work
from council_graph.mcp.roots import Roots
from council_graph.mcp.seating import arguments_for
from council_graph.memory.recall import past_decisions, with_recalled
from council_graph.paths import store_home
from council_graph.report.result import Result
from council_graph.runs import actions
from council_graph.runs.store import Run


def convene(roots: Roots, question: str, unrecalled: list[str], **asked: Any) -> Work:
    """If nobody said whether to recall, the ids of related decisions are added to `unrecalled`."""

    def admit(arguments: Arguments) -> Admitted:
        admitted = arguments.admit(question, settings := arguments.settings())
        related = [] if settings.recall is False else past_decisions(admitted, store_home())
        if settings.recall:
            return with_recalled(admitted, related)
        unrecalled.extend([*decision][-1] for decision in related)
        return admitted

    async def hold(arguments: Arguments) -> Result:
        return await actions.convene(await in_thread(lambda: admit(arguments)), arguments)

    return _heard(hold, arguments_for(roots, None, **asked))


def resume(roots: Roots, run: Run, skip: Sequence[str], note: object, **asked: Any) -> Work:
    return _heard(partial(actions.resume, run.id, skip, note=note), arguments_for(roots, run, **asked))


def followup(roots: Roots, run: Run, text: str, member: str | None) -> Work:
    return _heard(partial(actions.followup, run.id, text, member), arguments_for(roots, run))


def revisit(roots: Roots, run: Run, text: str, **asked: Any) -> Work:
    return _heard(partial(actions.revisit, run.id, text), arguments_for(roots, run, **asked))


def _heard(action: Callable[[Arguments], Awaitable[Result]], arguments: Arguments) -> Work:
    return lambda listen: action(replace(arguments, given={**arguments.given, "on_event": listen}))
