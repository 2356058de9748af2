"""`search_files`, on RE2, whose time is linear in the text whatever the pattern."""

import os
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Any

import re2

from council_graph.exploring.project import Entry, Project, Refused
from council_graph.exploring.texts import blocks, masked
from council_graph.sources.documents import is_document

_MOST_HITS = 100
_HITS_IN_ONE_OF_MANY = 15
_LONGEST_PATTERN = 1_000
_AROUND_A_MATCH = 150
# Most files are smaller, and are ruled out by one read.
_FIRST_BYTES = 256_000
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def search_files(project: Project, pattern: str, path: str, deadline: float) -> str:
    expression, view = _compiled(pattern), project.view()
    in_one_file = "*" not in path and [entry.path.is_file() for entry in view.find(path)] == [True]
    most = _MOST_HITS if in_one_file else _HITS_IN_ONE_OF_MANY
    lines: list[str] = []
    seen = set()
    for root, file in view.candidates(path):
        if len(lines) >= _MOST_HITS:
            return "\n".join(
                [*lines, "[Cut: other files were not searched. Narrow the pattern or the path.]"]
            )
        if monotonic() > deadline:
            break
        if not _may_match(expression, file, pattern.isascii()):
            continue
        entry = Entry(root, Path(file))
        if file in seen or view.why_hidden(entry):
            continue
        seen.add(file)
        with suppress(*(() if in_one_file else (Refused, OSError))):
            hits = list(islice(_hits(expression, entry, project.key, deadline), most + 1))
            lines += hits[:most]
            lines += [f"[Cut: {entry.name} has more matches.]"] if len(hits) > most else []
    if monotonic() > deadline:
        lines.append("[Cut: the search was stopped for time. Narrow the path.]")
    return "\n".join(lines) or "No matches."


def _compiled(pattern: str) -> Any:
    if not 0 < len(pattern) <= _LONGEST_PATTERN:
        raise Refused(f"Give a pattern of 1 to {_LONGEST_PATTERN:,} characters.")
    options = re2.Options()
    options.never_nl, options.never_capture, options.log_errors = True, True, False
    options.case_sensitive = pattern != pattern.lower()
    try:
        return re2.compile(f"(?m){pattern}".encode(errors="replace"), options)
    except re2.error as error:
        reason = os.fsdecode(error.args[0]).replace("(?m)", "")[:200]
        raise Refused(f"Bad pattern ({reason}). It is RE2: escape brackets, and use no lookaround.") from None


def _may_match(expression: Any, file: str, in_any_encoding: bool) -> bool:
    """By its bytes alone. What is shown comes from its text, which is decoded and masked."""
    try:
        # A file object would cost as much again as the read.
        descriptor = os.open(file, _READING)
        try:
            data = os.read(descriptor, _FIRST_BYTES)
        finally:
            os.close(descriptor)
    except OSError:
        return False
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or file.endswith((".ipynb", ".eml")):
        return True
    if b"\0" in data or data.startswith(b"%PDF"):
        return is_document(data, file)
    if len(data) == _FIRST_BYTES or not (in_any_encoding or _is_utf8(data)):
        return True
    return bool(expression.search(data.removeprefix(BOM_UTF8).replace(b"\r", b"\n")))


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _hits(expression: Any, entry: Entry, key: str | None, deadline: float) -> Iterator[str]:
    for number, block in blocks(entry, key):
        data, at = block.encode(errors="replace"), 0
        while at < len(data) and (match := expression.search(data, at)):
            number += data.count(b"\n", at, match.start())
            start, end = data.rfind(b"\n", 0, match.start()) + 1, data.find(b"\n", match.start())
            at = end if end >= 0 else len(data)
            # A large file's block is not masked, and a match inside a secret must give none of it away.
            line = masked(data[start:at].decode(), key).encode()
            if match := expression.search(line):
                yield f"{entry.name}:{number}: {_around(line, match.start())}"
            at, number = at + 1, number + 1
        if monotonic() > deadline:
            return


def _around(line: bytes, offset: int) -> str:
    start = max(min(offset, len(line) - _AROUND_A_MATCH) - _AROUND_A_MATCH, 0)
    end = start + 2 * _AROUND_A_MATCH
    return "…" * (start > 0) + line[start:end].decode(errors="ignore").strip() + "…" * (end < len(line))
