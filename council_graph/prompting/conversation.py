"""What one call says to a model: a list of messages, or the same written out for a reader of plain text."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from council_graph.debate.record import Source
from council_graph.prompting.schemas import Schema, field_guide
from council_graph.prompting.templates import fence, render

Files = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Conversation:
    question: str
    # The day on which the run began, so that its prompts never change.
    today: str
    sources: Sequence[Source]
    task: str
    # None asks for free text.
    schema: Schema | None
    # The messages that followed the task.
    later: Sequence[BaseMessage] = ()
    # Why the last reply was sent back.
    problems: Sequence[str] = ()
    # False once replies run on or stay blank, which decoding under a schema can cause.
    strict: bool = True

    def sent_back(self, reply: str, problems: Sequence[str], *, strict: bool) -> "Conversation":
        # Providers refuse a message with nothing in it.
        said = AIMessage(reply.strip() or "…")
        correction = HumanMessage(render("steps/repair.md", problems=problems))
        return replace(self, later=[*self.later, said, correction], problems=problems, strict=strict)

    def material(self, files: Files | None = None) -> str:
        """What every call of a run starts with. Sources that are in `files` are named, not quoted."""
        values = {"question": self.question, "today": self.today, "sources": self.sources}
        return render("steps/material.md", **values, source_files=files)

    def messages(self, *, whole_schema: bool, files: Files | None = None) -> list[BaseMessage]:
        """The last ends with the form of the reply: the whole schema, or a far shorter list of its fields."""
        form = render(
            "steps/reply.md",
            schema=self.schema and json.dumps(self.schema, ensure_ascii=False, separators=(",", ":")),
            guide=field_guide(self.schema) if self.schema and not whole_schema else None,
        )
        *earlier, last = HumanMessage(f"{self.material(files)}\n\n{self.task}"), *self.later
        return [*earlier, HumanMessage(f"{last.text}\n\n{form}".rstrip())]

    def illustrated(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        """With the pictures in front, each under its id, where every call has them and a cache can too."""
        parts: list[str | dict[str, Any]] = []
        for source in self.sources:
            if picture := source.picture:
                url = f"data:image/{picture.format};base64,{picture.base64}"
                parts += [
                    {"type": "text", "text": f"{source.id}:"},
                    {"type": "image_url", "image_url": {"url": url}},
                ]
        if not parts:
            return messages
        first, *later = messages
        words = (
            first.content if isinstance(first.content, list) else [{"type": "text", "text": first.content}]
        )
        return [HumanMessage([*parts, *words]), *later]

    def text(self, *, whole_schema: bool = True, files: Files | None = None) -> str:
        return "\n\n".join(
            fence(message.text, "reply") if isinstance(message, AIMessage) else message.text
            for message in self.messages(whole_schema=whole_schema, files=files)
        )
