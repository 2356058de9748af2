"""The ways in which a source can be read, and so quoted. Each keeps every word on its line."""

import re
from collections import Counter
from collections.abc import Iterator

from council_graph.debate.folding import CURRENCY
from council_graph.debate.markup import STYLED, without_tags

STRUCK = re.compile(
    r"(?<!~)~~(?![\s~])(?:[^~\n]|~(?!~)|\n(?!\n))++(?<!\s)~~"
    r"|<(del|s|strike)\b[^<>]*+>(?:[^<]|<(?!/?\1\b))*+</\1>|" + STYLED.format("line-through"),
    re.I,
)
_INLINE_MARKUP = [
    re.compile(r"`(?P<words>[^`]++)`"),
    re.compile(r"\[(?P<words>[^\[\]]++)\]\((?:[^()\s\[]|\([^()\s]*+\))++(?: \"[^\"\n]*+\")?\)"),
    re.compile(r"(?<![\w\]])\[(?P<words>[^\[\]]++)\]\[[\w -]*+\]"),
    re.compile(r"(?<![a-z\d*\\])(\*{1,3})(?!\s)(?P<words>[^*]++)(?<![\s\\])\1(?![a-z\d*])", re.I),
    re.compile(r"(?<![\w\\])(_{1,2})(?!\s)(?P<words>[^_]++)(?<![\s\\])\1(?!\w)"),
    re.compile(r"\\(?P<words>[!-/:-@\[-`{-~]|$)", re.M),
    # The mark of a footnote, where it cannot be a power.
    re.compile(r"(?P<words>)\[\^\w++\]"),
    re.compile(rf"(?P<words>[.,;:%”]|[^\W\d]{{3}}|{CURRENCY}\d[\d.,]*+)[⁰¹²³⁴-⁹]++"),
]
# What starts each line of a wrapped comment, a block quote or a list.
_LINE_LEADER = re.compile(rf"^[ \t]*+(?:(?:> ?)++|#++|//++|[-*•] (?! *+{CURRENCY}?\.?\d))", re.M)
_HTML = re.compile(r"</[a-z][a-z\d]*>|<br\b|&(?:[a-z]{2,8}|#\w{2,6});", re.I)
_TABLE_RULE = re.compile(r"^[ |:]*+-[- :]*+\|[-| :]*+$", re.M)
_BARS = re.compile(r"(?<!\\)\|(?:[ \t]*+\|)*+")
_CELL_END = re.compile(r'("[^"]*+")|,')
_FORMULA = re.compile(r" ?\{[A-Z]{1,3}\d++=(?:[^{}\n]|\{[^{}\n]*+\})*+\}")
_PAGE = re.compile(r"\[Page \d+\]")
_PAGE_NUMBER = re.compile(r"\W*+(?:page ?)?0(?: ?(?:of|/) ?0)?\W*+")
_EDGE_LINES = 3
_HYPHEN = re.compile(r"(?<=[^\W\d])[-‐‑](\s*\n\s*+)?([^\W\d]++)")


def readings(name: str, text: str) -> Iterator[str]:
    """As it is written, and as it reads without its markup, its table's bars and its page breaks."""
    if _is_csv(name, text):
        values = _FORMULA.sub("", text)
        yield _CELL_END.sub(lambda cell: cell[1] or ", ", text)
        yield _CELL_END.sub(lambda cell: cell[1] or ", ", values)
        for between in (", ", " ", " | "):
            yield _CELL_END.sub(lambda cell: cell[1][1:-1] if cell[1] else between, values)  # noqa: B023
        return
    if is_paged(text):
        yield _without_page_edges(text)
        yield _without_page_edges(text, keep_repeated=True)  # what pages repeat may be the text itself
    if name.lower().endswith((".html", ".htm")):
        yield without_tags(text)  # first, so that a quote's sentence is shown without tags
    yield text
    shown = STRUCK.sub(_line_breaks, without_tags(text) if _HTML.search(text) else text)
    shown = _LINE_LEADER.sub("", _without_page_edges(shown) if is_paged(shown) else shown)
    yield without_markup(shown)
    has_rule = _TABLE_RULE.search(shown)
    rows = _TABLE_RULE.sub("", shown).split("\n")
    for between in (" ", ", "):
        lines = (
            _BARS.sub(between, row.strip(" |")) if has_rule or row.rstrip().endswith("|") else row
            for row in rows
        )
        yield without_markup("\n".join(lines)) if "|" in shown else text


def without_markup(text: str) -> str:
    for markup in _INLINE_MARKUP:
        text = markup.sub(r"\g<words>", text)
    return text


def is_paged(text: str) -> bool:
    return text.startswith("[Page 1]\n")


def without_hyphens(text: str) -> str:
    """Nothing tells the hyphen of "long-term" from one that a typesetter put at a line's end."""
    return _HYPHEN.sub(r"\2\1", text)


def _line_breaks(match: re.Match[str]) -> str:
    return " " + "\n" * match[0].count("\n")


def _is_csv(name: str, text: str) -> bool:
    """Whether a comma parts cells. A pipe has no extension to go by, so its first lines decide."""
    header, row, *_ = [*text.split("\n", 2), ""]
    if header.startswith('[Sheet "'):
        return True
    if name.lower().endswith(".csv"):
        return header.count(",") > header.count(";")
    return bool(re.search(r"\w,[^\W\d]", header)) and ", " not in header and "," in row and "<" not in header


def _without_page_edges(text: str, *, keep_repeated: bool = False) -> str:
    """Without page markers, page numbers, and the headers and footers that pages repeat."""
    lines = text.split("\n")
    pages: list[list[int]] = []
    for number, line in enumerate(lines):
        if _PAGE.fullmatch(line):
            pages.append([])
            lines[number] = ""
        elif line.strip():
            pages[-1].append(number)
    edges = [{*page[:_EDGE_LINES], *page[-_EDGE_LINES:]} for page in pages]
    shapes = {n: " ".join(re.sub(r"\d+", "0", lines[n].lower()).split()) for edge in edges for n in edge}
    seen = Counter(shape for edge in edges for shape in {shapes[n] for n in edge})
    for page in pages:
        for inwards in (page[:_EDGE_LINES], page[::-1][:_EDGE_LINES]):
            for number in inwards:
                if (keep_repeated or seen[shapes[number]] < 2) and not _PAGE_NUMBER.fullmatch(shapes[number]):
                    break
                lines[number] = ""
    return "\n".join(lines)
