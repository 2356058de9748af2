"""A council of AI members that debates a decision under rules enforced in code."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from council_graph.api import aconvene, build_graph, convene, followup, resume, revisit
    from council_graph.debate.events import CouncilEvent
    from council_graph.errors import CouncilInputError
    from council_graph.memory.listing import list_decisions
    from council_graph.memory.outcomes import outcome
    from council_graph.memory.track import track_record
    from council_graph.report.result import CouncilRunError, Result
    from council_graph.tool import as_tool

__all__ = [
    "CouncilEvent",
    "CouncilInputError",
    "CouncilRunError",
    "Result",
    "aconvene",
    "as_tool",
    "build_graph",
    "convene",
    "followup",
    "list_decisions",
    "outcome",
    "resume",
    "revisit",
    "track_record",
]

_HOMES = {
    "CouncilEvent": "debate.events",
    "CouncilInputError": "errors",
    "CouncilRunError": "report.result",
    "Result": "report.result",
    "as_tool": "tool",
    "list_decisions": "memory.listing",
    "outcome": "memory.outcomes",
    "track_record": "memory.track",
}


def __getattr__(name: str) -> Any:
    # On first use, since LangGraph takes a second to import and `council --help` needs none of it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
