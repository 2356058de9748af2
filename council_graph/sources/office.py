"""Word and PowerPoint files as Markdown, written from office-oxide's tree of the document.

Its own Markdown shifts cells that follow a merged one, and puts emphasis and escapes inside figures.
"""

import re
from collections.abc import Iterator
from html import unescape
from itertools import groupby
from typing import Any, Literal

from office_oxide import Document

from council_graph.debate.markup import lowered, raised
from council_graph.sources.charts import STAND_IN, lift_charts
from council_graph.sources.clauses import ClauseNumbers
from council_graph.sources.packages import Parts, pack
from council_graph.sources.unusable import TooLong, listed, too_large

Node = dict[str, Any]

_TEXT = re.compile(rb"<[wa]:t(?: [^<>]*)?>([^<]*)")
_PIECE = re.compile(rb"<(?:\w+:)?(?:p|r|tc|br)[ />]")
# office-oxide would print a form field's default before what was typed over it.
_FIELD_DEFAULT = re.compile(rb"(<w:textInput>(?:<w:type [^<>]*+>)?)<w:default [^<>]*+>")
_MARGIN_TAB = re.compile(rb"<w:ptab [^<>]*+>")  # It would drop this, and fuse the figures on either side.
_MAX_PIECES = 200_000  # Each takes some kilobytes in the tree.
_WIDEST_CELL = 64
_MARGINS = [f"{pages}{edge}" for edge in ("header", "footer") for pages in ("first_page_", "", "even_page_")]


def read_word(parts: Parts, name: str, limit: int) -> tuple[str, list[str]]:
    sections, writer = _open(parts, "docx", name, limit)
    blocks = [writer.blocks(section.get("elements")) for section in sections]
    margins = (
        f"[{key.rpartition('_')[2].title()}] {text}"
        for section in sections
        for key in _MARGINS
        if (text := writer.blocks((section.get(key) or {}).get("content"), " "))
    )
    return "\n\n".join(filter(None, [*blocks, *dict.fromkeys(margins)])) + "\n", writer.notes(name)


def read_slides(parts: Parts, name: str, limit: int) -> tuple[list[tuple[str, str]], list[str]]:
    sections, writer = _open(parts, "pptx", name, limit)
    slides, hidden = [], []
    for number, section in enumerate(sections, start=1):
        text = writer.blocks(section.get("elements"))
        if spoken := writer.blocks(section.get("speaker_notes"), "\n"):
            text = f"{text}\n\n[Speaker notes] {spoken}".lstrip()
        if section.get("hidden"):
            hidden.append(str(number))
        slides.append((f"{number} (hidden)" if section.get("hidden") else str(number), text))
    note = f"{name} has hidden slides, which the council reads marked as hidden: {listed(hidden)}."
    return slides, [note] * bool(hidden) + writer.notes(name)


