"""Read a unified diff as the files it changes, so that a quote needs no `+` or `-` markers."""

import codecs
import re
from contextlib import suppress
from typing import NamedTuple

REMOVED = " (removed)"

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
# Git's a/ and b/, and the letters of its diff.mnemonicPrefix setting.
_PREFIX = re.compile(r"^[abciow]/")


class Line(NamedTuple):
    marker: str
    text: str
    place: str


def changed_lines(name: str, text: str) -> list[Line]:
    """Every line of every hunk, with its place in the changed file. Any other text has none."""
    if "@@ -" not in text:
        return []
    lines: list[Line] = []
    path = name
    old_line = new_line = old_left = new_left = 0
    for line in text.split("\n"):
        marker = line[:1] or " "  # editors strip the space from an empty line of context
        if hunk := _HUNK.match(line):
            old_line, old_left, new_line, new_left = (int(group or 1) for group in hunk.groups())
            lines.append(Line(" ", "\0", path))  # no quote runs across two hunks
        elif marker not in " +-\\" or (old_left <= 0 and new_left <= 0):
            old_left = new_left = 0
            if line.startswith(("--- ", "+++ ")) and not line.startswith("/dev/null", 4):
                path = header_path(line[4:])
        elif marker != "\\":
            place = f"{path}:{old_line}{REMOVED}" if marker == "-" else f"{path}:{new_line}"
            lines.append(Line(marker, line[1:], place))
            if marker != "-":
                new_line, new_left = new_line + 1, new_left - 1
            if marker != "+":
                old_line, old_left = old_line + 1, old_left - 1
    return lines


def header_path(header: str) -> str:
    """The file that a `---` or `+++` line names."""
    path = header.partition("\t")[0]
    if path.startswith('"'):
        path = path.strip('"')
        # Git writes each byte of a name that is not ASCII as an octal escape.
        with suppress(ValueError):
            path = codecs.decode(path, "unicode_escape").encode("latin-1").decode()
    return _PREFIX.sub("", path)
