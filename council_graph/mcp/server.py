"""Put the tools on the SDK's server, and serve them on standard input and output."""

import asyncio
import traceback
from collections.abc import Awaitable, Callable
from functools import wraps
from importlib import metadata
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from council_graph.errors import CouncilInputError
from council_graph.mcp.tools import Tools
from council_graph.mcp.words import WORDS, say

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# It adds to the store, and may call a provider or search the web.
_DEBATES = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=True)
_ANNOTATIONS = {
    "convene": _DEBATES,
    "answer": _DEBATES,
    "result": _READS,
    "followup": _DEBATES,
    "revisit": _DEBATES,
    "list_decisions": _READS,
    "outcome": ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False),
}


def build_server(tools: Tools) -> MCPServer:
    server = MCPServer(
        "council",
        title="Council Graph",
        version=metadata.version("council-graph"),
        instructions=say("instructions", roots=", ".join(map(str, tools.roots.folders)) or "none"),
        log_level="WARNING",
    )
    for name, annotations in _ANNOTATIONS.items():
        # With structured output too, clients would show a model each prompt twice, or escaped as JSON.
        server.add_tool(
            _explaining(getattr(tools, name)),
            description=WORDS["tools"][name].strip(),
            annotations=annotations,
            structured_output=False,
        )
    return server


async def serve(tools: Tools) -> None:
    try:
        # Shielded, since a read of standard input cannot be cancelled, and a signal must not wait for it.
        await asyncio.shield(build_server(tools).run_stdio_async())
    finally:
        await tools.jobs.stop()


def _explaining(tool: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    """The SDK hides the text of any error but its own."""

    @wraps(tool)
    async def explained(**arguments: Any) -> Any:
        try:
            return await tool(**arguments)
        except (CouncilInputError, OSError) as error:
            names_a_command = any(f"council {word}" in str(error) for word in ("resume", "list", "revisit"))
            raise ToolError(f"{error}\n{say('commands')}" if names_a_command else str(error)) from None
        except Exception as error:
            traceback.print_exc()
            raise ToolError(f"{type(error).__name__}: {error}. The server's log has the details.") from None

    return explained
