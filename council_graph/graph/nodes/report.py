"""The two ways out of the graph: a report, or a halt that can be resumed."""

from collections.abc import Callable
from functools import partial, wraps

from langchain_core.messages import AIMessage
from langgraph.types import Command

from council_graph.debate.outcome import conclude
from council_graph.debate.record import Debate
from council_graph.debate.result import Status
from council_graph.graph.calls import priced
from council_graph.graph.context import RunContext
from council_graph.graph.form import without_commands, without_flags
from council_graph.graph.nodes.turn import call_on_unheard
from council_graph.graph.state import AUTHOR, Json, Next, State, go, read
from council_graph.report.markdown import render_followup, render_verdict
from council_graph.report.result import CouncilRunError, Result


async def report(
    state: State, context: RunContext, render: Callable[[Result], str] = Result.to_markdown
) -> Next:
    debate = read(state)
    result = await _result(debate)
    output: Json = {"council_result": result.model_dump(mode="json"), "inquiry": None}
    if context.writes_message:
        result.warnings = [*map(without_flags, result.warnings)]
        text = render_followup(result, result.followups[-1]) if debate.inquiry else render(result)
        output["messages"] = [AIMessage(without_commands(text), name=AUTHOR)]
    return Command(update=output)


@wraps(report)
async def report_in_chat(state: State, context: RunContext) -> Next:
    """A transcript would push the advice off the screen."""
    return await report(state, context, partial(render_verdict, with_perspectives=False))


async def halt(state: State, context: RunContext) -> Next:
    """Raise the failure. A resumed run no longer has it, and goes back to what failed."""
    debate = read(state)
    if failure := state.get("failure"):
        result = await _result(debate, "failed", failure["reason"])
        raise CouncilRunError(failure["reason"], result, failure["least_budget"])
    debate.restarts += 1
    if state["retry_from"] == "turn":
        return go(call_on_unheard(debate) or "check_convergence", restarts=debate.restarts)
    return go(state["retry_from"], restarts=debate.restarts)


async def _result(debate: Debate, status: Status | None = None, error: str | None = None) -> Result:
    return Result.model_validate(
        {**dict(conclude(debate, status, error)), "usage": await priced(debate.calls)}
    )
