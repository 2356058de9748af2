"""A PDF's pages as text, with a warning for each page that may be misread.

liteparse keeps tables and follows columns, but reads 10⁶ as 106 and can drop a figure. PDFium gives every glyph
and where it stands, in the order drawn. So a page has liteparse's layout only if that holds PDFium's figures.
"""

import re
import textwrap
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from unicodedata import normalize

import pypdfium2
from ftfy.fixes import fix_surrogates
from liteparse import LiteParse, ParsedPage

from council_graph.debate.markup import raised
from council_graph.sources.unusable import TooLong, encrypted, listed

_PDFIUM = threading.Lock()  # PDFium is not thread-safe.
_PAGES_AT_ONCE = 10
_AFTER_DIGIT = re.compile(r"(?<=[0-9])([.,]?)\s*+(?=[-−]?[0-9])")
# Raised figures that touch a number: a power after it, or the mark of a footnote before it.
_POWER = re.compile(r"([0-9][0-9.,]*+|(?=[⁰¹²³⁴-⁹]{1,3}[0-9]))([⁻⁰¹²³⁴-⁹]++)([0-9]*+)")
_EMPHASIS = re.compile(r"\\([*_])|\*")  # It is set line by line, even in the middle of a word.

_DOUBTS = {
    "struck": "struck-out text, which is read as if it stood",
    "layout": "columns or a table whose layout could not be kept",
    "garbled": "text in a font that cannot be decoded",
}


def read_pages(data: bytes, name: str, limit: int) -> tuple[list[tuple[str, str]], list[str]]:
    """Each page's number and text, and notes for the user."""
    pages, doubts, length = [], defaultdict(list), 0
    with _PDFIUM, closing(_open(data, name)) as pdf:
        for page in _parse(data, len(pdf)):
            with closing(pdf[page.page_num - 1]) as glyphs:
                text, is_laid_out = _text(page, glyphs.get_textpage())
            for doubt in _doubts(page, is_laid_out):
                doubts[doubt].append(str(page.page_num))
            pages.append((str(page.page_num), "\n".join([text, *_entries(page, text)]).replace("\0", "")))
            length += len(pages[-1][1]) + len("[Page 1]")
            if length > limit:
                raise TooLong(length)
    return pages, [f"{name} has {_DOUBTS[doubt]}, on page {listed(at)}." for doubt, at in doubts.items()]


def _open(data: bytes, name: str) -> Any:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise encrypted(name) from error
        raise


def _parse(data: bytes, page_count: int) -> Iterator[ParsedPage]:
    parser = LiteParse(
        output_format="markdown",
        ocr_enabled=False,
        quiet=True,
        max_pages=page_count,
        image_mode="off",
        keep_headers_footers=True,
        preserve_very_small_text=True,
        include_complexity=True,
        extract_links=False,
        extract_annotations=True,
        extract_form_fields=True,
        extract_vector_graphics=True,
    )
    for batch in parser.parse_batches(data, _PAGES_AT_ONCE):
        yield from batch.result.pages


def _has_columns(page: ParsedPage) -> bool:
    return bool(page.complexity and page.complexity.layout and page.complexity.layout.column_count > 1)


def _has_table(page: ParsedPage) -> bool:
    return "\n|---" in page.markdown


def _text(page: ParsedPage, glyphs: Any) -> tuple[str, bool]:
    """The text, and whether it has the page's layout."""
    drawn, laid_out = _as_drawn(glyphs), _laid_out(page)
    powers = Counter(_POWER.findall(drawn))
    for parts, count in powers.items():
        figures = " *".join(re.escape(normalize("NFKC", part)).replace("−", "[-−]") for part in parts if part)
        flat = rf"(?<![0-9]){figures}(?![0-9])"
        if len(re.findall(flat, laid_out)) == count:
            laid_out = re.sub(flat, "".join(parts), laid_out)
    lost = _digits(glyphs.get_text_bounded()) - _digits(laid_out) or powers - Counter(
        _POWER.findall(laid_out)
    )
    # Among columns, liteparse takes whole paragraphs for a table's cells.
    return (drawn, False) if lost or (_has_columns(page) and _has_table(page)) else (laid_out, True)


