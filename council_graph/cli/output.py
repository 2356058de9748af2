"""Where results go: standard output, or the file that `-o` names."""

import os
import sys
from argparse import Namespace
from contextlib import suppress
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
    if path.is_file() and any(_reads(name, path) for name in filter(None, inputs)):
        raise CouncilInputError(f"--output {path} would replace a file that is read. Name another file.")


def _reads(given: str | Path, file: Path) -> bool:
    from council_graph.sources.folders import walk  # `show` starts sooner without it

    with suppress(OSError, ValueError, RuntimeError):  # a missing input has an error of its own
        if given == "-":
            return os.path.samestat(os.fstat(sys.stdin.fileno()), file.stat())
        path = Path(given).expanduser()
        if not path.is_dir():
            return path.samefile(file)
        if file.resolve().is_relative_to(path.resolve()):
            return any(not left_out and file.samefile(path / name) for name, left_out in walk(path))
    return False


def deliver(text: str, flags: Namespace, *, is_markdown: bool = True) -> None:
    if flags.output:
        try:
            flags.output.write_text(text, encoding="utf-8")
            return
        except OSError as error:
            complain(f"Cannot write {flags.output} ({error.strerror}), so the result is printed instead.")
    if is_markdown and is_for_a_person(flags):
        from council_graph.report.terminal import show_markdown

        show_markdown(text, sys.stdout)
    else:
        sys.stdout.write(text if text.endswith("\n") else text + "\n")


def is_for_a_person(flags: Namespace) -> bool:
    return flags.format == "markdown" and not flags.output and sys.stdout.isatty()
