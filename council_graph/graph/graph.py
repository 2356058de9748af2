"""The whole state machine. A mode is data that these nodes follow, never a second engine."""

from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.types import Checkpointer

from council_graph.graph.node import ContextSource, Work, as_node
from council_graph.graph.nodes.ask_user import ask_user
from council_graph.graph.nodes.chat_questions import ask_user_in_chat, map_domain_in_chat
from council_graph.graph.nodes.check_convergence import check_convergence
from council_graph.graph.nodes.followup import followup
from council_graph.graph.nodes.intake import intake
from council_graph.graph.nodes.map_domain import map_domain
from council_graph.graph.nodes.moderate import dissent, moderate
from council_graph.graph.nodes.report import halt, report, report_in_chat
from council_graph.graph.nodes.research import brief, research, search
from council_graph.graph.nodes.route import route
from council_graph.graph.nodes.sort_message import sort_message
from council_graph.graph.nodes.turn import turn
from council_graph.graph.state import CouncilGraph, Input, Output, State


def compile_graph(
    context: ContextSource,
    checkpointer: Checkpointer = None,
    context_schema: type[Any] | None = None,
    *,
    input_schema: type[Input] = Input,
    chat: bool = False,
) -> CouncilGraph:
    builder = StateGraph(State, context_schema, input_schema=input_schema, output_schema=Output)

    def add(work: Work, *destinations: str, fans_out: bool = False) -> None:
        node = as_node(work, context, lambda: graph, fans_out)
        builder.add_node(work.__name__, node, destinations=destinations)

    # Each node returns where to go. Any of them may also leave for `halt` and be resumed; one such way is drawn.
    first, other_ways = (sort_message, ["ask_user", END]) if chat else (intake, [])
    builder.add_edge(START, first.__name__)
    add(first, "research", "map_domain", "route", "followup", *other_ways)
    add(research, "search", "map_domain")
    add(search, "brief", fans_out=True)
    add(brief, "map_domain")
    add(map_domain_in_chat if chat else map_domain, "ask_user", "route")
    add(ask_user_in_chat if chat else ask_user, "map_domain", "route")
    add(route, "turn")
    add(turn, "check_convergence", fans_out=True)
    add(check_convergence, "turn", "moderate", "halt")
    add(moderate, "dissent", "report")
    add(dissent, "report", fans_out=True)
    add(followup, "report")
    add(report_in_chat if chat else report, END)
    add(halt, "turn")

    # By default `invoke` runs only a few members at once, and a Runnable allows the graph only 25 steps.
    limits: Any = {"max_concurrency": 64, "recursion_limit": 1000}
    graph: CouncilGraph = builder.compile(checkpointer, name="council").with_config(limits)
    return graph
