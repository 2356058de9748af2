"""The two ways out of the graph: a report, or a halt that can be resumed."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage
from langgraph.types import Send

from council_graph.concurrency import in_thread
from council_graph.debate.budget import usage_of
from council_graph.debate.outcome import conclude
from council_graph.debate.pricing import Billed, price
from council_graph.debate.record import Call
from council_graph.debate.result import Usage
from council_graph.errors import CouncilRunError
from council_graph.graph.context import Resources
from council_graph.graph.nodes.turn import give_the_floor
from council_graph.graph.state import Json, State, read
from council_graph.report.markdown import render_followup, render_markdown

AUTHOR = "council"


async def report(state: State, resources: Resources) -> Json:
    debate = read(state)
    result = conclude(debate)
    result.usage = await priced(debate.calls)
    output: Json = {"council_result": result.model_dump(mode="json"), "inquiry": None}
    if resources.writes_message:
        text = render_followup(result, result.followups[-1]) if debate.inquiry else render_markdown(result)
        output["messages"] = [AIMessage(text, name=AUTHOR)]
    return output


async def halt(state: State, resources: Resources) -> Json:
    debate = read(state)
    if reason := state.get("failure"):
        result = conclude(debate, "failed", reason)
        result.usage = await priced(debate.calls)
        raise CouncilRunError(reason, result)
    return {"restarts": debate.restarts + 1}


def try_again(state: State) -> str | list[Send]:
    if state["retry_from"] == "turn":
        return give_the_floor(state) or "check_convergence"
    return state["retry_from"]


async def priced(calls: Sequence[Call]) -> Usage:
    tokens = [
        Billed(call.model, call.input_tokens, call.output_tokens, call.cached_tokens, call.cache_write_tokens)
        for call in calls
    ]
    return usage_of(calls).model_copy(update={"cost_usd": await in_thread(lambda: price(tokens))})
