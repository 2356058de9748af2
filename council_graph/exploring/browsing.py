"""`list_files` and `read_file`."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from council_graph.exploring.project import Entry, Project, View
from council_graph.exploring.texts import blocks, is_large, masked, whole_text

MOST_CHARACTERS = 24_000
USUAL_LINES = 400
_MOST_ENTRIES = 300
_LONGEST_LINE = 2_000


def list_files(project: Project, path: str) -> str:
    view = project.view()
    if "*" in path:
        fitting = (Entry(root, Path(file)) for root, file in view.candidates(path))
        entries = (entry for entry in fitting if not view.why_hidden(entry))
        found = list(islice(entries, _MOST_ENTRIES + 1))
    else:
        found = list(islice(_nearest_first(view, view.find(path)), _MOST_ENTRIES + 1))
    lines = sorted(
        f"{entry.name}/" if entry.path.is_dir() else f"{entry.name} ({entry.path.stat().st_size:,} bytes)"
        for entry in found[:_MOST_ENTRIES]
    )
    if len(found) > _MOST_ENTRIES:
        lines.append(f"[Cut at {_MOST_ENTRIES} entries, so folders may hold more. List one, or give a glob.]")
    return "\n".join(lines) or "No files."


def _nearest_first(view: View, tops: list[Entry]) -> Iterator[Entry]:
    yield from (top for top in tops if len(tops) > 1 or top.path.is_file())
    folders = deque(top for top in tops if top.path.is_dir())
    while folders:
        for child in view.children(folders.popleft()):
            yield child
            folders += [child] if child.path.is_dir() else []


def read_file(project: Project, path: str, start: int, count: int) -> str:
    entry, start, count = project.view().file(path), max(start, 1), max(count, 1)
    shown: list[str] = []
    room, last = MOST_CHARACTERS, 0
    for first, block in blocks(entry, project.key):
        last = first + block.removesuffix("\n").count("\n")
        if last < start or len(shown) == count or room <= 0:
            continue
        skipped = max(start - first, 0)
        wanted = block.removesuffix("\n").split("\n")[skipped : skipped + count - len(shown)]
        for line in wanted:
            if room > 0:
                cut = f" [line cut at {_LONGEST_LINE:,} characters]" if len(line) > _LONGEST_LINE else ""
                shown.append(f"{start + len(shown)}\t{masked(line, project.key)[:_LONGEST_LINE]}{cut}")
                room -= len(shown[-1]) + 1
    if not shown:
        return f"{entry.name} has only {last:,} lines."
    end = start + len(shown) - 1
    more = [f"[Cut: the file has {last:,} lines. Read on with start={end + 1}.]"] if end < last else []
    notes = [] if is_large(entry.path) else whole_text(entry, project.key)[1]
    return "\n".join([f"{entry.name}, lines {start}-{end}:", *shown, *more, *(f"[{note}]" for note in notes)])
