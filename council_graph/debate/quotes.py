"""Find a quote in a source. Spacing, case and typography are ignored; digits, signs and points are not.

Both are folded to one spelling with no spaces, so that finding is a plain substring search. A match then
counts only if it cuts no number, and does not start in the middle of a word.
"""

import re
import unicodedata
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

from council_graph.debate.diffs import REMOVED, changed_lines

_MIN_WIDTH = 8
_MIN_LETTERS = 3

_TYPOGRAPHY = str.maketrans(
    {
        **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width forms
        **dict.fromkeys('‘’‚‛′“”„‟«»″「」『』＂"', "'"),
        **dict.fromkeys("‐‑‒–—―−", "-"),
        **dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", ""),
        "…": "...",
        "，": ", ",  # it parts clauses, never thousands
    }
)

_CURRENCY = "[$€£¥₹₩]"
# A hyphen straight after a word or figure joins ("10-15", "COVID-19"); elsewhere, before a figure, it is a sign.
_SIGN = re.compile(rf"[-+](?<![a-z\d%)\]].)(?<!\d{_CURRENCY}.)(?={_CURRENCY}?\.?\d)")
_SIGNS = {"-": "−", "+": "＋"}
# The one kind of spacing that matters: "1 5" is not "15", and "1. 5" is not "1.5".
_GAP = "\x01"
_BEFORE_GAP = re.compile(r"\d(?=\s++\.?\d|\.\s++\d)")

_NUMERAL = "[〇零一二两三四五六七八九十百千万萬亿億]"
_THIN_SPACE = "[\u00a0\u2009\u202f]"
_THOUSANDS = r"\d{3}(?!\d)"
_IN_NUMBER = "|".join(
    [
        r"(?<=\d)[.,]?\d",
        r"(?<=\d[.,])\d",
        r"(?<=\.)(?<![\w.)]\.)\d",  # .5
        "(?<=[−＋])",
        f"(?<=[−＋]{_CURRENCY})",
        rf"(?<=\d)(?:'|{_GAP}{_THIN_SPACE}){_THOUSANDS}",
        rf"(?:(?<=\d')|(?<=\d{_GAP}{_THIN_SPACE})){_THOUSANDS}",
        f"(?<={_NUMERAL}){_NUMERAL}",
    ]
)
# Latin, Greek and Cyrillic, which put spaces between words. The n of an escaped line break is no letter.
_LETTER = "[a-zß-öø-ɏα-ωа-џ]"
_IN_WORD = rf"(?<={_LETTER})(?<!\\[nrt]){_LETTER}"
_START = re.compile(rf"(?!{_IN_NUMBER}|{_IN_WORD})\S")
# A quote may end in the middle of a word, since a schema's length limit cuts it there.
_BAD_END = re.compile(_IN_NUMBER)

_INLINE_MARKUP = [
    re.compile(r"`(?P<words>[^`]++)`"),
    re.compile(r"\[(?P<words>[^\[\]]++)\]\([^()\s\[]++\)"),
    re.compile(r"(?<![a-z\d*])(\*{1,3})(?!\s)(?P<words>[^*]++)(?<!\s)\1(?![a-z\d*])"),
    re.compile(r"(?<!\w)(_{1,2})(?!\s)(?P<words>[^_]++)(?<!\s)\1(?!\w)"),
]
# What starts each line of a wrapped comment, a block quote or a list.
_LINE_LEADER = re.compile(rf"^[ \t]*+(?:[>#]++|//++|[-*•] (?! *+{_CURRENCY}?\.?\d))", re.M)
_CELL_END = re.compile(r'("[^"]*+")|,')
_SECTION = re.compile(r"\[(Page|Slide|Sheet) (.+)\]")


def is_tiny(quote: str) -> bool:
    text = "".join(_trim(quote).split())
    width = sum(2 if unicodedata.east_asian_width(char) == "W" else 1 for char in text)
    return width < _MIN_WIDTH or sum(map(str.isalnum, text)) < _MIN_LETTERS


class Quote:
    def __init__(self, text: str) -> None:
        trimmed = _trim(text)
        spellings = ("".join(_mark_numbers(form).split()) for form in (trimmed, _without_markup(trimmed)))
        self.spellings = [spelling for spelling in dict.fromkeys(spellings) if spelling]


