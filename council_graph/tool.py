"""The council as a tool that an agent can call."""

from typing import Any, Unpack

from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import BaseModel, Field

from council_graph.api import aconvene
from council_graph.arguments import Arguments, DebateArguments
from council_graph.concurrency import run_blocking
from council_graph.debate.request import SourceText
from council_graph.errors import CouncilInputError, CouncilRunError
from council_graph.prompting.templates import wording
from council_graph.report.markdown import render_verdict


def as_tool(**arguments: Unpack[DebateArguments]) -> BaseTool:
    """A tool named `council`. It takes `convene`'s arguments, and those given here beat the agent's."""
    fixed = Arguments.checked(arguments, DebateArguments).given
    words = wording()["tool"]

    class Matter(BaseModel):
        question: str = Field(description=words["question"])
        mode: str | None = Field(None, description=words["mode"])
        options: list[str] | None = Field(None, description=words["options"])
        sources: list[SourceText] | None = Field(None, description=words["sources"])

    async def consult(question: str, **chosen: Any) -> tuple[str, dict[str, Any]]:
        sources = [*fixed.get("sources", []), *(chosen.get("sources") or [])]
        merged: Any = {**chosen, **fixed, "sources": sources}
        try:
            result = await aconvene(question, **merged)
        except (CouncilInputError, CouncilRunError) as error:
            raise ToolException(str(error)) from error
        return render_verdict(result), result.model_dump(mode="json")

    return StructuredTool(
        name="council",
        description=words["description"],
        args_schema=Matter,
        func=lambda question, **chosen: run_blocking(consult(question, **chosen)),
        coroutine=consult,
        response_format="content_and_artifact",
        handle_tool_error=True,
    )
