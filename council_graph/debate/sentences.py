"""The sentence around a quote. Code cannot catch every misleading cut, but a reader can."""

import re

_MOST_EACH_SIDE = 200
_CLOSERS = "[\"'’”)\\]*_]*+"
_ABBREVIATION = r"(?<!\b[A-Za-z])(?<!\b(?:Mr|Ms|Dr|No|vs|St))(?<!\b(?:Mrs|Inc|Ltd|Fig))"
_END = re.compile(rf"(?:{_ABBREVIATION}\.|[!?]){_CLOSERS}(?=\s++[^a-z\s]|\s*+\Z)|[。！？][」』”]?|\n|\0")
# A line of prose that was wrapped ends among words, and what follows it is no heading, item or row.
_WRAPPED = re.compile(r"(?:[^\W\d]{2},? +\S*[\w,%-]|[\u3000-\u9fff，]) *$")
_OWN_LINE = re.compile(r"[ \t]*+(?:[-*•] |[#|\[<]|\d+[.)] |\n|\Z)")


def sentence_around(text: str, start: int, end: int) -> str | None:
    """None if `text[start:end]` is whole sentences already."""
    first, last = max(start - _MOST_EACH_SIDE, 0), min(end + _MOST_EACH_SIDE, len(text))
    opening, closing = "…" * (first > 0), "…" * (last < len(text))
    for stop in _END.finditer(text, first, last + 2):
        if stop[0] == "\n" and _is_wrap(text, stop.start()):
            continue
        if stop.end() <= start:
            first, opening = stop.end(), ""
        elif stop.end() >= end:
            last, closing = stop.end(), ""
            break
    if not re.search(r"\w", text[first:start] + text[end:last]):
        return None
    # A word or a figure that the window cuts would be misread.
    first += len(re.findall(r"^[!-~]*", text[first:start])[0]) if opening else 0
    last -= len(re.findall(r"[!-~]*\Z", text[end:last])[0]) if closing else 0
    return f"{opening}{' '.join(text[first:last].replace(chr(0), '').split())}{closing}"


def _is_wrap(text: str, at: int) -> bool:
    line = text[max(at - _MOST_EACH_SIDE, 0) : at].rpartition("\n")[2]
    return bool(_WRAPPED.search(line)) and not line.startswith("#") and not _OWN_LINE.match(text, at + 1)
