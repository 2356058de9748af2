"""The error for bad input, and how to word one."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class CouncilInputError(ValueError):
    """The question, a setting or a file is wrong. The message names the cause and the fix."""


class Obstructed(CouncilInputError):
    """A stored run can go on once `problem` is fixed. An evaluation goes on by a command of its own."""

    def __init__(self, problem: str, run_id: str) -> None:
        super().__init__(f"{problem} Fix that, then run: council resume {run_id}")
        self.problem = problem


class Unguarded(CouncilInputError):
    """What `--guarded` will not do, since the user has not been asked."""

    def __init__(self, deed: str, command: str = "it") -> None:
        super().__init__(
            f"--guarded does not {deed}. If the user wants that, run {command} without --guarded."
        )


def unknown(kind: str, name: str, known: Iterable[str]) -> CouncilInputError:
    names = list(known)
    nearest = get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return CouncilInputError(f"Unknown {kind} {name[:80]!r}.{hint} Choose from: {', '.join(names)}.")


def describe(error: ValidationError) -> str:
    """Pydantic's complaints on one line, by field, without the input that might hold a secret."""
    problems = []
    for problem in error.errors()[:6]:
        field = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems)
