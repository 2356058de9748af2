"""`council mcp`."""

from argparse import Namespace
from importlib.util import find_spec

from council_graph.concurrency import run_blocking
from council_graph.errors import CouncilInputError
from council_graph.mcp.roots import settle


def mcp(flags: Namespace) -> int:
    if not find_spec("mcp"):
        raise CouncilInputError("council mcp needs the mcp extra. In the checkout, run: pip install '.[mcp]'")
    roots = settle(flags.root)
    from council_graph.mcp.server import serve
    from council_graph.mcp.tools import Tools

    run_blocking(serve(Tools(roots)))
    return 0
