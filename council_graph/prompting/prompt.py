"""One prompt, kept in parts so that each kind of speaker can lay it out its own way."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from council_graph.debate.record import Source
from council_graph.prompting.schemas import Schema, field_guide
from council_graph.prompting.templates import render


@dataclass(frozen=True)
class Prompt:
    question: str
    sources: Sequence[Source]
    task: str
    # None asks for free text.
    schema: Schema | None
    # For a repair: what was wrong, and the reply that it was wrong with.
    problems: Sequence[str] = ()
    rejected: str = ""

    def material(self, source_files: Mapping[str, Sequence[str]] | None = None) -> str:
        """The part that every prompt of a run starts with."""
        return render(
            "steps/material.md", question=self.question, sources=self.sources, source_files=source_files
        )

    def request(self, *, spell_out_schema: bool = True) -> str:
        """The rest. For a speaker that gets the schema another way, a list of fields is far shorter."""
        reply = render(
            "steps/reply.md",
            schema=self.schema and json.dumps(self.schema, ensure_ascii=False, separators=(",", ":")),
            guide=field_guide(self.schema) if self.schema and not spell_out_schema else None,
            problems=self.problems,
            rejected=self.rejected,
        )
        return f"{self.task}\n\n{reply}".rstrip()

    def text(self, *, spell_out_schema: bool = True) -> str:
        return f"{self.material()}\n\n{self.request(spell_out_schema=spell_out_schema)}"
