"""The numbers that Word and PowerPoint print before clauses and headings, which the file does not store.

office-oxide shows clause 2.1 as 10 and a numbered heading with no number. anydoc counts as Word does, but
fuses superscripts and shows hidden text. So anydoc gives the numbers alone, and a paragraph's words find its own.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Literal

import anydoc

_ROMAN = dict(m=1000, cm=900, d=500, cd=400, c=100, xc=90, l=50, xl=40, x=10, ix=9, v=5, iv=4, i=1)  # noqa: C408


class ClauseNumbers:
    def __init__(self, package: bytes, kind: Literal["docx", "pptx"]) -> None:
        self._by_words: defaultdict[str, deque[str]] = defaultdict(deque)
        document = anydoc.to_document(package, kind)
        self._collect(document.blocks)
        for note in document.notes:
            self._collect(note.blocks)

    def take(self, text: str) -> str | None:
        """The number of the next paragraph with this text, as "4.1 ". Empty if it has none, None if unknown."""
        numbers = self._by_words[_words(text)]
        return numbers.popleft() if numbers else None

    def _collect(self, blocks: Iterable[anydoc.Block], number: str = "") -> None:
        for block in blocks:
            if block.content and _text(block.content).strip():
                self._by_words[_words(_text(block.content))].append(number)
                # A heading's number comes as its first words.
                if block.kind == "heading" and (rest := _words(_text(block.content[1:]))):
                    self._by_words[rest].append(_text(block.content[:1]))
            elif block.list:
                for count, item in enumerate(block.list.items, block.list.start):
                    label = item.marker_label or _label(block.list.marker, count)
                    self._collect(item.blocks, "" if block.list.marker == "bullet" else f"{label} ")
            elif block.table:
                for slot in (slot for row in block.table.grid for slot in row):
                    self._collect(slot.cell.blocks if slot.cell else [])
            else:
                self._collect(block.blocks or [])
            number = ""


def _text(inlines: Iterable[anydoc.Inline]) -> str:
    return "".join(inline.text or _text(inline.content or []) for inline in inlines)


def _words(text: str) -> str:
    """Only the first, since the two libraries differ on hidden text, fields and equations."""
    return re.sub(r"[\W_]", "", text)[:40]


def _label(marker: str, count: int) -> str:
    label = str(count)
    if marker.endswith("alpha") and 0 < count < 4000:
        laps, letter = divmod(count - 1, 26)
        label = chr(ord("a") + letter) * (laps + 1)
    elif marker.endswith("roman") and 0 < count < 4000:
        label = ""
        for letters, worth in _ROMAN.items():
            times, count = divmod(count, worth)
            label += letters * times
    return f"{label.upper() if marker.startswith('upper') else label}."
