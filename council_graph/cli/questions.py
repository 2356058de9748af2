"""Put the council's questions to a person at the terminal, and never to a script."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress

from council_graph.config.settings import Settings
from council_graph.debate.result import Question
from council_graph.report.text import one_line


def can_prompt(flags: Namespace) -> bool:
    at_a_terminal = sys.stdin.isatty() and sys.stderr.isatty()
    return at_a_terminal and flags.format != "json" and not os.environ.get("CI")


def asks_by_default(flags: Namespace, settings: Settings) -> bool:
    """A host may run the command in a terminal of its own, and a small model cannot tell what is worth asking."""
    watched = can_prompt(flags) and sys.stdout.isatty() and not flags.quiet
    return watched and settings.defaults.ask is not False and not (settings.hosted or settings.small_model)


def put_questions(questions: Sequence[Question]) -> list[str]:
    """One answer for each. It is blank where the assumption is accepted, as all that remain are by Ctrl-D."""
    with suppress(ImportError):
        import readline  # noqa: F401  (importing it gives `input` line editing)
    from rich.text import Text

    from council_graph.report.terminal import console_for

    console, answers = console_for(sys.stderr), [""] * len(questions)
    console.print("Before the council starts. Enter accepts an assumption.", style="dim")
    with suppress(EOFError):
        for n, question in enumerate(questions):
            console.print(Text(f"\n{n + 1}/{len(questions)} {one_line(question.text)}", "bold"))
            console.print(Text(f"Otherwise it assumes: {one_line(question.assumption)}"))
            answers[n] = input("› " if sys.stdout.isatty() else "")
    console.print()
    return answers
