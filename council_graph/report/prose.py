"""A model's own Markdown, parsed and written out again, so that only harmless markup survives.

Lists, tables, quotes, emphasis and code are kept. HTML stays text, and links and images show their addresses.
"""

import re
import textwrap
from itertools import groupby

from markdown_it.tree import SyntaxTreeNode

from council_graph.report.parsing import PARSER
from council_graph.report.text import (
    blocks,
    literal,
    one_line,
    opening_no_block,
    paragraphs,
    printable,
    table,
)

CODE = re.compile(r"(?<![`\\])(`+)(?!`).+?(?<!`)\1(?!`)", re.S)
_BAR = re.compile(r"(?<!\\)\|")
# The parser drops blocks nested much deeper, and endless emphasis would overflow the stack.
_DEEPEST = 16
_EMPHASIS = {"strong": "**", "em": "*"}


def inert(markdown: str, most_paragraphs: int | None = None) -> str:
    """Past `most_paragraphs`, a paragraph runs on from the one before it."""
    lines = [printable(line) for line in markdown.splitlines()]
    tokens, columns = PARSER.parse("\n".join(lines)), 0
    if any(part.level > _DEEPEST for token in tokens for part in (token, *(token.children or []))):
        return paragraphs(markdown, most_paragraphs)
    for token in tokens:
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        if token.type == "tr_open" and token.map and columns:
            lines[token.map[0]] = _whole_row(lines[token.map[0]], columns)
    written: list[str] = []
    for node in SyntaxTreeNode(PARSER.parse("\n".join(lines) + "\n")).children:
        follows_its_kind = node.previous_sibling and node.previous_sibling.type == node.type == "paragraph"
        if follows_its_kind and most_paragraphs and len(written) >= most_paragraphs:
            written[-1] += f"\n{_block(node)}"
        else:
            written.append(_block(node))
    return blocks(*written)


def _whole_row(row: str, columns: int) -> str:
    """Models leave the bars of `a || b` bare in a table, which would drop what follows the last column."""
    cells = _BAR.split(CODE.sub(lambda span: _BAR.sub(r"\\|", span[0]), row).rstrip())
    start = 0 if cells[0].strip(" >") else 1
    last = start + columns - 1
    rest = "\\|".join(cells[last:]).removesuffix("\\|")
    return "|".join([*cells[:last], rest])


def _blocks(parent: SyntaxTreeNode) -> list[str]:
    return [text for node in parent.children if (text := _block(node))]


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "paragraph":
            lines = _phrase(node.children[0]).split("\n")
            return "\n".join(opening_no_block(line.strip()) for line in lines if line.strip())
        case "heading":  # below the report's own, so that none can pose as a section that code wrote
            return f"#### {one_line(_phrase(node.children[0]))}"
        case "fence" | "code_block":
            fence, language = _ticks(node.content, 3), re.sub(r"[^\w+#.-].*", "", node.info.strip())
            return f"{fence}{language}\n{node.content}{fence}"
        case "blockquote":
            return textwrap.indent(blocks(*_blocks(node)), "> ", lambda line: True)
        case "bullet_list" | "ordered_list":
            return _list(node)
        case "table":
            rows = (row.children for row in node.walk() if row.type == "tr")
            header, *body = ([one_line(_phrase(cell.children[0])) for cell in row] for row in rows)
            return table(header, body)
    return ""  # a rule, which is how the report marks the end of a model's words


def _list(node: SyntaxTreeNode) -> str:
    tight = all(part.hidden for item in node.children for part in item.children if part.type == "paragraph")
    between, items = "\n" if tight else "\n\n", []
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        marker = f"{number}. " if node.type == "ordered_list" else "- "
        if body := between.join(_blocks(item)):
            items.append(marker + textwrap.indent(body, " " * len(marker)).lstrip())
    return between.join(items)


def _phrase(node: SyntaxTreeNode) -> str:
    """Neighbours of one kind are joined before they are escaped, so that no markup forms between them."""
    written = []
    for kind, run in groupby(_pieces(node), key=lambda piece: piece[0]):
        text = "".join(content for _, content in run)
        if kind == "code":
            ticks, pad = _ticks(text, 1), " " * ("`" in text)
            written.append(f"{ticks}{pad}{text}{pad}{ticks}")
        else:
            written.append("\n".join(map(literal, text.split("\n"))) if kind == "text" else text)
    return "".join(written)


def _pieces(parent: SyntaxTreeNode) -> list[tuple[str, str]]:
    pieces = []
    for node in parent.children:
        if mark := _EMPHASIS.get(node.type):
            pieces += [("mark", mark), *_pieces(node), ("mark", mark)]
        elif node.type == "link":
            pieces += [*_pieces(node), ("text", f" ({node.attrs['href']})")]
        elif node.type == "code_inline":
            pieces.append(("code", node.content))
        elif text := "\n" if node.type.endswith("break") else printable(node.content):
            pieces.append(("text", text))
    return pieces


def _ticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])