def _laid_out(page: ParsedPage) -> str:
    """The plain text keeps a table's cells in their places. Only the Markdown follows columns."""
    if not _has_columns(page):
        return re.sub(r"\n{3,}", "\n\n", textwrap.dedent(page.text)).strip("\n")
    kept = _letters(page.markdown)
    margins = [item.text for item in page.text_items if _letters(item.text) not in kept]
    return "\n".join([_EMPHASIS.sub(r"\1", page.markdown).strip(), *margins])


def _as_drawn(glyphs: Any) -> str:
    # Glyph by glyph, since the page's text as a whole leaves some out and so loses their numbering.
    text = "".join(chr(pypdfium2.raw.FPDFText_GetUnicode(glyphs, n)) for n in range(glyphs.count_chars()))
    pieces, done = [], 0
    for gap in _AFTER_DIGIT.finditer(text):
        digit, end = gap.start() - 1, gap.end()
        while end < len(text) and text[end] in "-−0123456789" and _is_raised(glyphs, end, beside=digit):
            end += 1
        if digit >= done and (power := text[gap.end() : end]).strip("-−"):
            pieces += [text[done : gap.start()], gap[1], raised(power)]
            done = end
        start = gap.start()
        while start > done and text[start - 1].isdecimal() and _is_mark(glyphs, start - 1, before=gap.end()):
            start -= 1
        if start < gap.start():
            pieces += [text[done:start], raised(text[start : gap.start()])]
            done = gap.start()
    text = fix_surrogates("".join([*pieces, text[done:]]))
    return text.replace("\x02", "-\n").replace("\r\n", "\n")  # U+0002 is a hyphen that ends a line


def _is_raised(glyphs: Any, index: int, *, beside: int) -> bool:
    """By the font's box and not the ink's, since an old-style 9 hangs lower than the 0 beside it."""
    _, bottom, right, top = glyphs.get_charbox(beside, loose=True)
    its_left, its_bottom, _, its_top = glyphs.get_charbox(index, loose=True)
    height = top - bottom
    follows = right - height / 5 < its_left < right + height * (index - beside) / 2
    is_no_larger = its_top - its_bottom < 1.1 * height  # a figure after CO₂ stands higher too
    return bool(follows and is_no_larger and bottom + height / 5 < its_bottom < top - height / 5)


def _is_mark(glyphs: Any, index: int, *, before: int) -> bool:
    left, bottom, _, top = glyphs.get_charbox(before, loose=True)
    _, its_bottom, its_right, its_top = glyphs.get_charbox(index, loose=True)
    height = top - bottom
    is_near = left - height * (before - index) / 2 < its_right < left + height / 5
    is_small = its_top - its_bottom < 0.9 * height
    return bool(is_near and is_small and bottom + height / 5 < its_bottom < top - height / 5)


def _digits(text: str) -> Counter[str]:
    return Counter(filter(str.isdecimal, normalize("NFKC", text)))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def _entries(page: ParsedPage, text: str) -> Iterator[str]:
    """What was filled in or written on the page, and is not in its text."""
    for field in page.form_fields or []:
        label = field.alternate_name or field.name
        if field.type == "checkbox":
            yield f"[Form field] {label}: {'ticked' if field.checked else 'not ticked'}"
        elif field.type == "radio":
            yield from [f"[Form field] {label}: {field.export_value or field.value}"] * bool(field.checked)
        elif (value := ", ".join(field.selected_options) or field.value) and not _stands_once(value, text):
            yield f"[Form field] {label}: {' '.join(value.split())}"
    for note in page.annotations or []:
        if note.contents and note.subtype not in ("link", "widget", "popup") and note.contents not in text:
            yield f"[Comment] {' '.join(note.contents.split())}"


def _stands_once(value: str, text: str) -> bool:
    """A short value such as "No" may be on the page for another reason."""
    return len(value) > 4 and text.count(value) == 1


def _doubts(page: ParsedPage, is_laid_out: bool) -> Iterator[str]:
    if page.complexity and page.complexity.is_garbled:
        yield "garbled"
    if not is_laid_out and (_has_columns(page) or _has_table(page)):
        yield "layout"
    lines = page.vector_graphics.lines if page.vector_graphics else []
    if any(note.subtype == "strikeout" for note in page.annotations or []) or any(
        abs(line.y1 - line.y2) < 1
        and 0.4 < (line.y1 - item.y) / (item.height or 1) < 0.68
        and item.x - 2 < min(line.x1, line.x2) < max(line.x1, line.x2) - 8 < item.x + item.width - 6
        for line in lines[:1000]
        for item in page.text_items[:1000]
    ):
        yield "struck"
