"""What the council must know of a coding agent's program.

No text of a user's or a model's goes into its arguments: on Windows, `cmd.exe` reads those of a `.cmd` shim.
"""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from council_graph.prompting.schemas import Schema
from council_graph.sources.secrets import SECRET_FOLDERS, SECRET_PATTERNS
from council_graph.speakers.base import Response
from council_graph.speakers.process import Exit

# In the scratch folder. It replaces the agent's own system prompt, which is long, and about writing code.
INSTRUCTIONS = "council-instructions.md"
# Names in an explored folder that stay unread, where an agent has a way to say so.
OFF_LIMITS = (".council", ".git", *sorted(SECRET_FOLDERS), *SECRET_PATTERNS)


@dataclass(frozen=True)
class Job:
    prompt: str
    instructions: str
    # Only for a program that `takes_schema`.
    schema: Schema | None
    # The folders and files that it may read.
    places: Sequence[Path]


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    prompt: str
    variables: dict[str, str] = field(default_factory=dict)
    # By their paths in the scratch folder.
    files: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    message: str
    # The HTTP status that the agent's own provider gave.
    status: int | None = None


@dataclass(frozen=True)
class Program:
    name: str
    title: str
    package: str
    login: str
    launch: Callable[[Job], Launch]
    # None, if what it printed is neither a reply nor one of its own errors.
    read: Callable[[Exit], Response | Failure | None]
    takes_schema: bool = False

    def find(self) -> str | None:
        """Never in the working folder, where Windows looks first: that may be a stranger's project."""
        path = shutil.which(self.name)
        return path if path and Path(path).is_absolute() else None


def objects_in(printed: str) -> Iterator[dict[str, Any]]:
    """The JSON objects that start a line, among whatever else a program logs."""
    decoder, text, start = json.JSONDecoder(), f"\n{printed}", 0
    while start := text.find("\n{", start) + 1:
        with suppress(ValueError):
            found, start = decoder.raw_decode(text, start)
            yield found
