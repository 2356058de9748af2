"""The tools that members are offered: the council's own, and the caller's."""

import threading
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langchain_core.tools import tool as as_tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import create_model

from council_graph.concurrency import in_thread
from council_graph.debate.arithmetic import Unworkable, work_out
from council_graph.errors import CouncilInputError
from council_graph.exploring import browsing
from council_graph.exploring.project import Project, Refused
from council_graph.exploring.searching import search_files
from council_graph.exploring.tables import query_table
from council_graph.prompting.conversation import ToolSpec
from council_graph.prompting.templates import wording

OWN_NAMES = ("list_files", "search_files", "read_file", "calculate", "query_table", "search_web")
_SECONDS_TO_RUN = 20
# One at a time in the whole process: each query has its own memory, and searches only slow each other.
_QUERYING, _SEARCHING = threading.Lock(), threading.Lock()


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    run: Callable[[dict[str, Any], RunnableConfig], Awaitable[str]]

    @property
    def name(self) -> str:
        return str(self.spec["function"]["name"])


def own_tool(name: str, work: Callable[..., Awaitable[str]], **parameters: tuple[type, Any]) -> Tool:
    """Each parameter has its type, and its default or `...`."""
    fields: dict[str, Any] = parameters
    arguments = create_model(name, **fields)
    schema = {
        "type": "object",
        "properties": {
            key: {"type": "integer" if kind is int else "string"} for key, (kind, _) in fields.items()
        },
        "required": [key for key, (_, default) in fields.items() if default is ...],
    }

    def run(given: dict[str, Any], config: RunnableConfig) -> Awaitable[str]:
        valid = arguments.model_validate({key: value for key, value in given.items() if value is not None})
        return work(*dict(valid).values())

    function = {"name": name, "description": wording()["lookups"][name], "parameters": schema}
    return Tool({"type": "function", "function": function}, run)


def project_tools(project: Project) -> list[Tool]:
    def threaded(work: Callable[..., str]) -> Callable[..., Awaitable[str]]:
        return lambda *given: in_thread(lambda: work(project, *given))

    def in_turn(lock: threading.Lock, work: Callable[..., str]) -> Callable[..., Awaitable[str]]:
        def timed(*given: Any) -> str:
            with lock:
                return work(*given, monotonic() + _SECONDS_TO_RUN)

        return threaded(timed)

    text, anywhere = (str, ...), (str, ".")
    lines = {"start": (int, 1), "lines": (int, browsing.USUAL_LINES)}
    return [
        own_tool("list_files", threaded(browsing.list_files), path=anywhere),
        own_tool("search_files", in_turn(_SEARCHING, search_files), pattern=text, path=anywhere),
        own_tool("read_file", threaded(browsing.read_file), path=text, **lines),
        own_tool("calculate", _calculate, expression=text),
        own_tool("query_table", in_turn(_QUERYING, query_table), sql=text),
    ]


async def _calculate(expression: str) -> str:
    try:
        return f"{work_out(expression):.15g}"
    except Unworkable as error:
        raise Refused(f"Not worked out: {error}.") from None


def callers_tools(given: Sequence[object], taken: Sequence[str]) -> list[Tool]:
    tools: dict[str, Tool] = {}
    for item in given:
        if not isinstance(item, BaseTool) and not (
            callable(item) and getattr(item, "__name__", None) and item.__doc__
        ):
            raise CouncilInputError(
                f"tools: give LangChain tools, or functions with a docstring, not {type(item).__name__}."
            )
        tool = _callers(item if isinstance(item, BaseTool) else as_tool(item))
        if tool.name in (*tools, *taken):
            raise CouncilInputError(f"tools: there is already a tool named {tool.name!r}. Rename yours.")
        tools[tool.name] = tool
    return list(tools.values())


def _callers(tool: BaseTool) -> Tool:
    async def run(given: dict[str, Any], config: RunnableConfig) -> str:
        # Called with a whole tool call, it returns a message, whose text LangChain has made of any result.
        said = await tool.ainvoke(
            {"type": "tool_call", "id": "lookup", "name": tool.name, "args": given}, config
        )
        return str(getattr(said, "text", said))

    return Tool(convert_to_openai_tool(tool), run)
