"""Make text from users, models and the web stay text, in Markdown and in a terminal."""

import re
from urllib.parse import quote

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(
    r"(?P<code>(?<![`\\])`[^`]+`(?!`))|(?P<tag><(?=[A-Za-z/!?]|\S*@))|(?P<entity>&(?=#?\w+;))"
    r"|[\\`]|\](?=[(\[:]|$)|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])|~(?=~)|(?<=~)~|(?<= )#(?=#*$)"
)
_BLOCK_START = re.compile(r"^(?:(\d+)(?=[.)](?: |$))|(?=[#>=]|[-+*](?:[- ]|$)))")


def printable(text: str) -> str:
    """With no terminal escapes, and nothing that reorders the text around it."""
    return _CONTROL.sub("", text)


def printable_json(dumped: str) -> str:
    """The same JSON, with the controls that an encoder leaves raw written as escapes."""
    return _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", dumped)


def one_line(text: str, most: int | None = None) -> str:
    line = " ".join(filter(None, map(printable, text.split())))
    return line if most is None or len(line) <= most else line[: most - 1].rstrip() + "…"


def inline(text: str, most: int | None = None) -> str:
    """One line of Markdown that renders as `text`. Plain `code spans` are kept, since they are inert."""
    return opening_no_block(_MARKUP.sub(lambda match: match["code"] or _escape(match), one_line(text, most)))


def literal(text: str) -> str:
    """Markdown for the middle of a line, with its spaces kept and its backticks escaped too."""
    return "\\`".join(_MARKUP.sub(_escape, part) for part in printable(text).split("`"))


def opening_no_block(line: str) -> str:
    return _BLOCK_START.sub(lambda start: f"{start[1] or ''}\\", line)


def _escape(match: re.Match[str]) -> str:
    return "&lt;" if match["tag"] else "&amp;" if match["entity"] else "\\" + match[0]


def paragraphs(text: str, most: int | None = None) -> str:
    """A paragraph for each line. Past `most`, the lines run on in the last one."""
    lines = [line for line in text.splitlines() if one_line(line)]
    if most and len(lines) > most:
        lines[most - 1 :] = [" ".join(lines[most - 1 :])]
    return "\n\n".join(map(inline, lines))


def link(label: str, url: str) -> str:
    if not re.match(r"https?://", url, re.I):
        return inline(label)
    safe_label = re.sub(r"[\[\]`]", " ", label)
    return f"[{inline(safe_label)}]({quote(printable(url), safe=':/?#@!$&+,;=%~')})"


def bullets(items: list[str], numbered: bool = False) -> str:
    return "\n".join(f"{f'{n}.' if numbered else '-'} {item}" for n, item in enumerate(items, 1))


def table(header: list[str], rows: list[list[str]]) -> str:
    """A bar is escaped only here, and in code too: a table takes that backslash away again."""
    lines = ([cell.replace("|", "\\|") for cell in cells] for cells in (header, ["---"] * len(header), *rows))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def blocks(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))
