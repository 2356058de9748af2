"""Text as a reader sees it: raised and lowered figures, and HTML without its tags."""

import html
import re
from functools import partial

_SUPERSCRIPTS = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_SUBSCRIPTS = str.maketrans("0123456789+-−", "₀₁₂₃₄₅₆₇₈₉₊₋₋")
_FIGURE = re.compile(r"[-−+]?[0-9]+")
# Ordinals and trade marks read the same on the line.
_ORNAMENT = re.compile(r"st|nd|rd|th|er|re|e|o|a|TM|\W*")

_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)", re.S | re.I)
# Mail programs and Google Docs strike and raise by a style, and not by a tag.
_STYLES = {"line-through": "s", r"vertical-align: ?super": "sup", r"vertical-align: ?sub": "sub"}
STYLED = r"<span\b(?=[^<>]*?{})[^<>]*+>((?:[^<]|<(?!/?span\b))*+)</span>"
_SHIFTED = re.compile(r"<(sup|sub)\b[^<>]*+>((?:[^<]|<(?!/?su[pb]\b)[^<>]*+>)*+)</\1>", re.I)
_TAG = re.compile(r"<(/?)([a-z!][a-z\d:]*+)(?:[\s/][^<>]*+)?>", re.I)
_CELL = re.compile(r"<t[dh]\b([^<>]*+)>((?:[^<]|<(?!/?t[dh]\b)[^<>]*+>)*+)</t[dh]>", re.I)
_INLINE = re.compile(r"a|abbr|b|cite|code|em|font|i|ins|kbd|mark|small|span|strong|time|u|wbr|o:p")
_STRUCK = ("del", "s", "strike")


def raised(text: str) -> str:
    """So that ten to the sixth is never 106."""
    if _FIGURE.fullmatch(text.strip()):
        return text.translate(_SUPERSCRIPTS)
    return text if _ORNAMENT.fullmatch(text.strip()) else f"^({text})"


def lowered(text: str) -> str:
    if _FIGURE.fullmatch(text.strip()):
        return text.translate(_SUBSCRIPTS)
    return f"_({text})" if text.strip() else text


def without_tags(page: str, *, between_blocks: str = " ") -> str:
    """The words that a browser shows, each on the line that it had, and struck ones between `~~`."""

    def tag(match: re.Match[str]) -> str:
        name, lines = match[2].lower(), "\n" * match[0].count("\n")
        if name in _STRUCK:
            return "~~" + lines
        if name in ("td", "th"):
            return (" | " if match[1] else "") + lines
        return lines if _INLINE.fullmatch(name) else between_blocks + lines

    def shifted(match: re.Match[str]) -> str:
        text = html.unescape(_TAG.sub(tag, match[2]))
        return raised(text) if match[1].lower() == "sup" else lowered(text)

    page = _UNSEEN.sub(lambda match: "\n" * match[0].count("\n"), page)
    for style, name in _STYLES.items():
        page = re.sub(STYLED.format(style), partial(_retagged, name), page, flags=re.I)
    lines = _TAG.sub(tag, _SHIFTED.sub(shifted, page)).split("\n")
    return "\n".join(html.unescape(line).replace("\n", " ") for line in lines)


def _retagged(name: str, span: re.Match[str]) -> str:
    lines = "\n" * span.string.count("\n", span.start(), span.start(1))
    return f"{lines}<{name}>{span[1]}</{name}>"


def read_html(page: str) -> str:
    """A line for each paragraph and for each row of a table."""
    page = _CELL.sub(_on_one_line, " ".join(page.split()))
    lines = without_tags(page, between_blocks="\n").split("\n")
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def _on_one_line(cell: re.Match[str]) -> str:
    """Mail programs put a paragraph in each cell."""
    span = re.search(r"colspan=\W?(\d\d?)", cell[1], re.I)
    rows = re.search(r"rowspan=\W?([2-9]|\d\d)", cell[1], re.I)
    merged = f" (spans {rows[1]} rows)" if rows else ""  # The rows below then have a cell fewer.
    return html.escape(without_tags(cell[2])) + merged + " | " * int(span[1] if span else 1)
