"""The two ways a council can go wrong: what it was given, and what happened while it ran."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

    from council_graph.debate.result import Result


class CouncilInputError(ValueError):
    """The question, a setting or a file is wrong. The message names the cause and the fix."""


class CouncilRunError(RuntimeError):
    """The debate stopped short of a verdict. `result` holds everything that was finished."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[type[CouncilRunError], tuple[str, Result]]:
        return type(self), (str(self), self.result)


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
