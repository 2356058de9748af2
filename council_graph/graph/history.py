"""A chat's messages: shortened for the call that sorts the latest, and whole as sources for the members."""

from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from council_graph.config.settings import Settings
from council_graph.debate.planning import number_sources
from council_graph.debate.request import SourceText
from council_graph.errors import CouncilInputError
from council_graph.graph.state import AUTHOR
from council_graph.sources.attachments import Attachment, attachments_in, words_in
from council_graph.sources.masking import mask_secrets
from council_graph.sources.unusable import listed

_MOST_EARLIER = 20
_SOURCE_NAMES = {"user": "the asker's earlier messages", "assistant": "what an assistant said in the chat"}


@dataclass(frozen=True)
class Said:
    id: str
    # "user", "assistant" or "council".
    by: str
    text: str
    attachments: Sequence[Attachment] = ()

    def shortened(self, most: int, settings: Settings) -> dict[str, str]:
        """Masked before it is cut, since half a key is not recognised. A request often comes last."""
        text, _ = mask_secrets(self.text[: 2 * settings.max_source_chars], self.id, settings.api_key)
        if len(text) > most:
            text = f"{text[: most // 2]} […] {text[-most // 2 :]}"
        attached = listed([attachment.name for attachment in self.attachments])
        return {"id": self.id, "by": self.by, "text": text, "attached": attached}

    def read_attachments(self, limit: int) -> tuple[list[SourceText], list[str]]:
        sources: list[SourceText] = []
        notes: list[str] = []
        for attachment in self.attachments:
            source, remarks = attachment.read(limit)
            sources, notes = [*sources, source], notes + remarks
            number_sources(sources, [], self.text, limit)  # refused as soon as they are too much
        return sources, notes


def read_history(messages: Sequence[BaseMessage], latest: HumanMessage) -> tuple[list[Said], Said]:
    """The last few messages before `latest`, and `latest`."""
    spoken = [
        m
        for m in messages[: messages.index(latest)]
        if isinstance(m, HumanMessage) or (isinstance(m, AIMessage) and m.text)
    ]
    *earlier, last = (_said(f"M{n}", m) for n, m in enumerate([*spoken[-_MOST_EARLIER:], latest], 1))
    return earlier, last


def as_sources(used: Sequence[Said], limit: int) -> tuple[list[SourceText], list[str]]:
    """The council's own words are never passed off as a source. A file that cannot be read is noted."""
    sources: list[SourceText] = []
    notes: list[str] = []
    for by, name in _SOURCE_NAMES.items():
        if text := "\n\n".join(said.text for said in used if said.by == by and said.text):
            sources.append(SourceText(name=name, text=text))
    for attachment in (attachment for said in used for attachment in said.attachments):
        try:
            source, remarks = attachment.read(limit)
            sources, notes = [*sources, source], notes + remarks
        except CouncilInputError as error:
            notes.append(f"An earlier attachment was left out. {error}")
    return sources, notes


def _said(said_id: str, message: BaseMessage) -> Said:
    if isinstance(message, HumanMessage):
        return Said(said_id, "user", words_in(message.content), attachments_in(message.content))
    if message.name != AUTHOR:
        return Said(said_id, "assistant", message.text)
    # The two ends of a report say nothing, and the prompt has its verdict.
    return Said(said_id, "council", "[A debate's report]" if message.text.startswith("# ") else message.text)
