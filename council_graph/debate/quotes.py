"""Find a quote in a source. Spacing, case and typography are ignored; digits, signs and points are not."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

MIN_QUOTE_WIDTH = 8

_TYPOGRAPHY = str.maketrans(
    {
        **dict.fromkeys('‘’‚‛′“”„‟«»″「」"', "'"),
        **dict.fromkeys("‐‑‒–—―−", "-"),
        **dict.fromkeys("\u00ad\u200b\ufeff", ""),
        **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F) if code != 0xFF02},
        "…": "...",
    }
)
_EMPHASIS = re.compile(r"\*\*|`")
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
# A hyphen straight after a letter or digit joins ("10-15", "COVID-19"); anywhere else it is a sign.
_JOINS = r"(?<![a-z0-9%)])"
_UNSIGNED = rf"(?<!{_JOINS}[-+])"
_CURRENCY = "$€£¥"


@dataclass(frozen=True)
class _View:
    """One way to read a source, with the place that each of its lines has for the reader."""

    text: str
    places: list[str] | None = None


def is_tiny(quote: str) -> bool:
    letters = "".join(_trim(quote).split())
    return sum(2 if unicodedata.east_asian_width(char) == "W" else 1 for char in letters) < MIN_QUOTE_WIDTH


def locate(quote: str, name: str, text: str) -> str | None:
    """Where `quote` stands, as "name:line", or None. In a diff, the changed file and its line."""
    wanted = _trim(quote)
    # In a CSV file a comma parts cells; elsewhere it may sit inside a number.
    marks = "." if name.lower().endswith(".csv") else ".,"
    spellings = dict.fromkeys([wanted, _EMPHASIS.sub("", wanted)] if _is_prose(name) else [wanted])
    for spelling in filter(None, spellings):
        pattern = _pattern(spelling, marks)
        for view in _views(name, text):
            if match := pattern.search(view.text):
                line = view.text.count("\n", 0, match.start())
                return view.places[line] if view.places else f"{name}:{line + 1}"
    return None


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text.translate(_TYPOGRAPHY).casefold())


def _trim(quote: str) -> str:
    """Drop the marks that a writer puts around a quote."""
    return _fold(quote).strip().strip("'").strip().removeprefix("...").rstrip(".。,; \n").lstrip()


def _is_prose(name: str) -> bool:
    return name.lower().endswith((".md", ".markdown", ".docx", ".pptx", ".txt"))


@lru_cache(maxsize=512)
def _pattern(quote: str, marks: str) -> re.Pattern[str]:
    number = rf"(?:{_JOINS}[-+])?(?:(?<![\w.])\.)?\d+(?:[{marks}]\d+)*"
    parts: list[str] = []
    for token in re.finditer(rf"({number})|\S", quote):
        literal = re.escape(token[0])
        # Mid-quote, the neighbouring tokens already say whether a sign may come first.
        unsigned = _UNSIGNED if not parts else ""
        if token[1] and token[0][0] in "+-":
            literal = rf"{_JOINS}{literal}(?![{marks}]?\d)"
        elif token[1]:
            literal = rf"{unsigned}(?<!\d)(?<!\d[{marks}])(?<!(?<![\w.])\.){literal}(?![{marks}]?\d)"
        elif token[0] in _CURRENCY:
            literal = unsigned + literal
        parts.append(literal)
    return re.compile(r"\s*+".join(parts))


@lru_cache(maxsize=1024)
def _views(name: str, text: str) -> list[_View]:
    folded = _fold(text)
    views = [*_diff_views(name, text), _View(folded)]
    if _is_prose(name):
        views.append(_View(_EMPHASIS.sub("", folded)))
    if name.lower().endswith(".pdf"):
        views.append(_View(folded.replace("-\n", "\n")))  # words hyphenated at a line's end
    return views


def _diff_views(name: str, text: str) -> list[_View]:
    """The new side, the old side and the marked lines of a unified diff; nothing for any other text."""
    if "\n@@ -" not in text and not text.startswith("@@ -"):
        return []
    new: list[tuple[str, str]] = []
    old: list[tuple[str, str]] = []
    marked: list[tuple[str, str]] = []
    path = name
    old_line = new_line = old_left = new_left = 0
    for line in text.split("\n"):
        marker = line[:1]
        if hunk := _HUNK.match(line):
            old_line, old_left, new_line, new_left = (int(group or 1) for group in hunk.groups())
            for side in (new, old, marked):
                side.append(("\0", path))  # no quote runs across two hunks
        elif old_left <= 0 and new_left <= 0:
            if line.startswith(("--- ", "+++ ")) and "/dev/null" not in line:
                path = re.sub(r"^[ab]/", "", line[4:].split("\t")[0].strip('"'))
        elif marker != "\\":
            place = f"{path}:{old_line} (removed)" if marker == "-" else f"{path}:{new_line}"
            marked.append((line, place))
            if marker != "-":
                new.append((line[1:], place))
                new_line, new_left = new_line + 1, new_left - 1
            if marker != "+":
                old.append((line[1:], place))
                old_line, old_left = old_line + 1, old_left - 1
    return [
        _View(_fold("\n".join(line for line, _ in side)), [place for _, place in side])
        for side in (new, old, marked)
    ]
