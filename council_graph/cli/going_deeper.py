"""Take up the offer to go deeper on the spot, in an interactive terminal."""

import re
from collections.abc import Callable
from contextlib import suppress

from council_graph.cli.failure import complain
from council_graph.errors import CouncilInputError
from council_graph.report.result import Result
from council_graph.report.text import one_line


def ask_until_done(result: Result, ask: Callable[[str, str | None], object]) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  (importing it gives `input` line editing and history)
    example = one_line(result.members[0].id)
    print(f"\nAsk the moderator a follow-up, or a member: “@{example} why?”. Enter ends.")
    while text := _read_line():
        addressed = re.match(r"@([^\s:,]+)[\s:,]*(.*)", text)
        try:
            ask(*((addressed[2], addressed[1]) if addressed else (text, None)))
        except CouncilInputError as error:
            complain(str(error))


def _read_line() -> str:
    print()
    try:
        return input("› ").strip()
    except (EOFError, KeyboardInterrupt):
        print()
        return ""
