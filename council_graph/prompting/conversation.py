"""What one call says to a model: a list of messages, or the same written out for a reader of plain text."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from council_graph.debate.record import Source
from council_graph.prompting.schemas import Schema, field_guide
from council_graph.prompting.templates import fence, render, wording

Files = Mapping[str, Sequence[str]]
# A function, in OpenAI's form, which LangChain turns into any other provider's.
ToolSpec = dict[str, Any]


@dataclass(frozen=True)
class Exploring:
    # What may be explored, by name; with where it is, for a speaker that has its own tools.
    places: Mapping[str, str]
    most: int
    own_tools: bool = False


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
    exploring: Exploring | None = None
    # They stay defined once no more may be called, as providers require of a history that holds calls.
    tools: Sequence[ToolSpec] = ()
    may_look: bool = True

    def with_results(self, asking: AIMessage, results: Sequence[ToolMessage]) -> "Conversation":
        return replace(self, later=[*self.later, asking, *results])

    def told_to_answer(self) -> "Conversation":
        """Within the last message, since some providers take none from the user after a tool's."""
        *earlier, last = self.later
        told = last.model_copy(update={"content": f"{last.text}\n\n{wording()['lookups']['none_left']}"})
        return replace(self, later=[*earlier, told], may_look=False)

    def without_tools(self) -> "Conversation":
        """What has been looked up becomes part of the task, so that no provider needs the tools defined."""
        parts = [self.task, *map(_written, self.later), wording()["lookups"]["none_left"]]
        return replace(self, task="\n\n".join(parts), later=(), tools=())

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
        opening = f"{self.material(files)}\n\n{self.task}"
        if self.tools:  # nothing that was sent may change, or caches miss and signed reasoning is refused
            return [HumanMessage(f"{opening}\n\n{form}".rstrip()), *self.later]
        *earlier, last = HumanMessage(opening), *self.later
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
        return "\n\n".join(map(_written, self.messages(whole_schema=whole_schema, files=files)))


def _written(message: BaseMessage) -> str:
    if not isinstance(message, AIMessage):
        return message.text
    calls = [f"{call['name']} {json.dumps(call['args'], ensure_ascii=False)}" for call in message.tool_calls]
    return fence("\n".join(calls) or message.text, "reply")
