"""Turn parsed flags into the arguments that Python callers give, and back into a command."""

import os
import shlex
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from council_graph.cli.parser import GUARDED
from council_graph.config.arguments import Arguments, DebateArguments
from council_graph.errors import CouncilInputError
from council_graph.paths import project_root
from council_graph.sources.text import decode

# The most that a character takes in UTF-8 or UTF-16.
_BYTES_A_CHARACTER = 4
# Settings for an agent at a shell, which Python has no keyword for.
_ONLY_FLAGS = ("guarded", "wait")


def arguments_from(flags: Namespace, text: str | None = None) -> Arguments:
    known = DebateArguments.__optional_keys__
    given = {key: value for key, value in vars(flags).items() if key in known and value is not None}
    if [text, *given.get("files", [])].count("-") > 1:
        raise CouncilInputError('Standard input can be read once, but "-" is given twice.')
    checked = Arguments.checked({**given, "store": True}, DebateArguments)
    checked.given.update({key: True for key in _ONLY_FLAGS if getattr(flags, key, False)})
    return replace(checked, stdin=sys.stdin.buffer if "-" in given.get("files", []) else None)


def text_or_stdin(text: str, limit: int) -> str:
    if text != "-":
        return text
    data = sys.stdin.buffer.read(limit * _BYTES_A_CHARACTER + 1)
    if len(data) > limit * _BYTES_A_CHARACTER:
        raise CouncilInputError(
            f"Standard input is over the limit of {limit:,} characters. See --max-source-chars."
        )
    return decode(data, "Standard input")


def resume_command(run_id: str, flags: Namespace) -> str:
    """It repeats the flags that a stored run is not trusted to remember."""
    words = ["resume", run_id]
    if flags.model and flags.model != "host":
        words += ["--model", flags.model]
    for path in flags.explore or []:
        words += ["--explore", lasting_path(Path(path).expanduser())]
    if flags.journal and not _in_project(flags.journal):
        words += ["--journal", flags.journal.resolve().as_posix()]
    return command_line(words, flags)


def command_line(start: list[str], flags: Namespace) -> str:
    """`start`, then the flags for seats, the address and the output, but never a password in a URL."""
    words = [GUARDED, *start] if "guarded" in flags else list(start)
    if flags.models:
        words += ["--models", flags.models]
    if flags.moderator_model:
        words += ["--moderator-model", flags.moderator_model]
    for pair in flags.member_models or []:
        words += ["--member-model", pair]
    if flags.base_url:
        words += ["--base-url", "URL" if "@" in flags.base_url or "?" in flags.base_url else flags.base_url]
    if flags.format != "markdown":
        words += ["--json"] if flags.format == "json" else ["--format", flags.format]
    if getattr(flags, "verdict_only", False):
        words.append("--verdict-only")
    if flags.output:
        words += ["--output", lasting_path(flags.output)]
    return f"{os.environ.get('COUNCIL_COMMAND') or 'council'} {shlex.join(words)}"


def lasting_path(path: Path) -> str:
    """Relative within the project, so that a command still works after the project's folder is renamed."""
    # With forward slashes, which Windows takes too, it seldom needs quotes, on which shells differ.
    if _in_project(path):
        return f"./{Path(os.path.relpath(path.resolve())).as_posix()}".removesuffix("/.")
    return path.resolve().as_posix()


def _in_project(path: Path) -> bool:
    return path.resolve().is_relative_to(project_root())
