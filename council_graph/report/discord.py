"""The Markdown report in Discord's dialect, cut into messages that ping nobody."""

import re
from collections.abc import Iterator

from markdown_it.tree import SyntaxTreeNode

from council_graph.debate.result import ResultData
from council_graph.report.markdown import render_followup, render_markdown
from council_graph.report.parsing import PARSER

MOST_CHARACTERS = 2000
MOST_PARAGRAPHS = 5
_INVISIBLE = "\u200b"
# Escaping can double a length, and so can Discord's counting of an emoji as two.
_LONGEST_RUN = 400
_FENCE_ROOM = 20
_DEEPEST_INDENT = 8
_MARKUP = re.compile(r"(?P<url>https?://[\w./?=&%#:+,;~-]*[\w/=])|[\\*_~`|<]|\](?=\()")
_LINE_START = re.compile(r"^(?:(\d+)(?=\. )|(?=[#>-]))")


def report_pieces(result: ResultData) -> list[str]:
    return pieces(render_markdown(result, most_paragraphs=MOST_PARAGRAPHS))


def answer_pieces(result: ResultData) -> list[str]:
    return pieces(render_followup(result, result.followups[-1], MOST_PARAGRAPHS))


def pieces(markdown: str) -> list[str]:
    """A section stays in one message if it can; else it is cut between paragraphs, lines or words."""
    sections: list[list[str]] = []
    after_heading = False
    for node in SyntaxTreeNode(PARSER.parse(markdown)).children:
        if not sections or (node.type == "heading" and not after_heading):
            sections.append([])
        after_heading = node.type == "heading"
        sections[-1] += _packed(list(_lines(node)), "\n")
    # The title shares its message with the start of the verdict, however long that is.
    sections[:2] = [[part for section in sections[:2] for part in section]]
    return _packed([part for section in sections for part in _packed(section, "\n\n")], "\n\n")


def _packed(parts: list[str], between: str, most: int = MOST_CHARACTERS) -> list[str]:
    packed: list[str] = []
    for part in parts:
        if packed and _length(packed[-1] + between + part) <= most:
            packed[-1] += between + part
        else:
            packed.append(part)
    return packed


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _lines(node: SyntaxTreeNode, marker: str = "") -> Iterator[str]:
    if node.type in ("heading", "paragraph"):
        yield from _wrapped(marker, node, bold=node.type == "heading")
    elif node.type == "fence":
        yield from _fenced(node)
    elif node.type == "table":  # Discord has no tables
        head, *rows = ([cell.children[0] for cell in row.children] for row in node.walk() if row.type == "tr")
        for row in rows:
            runs = ["- "]
            for name, cell in zip(head, row, strict=True):
                runs += [*_runs(name), ": " if name.children else "", *_runs(cell), " · "]
            yield from _packed(runs[:-1], "")
    elif node.type == "blockquote":
        for child in node.children:
            yield from _lines(child, "> ")
    else:
        indent = " " * min(len(marker), _DEEPEST_INDENT)
        for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            own = indent + (f"{number}. " if node.type == "ordered_list" else "- ")
            for place, child in enumerate(item.children):
                yield from _lines(child, " " * len(own) if place else own)


def _fenced(node: SyntaxTreeNode) -> Iterator[str]:
    """Whole blocks, each within a message. No line inside may close the block, or pass for a message's end."""
    code = re.sub(r"`(?=`)|^(?=---$)", lambda found: found[0] + _INVISIBLE, node.content, flags=re.M)
    lines = [run for line in code.splitlines() for run in _cut(line) or [""]]
    for part in _packed([_unmentioned(line) for line in lines], "\n", MOST_CHARACTERS - 2 * _FENCE_ROOM):
        yield f"```{node.info[:_FENCE_ROOM]}\n{part}\n```"


def _wrapped(marker: str, node: SyntaxTreeNode, bold: bool = False) -> list[str]:
    runs = [f"**{run}**" for run in _escaped_runs(_plain(node))] if bold else list(_runs(node))
    lines = _packed(runs, "", MOST_CHARACTERS - len(marker) - len("\\"))
    lines = [_LINE_START.sub(lambda start: f"{start[1] or ''}\\", line) for line in lines]
    return [marker + line for line in lines[:1]] + lines[1:]


def _runs(node: SyntaxTreeNode) -> Iterator[str]:
    """Short stretches that each close their own markup, so that a message can end after any."""
    for child in node.children:
        if child.type == "text":
            yield from _escaped_runs(child.content)
        elif child.type == "code_inline":
            if "`" in child.content:  # Discord's code spans cannot hold one
                yield from _escaped_runs(child.content)
            else:
                yield from (f"`{_unmentioned(run)}`" for run in _cut(child.content))
        elif child.type == "softbreak":
            yield " "
        elif child.type in ("strong", "em"):
            mark = "**" if child.type == "strong" else "*"
            yield from (f"{mark}{run}{mark}" for run in _escaped_runs(_plain(child)))
        elif child.type == "link":
            label, address = _plain(child), str(child.attrs["href"])
            yield from _escaped_runs(address if label == address else f"{label} {address}")
        else:
            yield from _runs(child)


def _plain(node: SyntaxTreeNode) -> str:
    leaves = (leaf for leaf in node.walk() if leaf.type in ("text", "code_inline", "softbreak"))
    return "".join(" " if leaf.type == "softbreak" else leaf.content for leaf in leaves)


def _cut(text: str) -> list[str]:
    return re.findall(rf".{{1,{_LONGEST_RUN}}}(?: |$)|.{{1,{_LONGEST_RUN}}}", text)


def _escaped_runs(text: str) -> list[str]:
    # Angle brackets stop Discord from fetching a preview of a link.
    return [
        _unmentioned(_MARKUP.sub(lambda found: f"<{found[0]}>" if found["url"] else f"\\{found[0]}", run))
        for run in _cut(text)
    ]


def _unmentioned(text: str) -> str:
    """A backslash does not stop a ping; an invisible space does."""
    return text.replace("@", f"@{_INVISIBLE}")
