"""The files in a chat message, in the shapes that chat clients send. A link, a path or an id is never opened."""

import mimetypes
from base64 import b64decode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote_to_bytes

from council_graph.debate.request import SourceText
from council_graph.sources.files import read_upload
from council_graph.sources.unusable import Unusable, damaged, printable

Content = str | Sequence[str | Mapping[str, Any]]

_TEXT_BLOCKS = ("text", "input_text")
# LangChain, OpenAI and Anthropic each keep a file's fields one level down, under keys of their own.
_NESTS = ("metadata", "extras", "file", "source", "image_url")


@dataclass(frozen=True)
class Attachment:
    name: str
    _fields: Mapping[str, Any] = field(repr=False)

    def read(self, limit: int) -> tuple[SourceText, list[str]]:
        """As `--file` would read it, with the notes on what could not be read."""
        return read_upload(self._data(), self.name, limit)

    def _data(self) -> bytes:
        if "" in (self._fields.get("base64"), self._fields.get("data")):
            return b""
        given = _first(self._fields, "base64", "data", "file_data", "url", "image_url")
        if not given and isinstance(self._fields.get("text"), str):
            return str(self._fields["text"]).encode(errors="replace")
        if self._fields.get("type") == "text":
            return given.encode(errors="replace")
        if given.startswith("data:"):
            header, _, given = given.partition(",")
            if not header.endswith(";base64"):
                return unquote_to_bytes(given.encode(errors="replace"))
        elif not _first(self._fields, "base64", "data", "file_data"):
            raise Unusable(
                f"{self.name} came as a link or an id, which is never opened. Attach the file itself."
            )
        try:
            return b64decode("".join(given.split()) + "==", altchars=b"-_")
        except ValueError:
            raise damaged(self.name) from None


def words_in(content: Content) -> str:
    texts = [block if isinstance(block, str) else _first(block, "text") for block in _blocks(content, True)]
    return "\n\n".join(texts).strip()


def attachments_in(content: Content) -> list[Attachment]:
    attachments = []
    for number, block in enumerate(_blocks(content, False), 1):
        fields = dict(block)
        for nest in _NESTS:
            fields |= block[nest] if isinstance(block.get(nest), Mapping) else {}
        kind = _first(fields, "mime_type", "mimeType", "media_type", "mediaType")
        name = _first(fields, "filename", "name", "title").strip()
        name = name or f"attachment {number}{mimetypes.guess_extension(kind) or ''}"
        attachments.append(Attachment(printable(name[-300:])[-300:], fields))
    return attachments


def _blocks(content: Content, of_text: bool) -> list[Any]:
    blocks = [content] if isinstance(content, str) else content
    return [b for b in blocks if (isinstance(b, str) or b.get("type") in _TEXT_BLOCKS) == of_text]


def _first(fields: Mapping[str, Any], *keys: str) -> str:
    return next((value for key in keys if isinstance(value := fields.get(key), str) and value), "")
