"""The council as a tool that an agent can call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, Unpack

from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.config import get_stream_writer
from pydantic import BaseModel, Field

from council_graph.api import aconvene
from council_graph.concurrency import run_blocking
from council_graph.config.arguments import Arguments, DebateArguments
from council_graph.debate.events import CouncilEvent
from council_graph.debate.request import SourceText
from council_graph.errors import CouncilInputError
from council_graph.prompting.templates import wording
from council_graph.report.markdown import render_advice
from council_graph.report.result import CouncilRunError
from council_graph.runs.open_run import apart_from_caller


def as_tool(
    *, name: str = "council", description: str | None = None, **arguments: Unpack[DebateArguments]
) -> BaseTool:
    """A tool for an agent. It takes `convene`'s arguments, and those given here beat the agent's."""
    checked = Arguments.checked(arguments, DebateArguments)
    fixed, words = checked.given, wording()["tool"]

    class ToolInput(BaseModel):
        question: str = Field(description=words["question"])
        mode: str | None = Field(None, description=words["mode"])
        options: list[str] | None = Field(None, description=words["options"])
        sources: list[SourceText] | None = Field(None, description=words["sources"])

    async def consult(question: str, **chosen: Any) -> tuple[str, dict[str, Any]]:
        sources = [*fixed.get("sources", []), *(chosen.get("sources") or [])]
        merged: Any = {**chosen, **fixed, "sources": sources}
        try:
            with _apart_from_agent(checked.listener) as forward:
                result = await aconvene(question, **{**merged, "on_event": forward})
        except (CouncilInputError, CouncilRunError) as error:
            raise ToolException(str(error)) from error
        return render_advice(result), result.model_dump(mode="json")

    return StructuredTool(
        name=name,
        description=description or words["description"],
        args_schema=ToolInput,
        func=lambda question, **chosen: run_blocking(consult(question, **chosen)),
        coroutine=consult,
        response_format="content_and_artifact",
        handle_tool_error=True,
    )


@contextmanager
def _apart_from_agent(listen: Callable[[CouncilEvent], None]) -> Iterator[Callable[[CouncilEvent], None]]:
    """The agent's callbacks see the calls and its stream gets the events, but not the council's state."""
    agent = copy_context()
    try:
        write = get_stream_writer()
    except (KeyError, RuntimeError):  # called outside any graph
        write = None

    def forward(event: CouncilEvent) -> None:
        listen(event)
        if write:
            agent.run(write, event)

    with apart_from_caller():
        yield forward
