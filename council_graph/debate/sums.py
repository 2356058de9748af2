"""Check the value that a speaker gives for its sum. Only a sum with one plain reading is ever called wrong."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal

from council_graph.debate.arithmetic import MOST_CHARACTERS, SCALES, Unworkable, work_out
from council_graph.debate.replies import Cited
from council_graph.debate.result import Evidence

_OPERATION = re.compile(r"\S\s*[-+*/^×÷·⋅−–(²³]|[\d ][xX][\d ]|% of ")
# Words that may be units: "12 months * $400/month".
_UNITS = re.compile(
    rf"(?:/ ?|\b)(?!(?:{'|'.join(SCALES)}|x|of)\b)[^\W\d]++\b(?!\()|(?<=\d)x(?! ?[\d(])", re.I
)
# "200 + 15%" is 230 to most people.
_MARK_UP = re.compile(r"([-+−]) ?([\d.]+ ?%)\s*$")
# 1.200,50
_CONTINENTAL = re.compile(r"(?<=\d)(?<!\b0)\.(?=\d{3}\b)|(?<=\d),(?=\d\d?\b)")
_PERCENT = re.compile(r"[%％]|per ?cent", re.I)
_MAGNITUDE = re.compile(rf"\d ?({'|'.join(SCALES)})\b", re.I)
_FIGURE = re.compile(r"\d[\d,]*(?:\.\d+)?")
# How far a round figure may be from the exact one: 260,000 stands for 263,400, but 100 not for 140.
_ROUGH = 0.05


def check_sum(item: Cited) -> Evidence | None:
    """None if it holds no sum."""
    expression = re.split("[=≈]", item.expression)[0].strip()
    if len(expression + item.value) > MOST_CHARACTERS or not _OPERATION.search(expression):
        return None
    value, result, check = _stated(item.value), None, "unverified"
    if value is not None:
        with suppress(Unworkable):
            result = work_out(expression)
            check = "unverified" if _MARK_UP.search(expression) else "miscalculated"
        for reading in _readings(expression):
            if any(_rounds_to(reading / unit, value) for unit in _units(item, reading)):
                result, check = reading, "computed"
                break
    worked = {"expression": expression, "value": value, "result": None if check == "unverified" else result}
    return Evidence.model_validate(
        {"claim": item.claim, "source": item.source, "quote": None, "check": check, **worked}
    )


def wrong_sums(cited: Iterable[Cited]) -> list[Evidence]:
    return [worked for worked in map(check_sum, cited) if worked and worked.check == "miscalculated"]


def repeats(text: str, wrong: Evidence) -> bool:
    """Whether the text holds the wrong figure."""
    return abs(wrong.value or 0) in {float(number.replace(",", "")) for number in _FIGURE.findall(text)}


def working(item: Evidence) -> str:
    if item.value is None:
        return item.expression or ""
    stated = f"{item.value:,.15g}"
    if item.check != "miscalculated" or item.result is None:
        return f"{item.expression} = {stated}"
    right = round(item.result, 2) if abs(item.result) >= 1_000 else float(f"{item.result:.6g}")
    return f"{item.expression} = {right:,.15g}, not {stated}"


def _stated(value: str) -> float | None:
    with suppress(Unworkable):
        return work_out(_UNITS.sub("", value).replace("%", "").lstrip("≈ "))
    return None


def _readings(expression: str) -> Iterator[float]:
    marked_up = _MARK_UP.sub(r") * (1 \1 \2)", f"({expression}")
    continental = _CONTINENTAL.sub(lambda mark: "." if mark[0] == "," else "", expression)
    in_metres = re.sub(r"(?<=\d) ?m\b", "", expression)
    for text in (expression, _UNITS.sub("", expression), marked_up, continental, in_metres):
        with suppress(Unworkable):
            yield work_out(text)


def _units(item: Cited, result: float) -> list[float]:
    """A value may be in the units that the claim speaks in: 12.5 for 12.5%, and 1.2 for $1.2M."""
    said = f"{item.claim} {item.expression} {item.value}"
    is_share = _PERCENT.search(said) or (abs(result) < 1 and re.search("[/÷]", item.expression))
    return [1, *([0.01] if is_share else []), *(SCALES[word.lower()] for word in _MAGNITUDE.findall(said))]


def _rounds_to(exact: float, stated: float) -> bool:
    # Less a hair, which binary fractions add.
    off = abs(exact - stated) - 1e-12 * max(abs(exact), 1)
    last_place = 10.0 ** int(Decimal(repr(stated)).normalize().as_tuple().exponent)
    if not stated.is_integer():
        # To the nearest; or, with three digits or more, cut short.
        return off <= last_place / 2 or off <= min(0.999 * last_place, 0.01 * abs(exact))
    # Either way, since 2.3 servers are 3 and 12.8 months of cash are 12.
    is_next = abs(exact) > 0.5 and stated != 0 and stated in (math.floor(exact), math.ceil(exact))
    return is_next or off <= min(last_place / 2, _ROUGH * abs(exact))