def _open(parts: Parts, kind: Literal["docx", "pptx"], name: str, limit: int) -> tuple[list[Node], "_Writer"]:
    # Converting a book takes far longer than counting its letters.
    body = [xml for path, xml in parts.items() if not re.search("/(slideLayouts|slideMasters)/", path)]
    runs = (run[1].decode(errors="ignore") for xml in body for run in _TEXT.finditer(xml))
    letters = sum(len(unescape(run).strip()) for run in runs)
    if letters > 2 * limit:
        raise TooLong(letters // 2)  # Word stores a text box twice.
    if (pieces := sum(1 for xml in body for _ in _PIECE.finditer(xml))) > max(_MAX_PIECES, limit // 2):
        raise too_large(name, f"has {pieces:,} paragraphs, cells and runs of text")
    parts, charts = lift_charts(parts)
    package = pack(
        {path: _MARGIN_TAB.sub(b"<w:tab/>", _FIELD_DEFAULT.sub(rb"\1", xml)) for path, xml in parts.items()}
    )
    sections = Document.from_bytes(package, kind).to_ir()["sections"]
    return sections, _Writer(ClauseNumbers(package, kind), charts)


class _Writer:
    def __init__(self, numbers: ClauseNumbers, charts: dict[str, str]) -> None:
        self._numbers, self._charts = numbers, charts
        self._lost_numbers = False

    def notes(self, name: str) -> list[str]:
        note = f"{name} has numbered paragraphs whose numbers could not be read; they are shown as bullets."
        return [note] if self._lost_numbers else []

    def blocks(self, nodes: list[Node] | None, between: str = "\n\n") -> str:
        return between.join(text for node in nodes or [] if (text := self._block(node)).strip())

    def _block(self, node: Node) -> str:
        match node["type"]:
            case "paragraph":
                number, text = self._paragraph(node)
                return f"{number or ''}{text}"
            case "heading":
                number, text = self._paragraph(node)
                return text and f"{'#' * node.get('level', 1)} {number or ''}{text}"
            case "list":
                return "\n".join(self._items(node, depth=0))
            case "table":
                return "\n".join(self._rows(node))
            case "image":
                described = " ".join((node.get("alt_text") or "").split())
                return f"[Picture: {described}]" if described else "[Picture]"
            case "footnote" | "endnote":
                mark = f"{_note_mark(node['type'], node.get('id', 0))}:"
                label = f"[Comment by {node['author']}]" if node.get("author") else mark
                return f"{label} {self.blocks(node.get('content'), ' ')}"
            case "code_block":
                return str(node["content"])
        return self.blocks(node.get("content"))

    def _paragraph(self, node: Node) -> tuple[str | None, str]:
        """Its number and its text."""
        runs = node.get("content") or []
        text = "".join(_span(list(alike)) for _, alike in groupby(runs, _style)).strip()
        text = STAND_IN.sub(lambda mark: self._charts.get(mark[1], ""), text)
        return self._numbers.take("".join(run.get("text") or "" for run in runs)) if text else "", text

    def _items(self, node: Node, depth: int) -> Iterator[str]:
        for item in node.get("items", []):
            first, *rest = item.get("content") or [{"type": "paragraph"}]
            number, text = (
                self._paragraph(first) if first["type"] == "paragraph" else ("", self._block(first))
            )
            if text:
                self._lost_numbers |= bool(node.get("ordered")) and number is None
                yield f"{'  ' * depth}{number or '- '}{text}"
            yield from filter(None, [self.blocks(rest, "\n")])
            if item.get("nested"):
                yield from self._items(item["nested"], depth + 1)

    def _rows(self, table: Node) -> Iterator[str]:
        """A merged cell's text stands in its first place, and the others that it covers are empty."""
        covered_until: dict[int, int] = {}
        for number, row in enumerate(table.get("rows", [])):
            texts: list[str] = []
            for cell in row.get("cells", []):
                while covered_until.get(len(texts), 0) > number:
                    texts.append("")
                text = self.blocks(cell.get("content"), "\n").replace("|", "\\|").replace("\n", "<br>")
                for shown in [text, *[""] * (min(cell.get("col_span", 1), _WIDEST_CELL) - 1)]:
                    covered_until[len(texts)] = number + cell.get("row_span", 1)
                    texts.append(shown)
            yield f"| {' | '.join(texts)} |"
            if number == 0:
                yield "|" + " --- |" * len(texts)


def _style(run: Node) -> tuple[object, ...]:
    return tuple(run.get(key) for key in ("type", "note_id", "vertical_align", "strikethrough", "hyperlink"))


def _span(runs: list[Node]) -> str:
    """Runs of one style: an editor cuts a word or a figure into several."""
    first = runs[0]
    if first["type"] in ("footnote_ref", "endnote_ref"):
        return _note_mark(first["type"], first.get("note_id", 0))
    text = "".join("\n" if run["type"] == "line_break" else run.get("text") or "" for run in runs)
    if not (words := text.strip()):
        return text
    shown = {"superscript": raised, "subscript": lowered}.get(first.get("vertical_align", ""), str)(words)
    if (first.get("hyperlink") or "").startswith("http") and first["hyperlink"] != words:
        shown = f"[{shown}]({first['hyperlink']})"
    if first.get("strikethrough"):
        shown = "\n".join(f"~~{line}~~" for line in shown.split("\n"))
    return text.replace(words, shown, 1)


def _note_mark(kind: str, number: int) -> str:
    return f"[^{'e' * kind.startswith('endnote')}{number}]"