class Quotable:
    """A source, prepared once for all the quotes that will be looked up in it."""

    def __init__(self, name: str, text: str) -> None:
        self._name, self._text = name, text

    def locate(self, quote: Quote) -> str | None:
        """As "plan.md:12" or "deck.pptx, slide 3". In a diff, the changed file and its line."""
        for spelling in quote.spellings:
            for view in self._views:
                if places := view.find(spelling):
                    return next((place for place in places if place.endswith(REMOVED)), places[0])
        return None

    @cached_property
    def _views(self) -> list["_View"]:
        name, text = self._name, self._text
        places = _places(name, text)
        if changed := changed_lines(name, text):
            views = []
            for other_side in "-+":
                side = [line for line in changed if line.marker != other_side]
                views += _readings("\n".join(line.text for line in side), [line.place for line in side])
            marked = "\n".join(line.marker + line.text for line in changed)
            return [
                *views,
                _View(_fold(marked), [line.place for line in changed]),
                _View(_fold(text), places),
            ]
        if _is_table(name, text):
            text = _CELL_END.sub(lambda cell: cell[1] or ", ", text)
        views = _readings(text, places)
        if name.lower().endswith(".pdf"):
            views.append(_View(re.sub(r"(?<=[^\W\d])-\n", "\n", _fold(text)), places))  # hyphenation
        return views


class _View:
    """One way to read a source, with the place that each of its lines has for the reader."""

    def __init__(self, folded: str, places: Sequence[str]) -> None:
        self._text = _mark_numbers(folded)
        self._unspaced = "".join(self._text.split())
        self._places = places

    def find(self, wanted: str) -> Sequence[str]:
        """The places of the lines that the first sound match covers."""
        found = self._unspaced.find(wanted)
        while found >= 0:
            start, end = self._offsets[found], self._offsets[found + len(wanted) - 1] + 1
            sound = _START.search(self._text, start)
            if sound is None:
                break
            if sound.start() == start and not _BAD_END.match(self._text, end):
                return self._places[self._text.count("\n", 0, start) : self._text.count("\n", 0, end) + 1]
            found = self._unspaced.find(wanted, max(found + 1, bisect_left(self._offsets, sound.start())))
        return []

    @cached_property
    def _offsets(self) -> Sequence[int]:
        """Where each character of the unspaced text stands in the spaced one."""
        return array("I", (offset for offset, char in enumerate(self._text) if not char.isspace()))


def _readings(text: str, places: Sequence[str]) -> list[_View]:
    """As it is written, and as it reads without its markup."""
    folded = _fold(text)
    plain = _without_markup(_LINE_LEADER.sub("", folded))
    return [_View(reading, places) for reading in dict.fromkeys([folded, plain])]


def _places(name: str, text: str) -> list[str]:
    """Line numbers of a document's extracted text would mean nothing to someone who opens the document."""
    paged = name.lower().endswith((".pdf", ".pptx", ".xlsx"))
    places, section = [], None
    for number, line in enumerate(text.split("\n"), 1):
        if paged and (marker := _SECTION.fullmatch(line)):
            section = f"{name}, {marker[1].lower()} {marker[2]}"
        places.append(section or f"{name}:{number}")
    return places


def _is_table(name: str, text: str) -> bool:
    """Whether a comma parts cells. A pipe has no extension to go by, so its first lines decide."""
    header, row, *_ = [*text.split("\n", 2), ""]
    if name.lower().endswith(".xlsx"):
        return True
    if name.lower().endswith(".csv"):
        return header.count(",") > header.count(";")
    return bool(re.search(r"\w,[^\W\d]", header)) and ", " not in header and "," in row


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text.translate(_TYPOGRAPHY).casefold())


def _trim(quote: str) -> str:
    """Drop the marks that a writer puts around a quote."""
    return " ".join(_fold(quote).split()).lstrip("' ").removeprefix("...").rstrip("'.。,; ")


def _without_markup(folded: str) -> str:
    for markup in _INLINE_MARKUP:
        folded = markup.sub(r"\g<words>", folded)
    return folded


def _mark_numbers(folded: str) -> str:
    """Record what only the spacing shows, before it is dropped."""
    return _BEFORE_GAP.sub(rf"\g<0>{_GAP}", _SIGN.sub(lambda sign: _SIGNS[sign[0]], folded))
