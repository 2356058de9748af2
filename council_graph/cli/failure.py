"""How the command fails: a line on standard error, and an exit status."""

import sys
from contextlib import suppress

from council_graph.report.text import printable

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def complain(message: str) -> None:
    with suppress(OSError):
        print(f"council: {printable(message)}", file=sys.stderr, flush=True)
