"""The text of the files that a reply quotes, to check those quotes against and to keep with the run."""

from collections.abc import Iterable
from contextlib import suppress

from council_graph.debate.record import Excerpt
from council_graph.errors import CouncilInputError
from council_graph.exploring.project import Entry, Project, Refused, View
from council_graph.exploring.texts import blocks, masked

# A file up to this size is kept whole, and a longer one only round the quote.
_WHOLE_CHARACTERS = 100_000
_AROUND_CHARACTERS = 3_000
_MOST_PLACES = 3


def excerpts_for(project: Project, quotes: Iterable[tuple[str, str]]) -> list[Excerpt]:
    """For each file's name and quote. A file that may not be read gives none, and its quote is not found."""
    view, found = project.view(), {}
    for name, quote in dict.fromkeys(quotes):
        with suppress(Refused, OSError, CouncilInputError):
            for excerpt in _excerpts(_file(view, name), quote, project.key):
                found[excerpt.name, excerpt.first_line, excerpt.text] = excerpt
    return list(found.values())


def _file(view: View, name: str) -> Entry:
    try:
        return view.file(name)
    except Refused:  # it may be written with its line, as search results are
        return view.file(name.rstrip("0123456789-").removesuffix(":"))


def _excerpts(entry: Entry, quote: str, key: str | None) -> list[Excerpt]:
    def excerpt(first_line: int, text: str) -> Excerpt:
        return Excerpt(id=entry.name, name=entry.name, text=text, first_line=first_line)

    # The check forgives typography, so the quote's longest line may be absent where its longest word is not.
    clues = dict.fromkeys(
        max(parts, key=len, default="").strip() for parts in (quote.split("\n"), quote.split())
    )
    for clue in clues:
        places: list[Excerpt] = []
        for number, block in blocks(entry, key):
            if number == 1 and len(block) <= _WHOLE_CHARACTERS:
                return [excerpt(1, block)]
            at = block.find(clue)
            while at >= 0 and len(places) < _MOST_PLACES:
                start, end = max(at - _AROUND_CHARACTERS, 0), at + _AROUND_CHARACTERS
                # From a line's start to a line's end, unless the lines are endless.
                start = block.find("\n", start, at) + 1 or start if start else 0
                end = max(block.rfind("\n", end - _AROUND_CHARACTERS // 2, end), 0) or end
                end = len(block) if end + _AROUND_CHARACTERS > len(block) else end
                places.append(excerpt(number + block.count("\n", 0, start), masked(block[start:end], key)))
                at = block.find(clue, end)
        if places:
            return places
    return []
