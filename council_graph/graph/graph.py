"""The whole state machine. A mode is data that these edges follow, never a second engine."""

from collections.abc import Callable
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from council_graph.graph.context import Resources
from council_graph.graph.nodes.check_convergence import check_convergence, speak_or_close
from council_graph.graph.nodes.followup import followup
from council_graph.graph.nodes.intake import after_intake, intake
from council_graph.graph.nodes.map_domain import map_domain
from council_graph.graph.nodes.moderate import after_moderate, dissent, moderate
from council_graph.graph.nodes.plumbing import node
from council_graph.graph.nodes.report import halt, report, try_again
from council_graph.graph.nodes.research import after_research, brief, research, search
from council_graph.graph.nodes.route import route
from council_graph.graph.nodes.turn import turn
from council_graph.graph.state import Input, Output, State

CouncilGraph = CompiledStateGraph[State, Any, Input, Output]

# Under `invoke`, LangGraph would otherwise run only as many members at once as a small thread pool holds.
_THREADS = 64
# Called inside a Runnable, the graph would inherit a limit of 25 steps, which a long debate passes.
_MOST_STEPS = 1000


def compile_graph(
    resources: Resources | Callable[[], Resources],
    checkpointer: Checkpointer = None,
    context_schema: type[Any] | None = None,
) -> CouncilGraph:
    graph = StateGraph(State, context_schema, input_schema=Input, output_schema=Output)
    before = (intake, research, search, brief, map_domain, route)
    for work in (*before, turn, check_convergence, moderate, dissent, followup, report, halt):
        graph.add_node(work.__name__, node(work, resources))

    def unless_halted(source: str, target: str) -> None:
        graph.add_conditional_edges(
            source, lambda state: "halt" if state.get("failure") else target, [target, "halt"]
        )

    graph.add_edge(START, "intake")
    graph.add_conditional_edges("intake", after_intake, ["research", "map_domain", "route", "followup"])

    graph.add_conditional_edges("research", after_research, ["search", "map_domain", "halt"])
    graph.add_edge("search", "brief")
    unless_halted("brief", "map_domain")
    unless_halted("map_domain", "route")

    graph.add_conditional_edges("route", speak_or_close, ["turn", "halt"])
    graph.add_edge("turn", "check_convergence")
    graph.add_conditional_edges("check_convergence", speak_or_close, ["turn", "moderate", "halt"])

    graph.add_conditional_edges("moderate", after_moderate, ["dissent", "report", "halt"])
    graph.add_edge("dissent", "report")
    unless_halted("followup", "report")
    graph.add_edge("report", END)

    # `halt` raises; resumed, it goes back to what failed.
    retried = [
        "research",
        "brief",
        "map_domain",
        "route",
        "turn",
        "check_convergence",
        "moderate",
        "followup",
    ]
    graph.add_conditional_edges("halt", try_again, retried)
    return graph.compile(checkpointer, name="council").with_config(
        max_concurrency=_THREADS, recursion_limit=_MOST_STEPS
    )
