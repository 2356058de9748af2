"""Find a quote in a source. Spacing, case and typography are ignored; digits, signs and points are not.

Both are folded to one spelling with no spaces, so that finding is a plain substring search. A match then
counts only if it cuts no number and no word, and does not start or end in text that is struck out.
"""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from council_graph.debate.diffs import REMOVED, changed_lines
from council_graph.debate.folding import BAD_END, GAP, IN_WORD, START, fold, mark_numbers
from council_graph.debate.markup import raised
from council_graph.debate.readings import STRUCK, is_paged, readings, without_hyphens, without_markup
from council_graph.debate.sentences import sentence_around

_MIN_WIDTH = 8
_MIN_LETTERS = 3
_MIN_HALF = 12
# From this length on, the reply's schema may have cut a quote in the middle of a word.
_MAY_BE_CUT = 260
_SECTION = re.compile(r"\[(Page|Slide|Sheet) (.+)\]")
_POWER = re.compile(r"\^(-?\d+)")


class Found(NamedTuple):
    place: str
    """As "plan.md:12" or "deck.pptx, slide 3". In a diff, the changed file and its line."""
    sentence: str | None


def is_tiny(quote: str) -> bool:
    text = "".join(_trim(quote).split())
    width = sum(2 if unicodedata.east_asian_width(char) == "W" else 1 for char in text)
    return width < _MIN_WIDTH or sum(map(str.isalnum, text)) < _MIN_LETTERS


class Quote:
    def __init__(self, text: str) -> None:
        trimmed = _trim(text)
        forms = [trimmed, without_markup(trimmed), _POWER.sub(lambda power: raised(power[1]), trimmed)]
        self.spellings = _spellings(forms)
        self.unhyphenated = _spellings([without_hyphens(re.sub(r"(?<=\w)- ", "-", form)) for form in forms])
        self.may_be_cut = len(text) >= _MAY_BE_CUT


class Quotable:
    """A source, prepared once for all the quotes that will be looked up in it."""

    def __init__(self, name: str, text: str) -> None:
        self._name, self._text = name, text

    def locate(self, quote: Quote) -> Found | None:
        searches = [(spelling, view) for spelling in quote.spellings for view in self._views]
        searches += [(spelling, view) for spelling in quote.unhyphenated for view in self._unhyphenated]
        return next(
            filter(None, (view.find(spelling, quote.may_be_cut) for spelling, view in searches)), None
        )

    def has_half_of(self, quote: Quote) -> bool:
        """As when the quote is cut, or has a figure or a word changed. A short one has to be there whole."""
        for spelling in quote.spellings:
            half = max(len(spelling) // 2, _MIN_HALF)
            if any(view.has(spelling[:half]) or view.has(spelling[-half:]) for view in self._views):
                return True
        return False

    @cached_property
    def _views(self) -> list["_View"]:
        name, text = self._name, self._text
        places = _places(name, text)
        changed = changed_lines(name, text)
        views = []
        for other_side in "-+" if changed else "":
            side = [line for line in changed if line.marker != other_side]
            lines = "\n".join(line.text for line in side)
            views += [
                _View(shown, [line.place for line in side]) for shown in dict.fromkeys(readings("", lines))
            ]
        if changed:
            marked = "\n".join(line.marker + line.text for line in changed)
            return [*views, _View(marked, [line.place for line in changed]), _View(text, places)]
        return [_View(shown, places) for shown in dict.fromkeys(readings(name, text))]

    @cached_property
    def _unhyphenated(self) -> list["_View"]:
        typeset = self._views if is_paged(self._text) else []
        return [_View(without_hyphens(view.shown), view.places) for view in typeset]


class _View:
    """One way to read a source, with the place that each of its lines has for the reader."""

    def __init__(self, shown: str, places: Sequence[str]) -> None:
        self.shown, self.places = unicodedata.normalize("NFC", shown), places

    def find(self, wanted: str, may_be_cut: bool) -> Found | None:
        """The first sound match."""
        text = self._folded
        found = self._unspaced.find(wanted)
        while found >= 0:
            start, end = self._offsets[found], self._offsets[found + len(wanted) - 1] + 1
            sound = START.search(text, start)
            if sound is None:
                break
            cuts = BAD_END.match(text, end) or (not may_be_cut and IN_WORD.match(text, end))
            if sound.start() == start and not (cuts or self._is_struck(start) or self._is_struck(end)):
                places = self.places[text.count("\n", 0, start) : text.count("\n", 0, end) + 1]
                place = next((place for place in places if place.endswith(REMOVED)), places[0])
                return Found(place, self._sentence(start, end))
            found = self._unspaced.find(wanted, max(found + 1, bisect_left(self._offsets, sound.start())))
        return None

    def has(self, wanted: str) -> bool:
        return wanted in self._unspaced

    def _is_struck(self, offset: int) -> bool:
        return bisect_right(self._struck, offset) % 2 == 1

    def _sentence(self, start: int, end: int) -> str | None:
        first, last = (
            self._origins[min(at - self._folded.count(GAP, 0, at), len(self._origins) - 1)]
            for at in (start, end - 1)
        )
        return sentence_around(self.shown, first, last + 1)

    @cached_property
    def _folded(self) -> str:
        return mark_numbers(fold(self.shown))

    @cached_property
    def _unspaced(self) -> str:
        return "".join(self._folded.split())

    @cached_property
    def _offsets(self) -> Sequence[int]:
        """Where each character of the unspaced text stands in the folded one."""
        return array("I", (offset for offset, char in enumerate(self._folded) if not char.isspace()))

    @cached_property
    def _origins(self) -> Sequence[int]:
        """Where each character of the folded text, its gaps aside, stands in the one that is shown."""
        folds = {char: fold(char) for char in set(self.shown)}
        return array("I", (offset for offset, char in enumerate(self.shown) for _ in folds[char]))

    @cached_property
    def _struck(self) -> Sequence[int]:
        """Where the inside of each struck passage starts and stops, in turn."""
        return [edge for span in STRUCK.finditer(self._folded) for edge in (span.start() + 1, span.end())]


def _places(name: str, text: str) -> list[str]:
    """Line numbers of a document's extracted text would mean nothing to someone who opens the document."""
    paged = _SECTION.match(text)
    places, section = [], None
    for number, line in enumerate(text.split("\n"), 1):
        if paged and (marker := _SECTION.fullmatch(line)):
            section = f"{name}, {marker[1].lower()} {marker[2]}"
        places.append(section or f"{name}:{number}")
    return places


def _trim(quote: str) -> str:
    """Drop the marks that a writer puts around a quote."""
    return " ".join(fold(quote).split()).lstrip("' ").removeprefix("...").rstrip("'.。,; ")


def _spellings(forms: Sequence[str]) -> list[str]:
    return list(filter(None, dict.fromkeys("".join(mark_numbers(form).split()) for form in forms)))
