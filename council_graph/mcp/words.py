"""What the client's model reads, from `prompts/mcp.toml`."""

import tomllib
from typing import Any

from pydantic import Field

from council_graph.paths import PROMPTS

WORDS: dict[str, dict[str, str]] = tomllib.loads((PROMPTS / "mcp.toml").read_text(encoding="utf-8"))


def say(reply: str, **values: object) -> str:
    return WORDS["replies"][reply].format(**values).strip()


def about(argument: str) -> Any:
    return Field(description=WORDS["arguments"][argument])
