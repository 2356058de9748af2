"""One prompt, kept in parts so that each kind of speaker can lay it out its own way."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from council_graph.debate.record import Source
from council_graph.prompting.schemas import Schema
from council_graph.prompting.templates import render


@dataclass(frozen=True)
class Prompt:
    question: str
    sources: Sequence[Source]
    task: str
    schema: Schema
    # For a repair: what was wrong, and the reply that it was wrong with.
    problems: Sequence[str] = ()
    rejected: str = ""

    def material(self, source_files: Mapping[str, Sequence[str]] | None = None) -> str:
        """The part that every prompt of a run starts with."""
        return render(
            "steps/material.md", question=self.question, sources=self.sources, source_files=source_files
        )

    def request(self, *, spell_out_schema: bool = True, indent: int | None = None) -> str:
        """The rest. Under constrained decoding a list of fields does the schema's job in far fewer tokens."""
        reply = render(
            "steps/reply.md",
            schema=json.dumps(self.schema, ensure_ascii=False, separators=(",", ":"), indent=indent),
            guide=None if spell_out_schema else _guide(self.schema),
            problems=self.problems,
            rejected=self.rejected,
        )
        return f"{self.task}\n\n{reply}"

    def text(self, *, spell_out_schema: bool = True) -> str:
        return self._in_full if spell_out_schema else self._text(spell_out_schema=False)

    @cached_property
    def _in_full(self) -> str:
        """Wanted twice: to be sent, and then to be counted."""
        return self._text(spell_out_schema=True)

    def _text(self, *, spell_out_schema: bool) -> str:
        return f"{self.material()}\n\n{self.request(spell_out_schema=spell_out_schema)}"


def _guide(schema: Schema) -> list[tuple[str, str]]:
    guide: list[tuple[str, str]] = []
    for name, field in schema.get("properties", {}).items():
        # A lightweight reply nests each member's fields under its id.
        guide += [(name, field["description"])] if "description" in field else _guide(field)
    return guide
