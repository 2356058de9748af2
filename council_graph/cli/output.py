"""Where results go: standard output, or the file that `-o` names."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from council_graph.cli.failure import complain
from council_graph.errors import CouncilInputError


def check_destination(flags: Namespace, *inputs: str | Path | None) -> None:
    """Before any call is paid for."""
    path = flags.output
    if path is None:
        return
    if path.is_dir():
        raise CouncilInputError(f"--output {path} is a folder. Name a file.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise CouncilInputError(f"Cannot write --output {path}: its folder is missing or read-only.")
    if path.is_file() and any(Path(name).resolve() == path.resolve() for name in filter(None, inputs)):
        raise CouncilInputError(f"--output {path} would replace a file that is read. Name another file.")


def deliver(text: str, flags: Namespace) -> None:
    if flags.output:
        try:
            flags.output.write_text(text, encoding="utf-8")
            return
        except OSError as error:
            complain(f"Cannot write {flags.output} ({error.strerror}), so the result is printed instead.")
    if is_for_a_person(flags):
        from council_graph.report.terminal import show_markdown

        show_markdown(text, sys.stdout)
    else:
        sys.stdout.write(text if text.endswith("\n") else text + "\n")


def is_for_a_person(flags: Namespace) -> bool:
    return flags.format == "markdown" and not flags.output and sys.stdout.isatty()
