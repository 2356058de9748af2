"""Work out a sum as people write it. Every number is a float, so no step can take long or grow large."""

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from typing import Any

from simpleeval import InvalidExpression, SimpleEval

MOST_CHARACTERS = 2_000
SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "b": 1e9, "bn": 1e9, "billion": 1e9}

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "round": lambda number, places=0: round(number, int(places)),
    "ceil": lambda number: float(math.ceil(number)),
    "floor": lambda number: float(math.floor(number)),
    "sqrt": math.sqrt,
    "pow": math.pow,
    "exp": math.exp,
    "ln": math.log,
    "log": math.log,
    "log2": math.log2,
    "log10": math.log10,
}
_SIGNS = str.maketrans(
    {"×": "*", "·": "*", "⋅": "*", "÷": "/", "−": "-", "–": "-", "^": "**", "²": "**2", "³": "**3"}
    | {"[": "(", "]": ")", "~": ""}
)
# 260,000 and 2,60,000; 260 000 and 260'000. Never 0,125, which is a decimal.
_GROUPED = re.compile(r"(?<![\w.,])[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:[ '’]\d{3})+)(?!,?\d)")
_NUMBER = r"(?<![\w.])(\d+\.?\d*|\.\d+)"
_SCALED = re.compile(rf"{_NUMBER} ?({'|'.join(SCALES)})\b", re.I)
_PERCENT = re.compile(rf"{_NUMBER} ?%(?! ?[\d(.])")
_TIMES = re.compile(r"(?<=[\d)%kKmM ])[xX](?= ?[\d(.])|(?<=% )of\b")
_HOW = f"use numbers, + - * / ^ %, brackets and {', '.join(_FUNCTIONS)}, with a space after a comma"


class Unworkable(ValueError):
    """Says why, in words for whoever wrote the expression."""


def work_out(expression: str) -> float:
    if len(expression) > MOST_CHARACTERS:
        raise Unworkable(f"the expression is over {MOST_CHARACTERS:,} characters long")
    calculator = SimpleEval(_OPERATORS, _FUNCTIONS, {})
    arithmetic = (ast.UnaryOp, ast.BinOp, ast.Call)
    calculator.nodes = {kind: calculator.nodes[kind] for kind in arithmetic} | {ast.Constant: _number}
    try:
        result: float = calculator.eval(expression, ast.parse(_as_python(expression), mode="eval").body)
    except ZeroDivisionError:
        raise Unworkable("it divides by zero") from None
    except OverflowError:
        result = math.inf
    except (InvalidExpression, SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        raise Unworkable(f"it cannot be worked out: {_HOW}") from None
    if not math.isfinite(result):
        raise Unworkable("a number in it is too large")
    # Without the noise of binary fractions: 0.1 + 0.2 is 0.3.
    return float(f"{result:.15g}") + 0.0


def _number(node: Any) -> float:
    if type(node.value) not in (int, float):
        raise TypeError
    return float(node.value)


def _as_python(expression: str) -> str:
    text = unicodedata.normalize("NFKC", expression.translate(_SIGNS))
    text = " ".join("".join(sign for sign in text if unicodedata.category(sign) != "Sc").split())
    text = _TIMES.sub("*", text)
    text = _GROUPED.sub(lambda number: re.sub(r"\D", "", number[0]), text)
    text = _SCALED.sub(lambda number: f"({number[1]}*{SCALES[number[2].lower()]})", text)
    text = _PERCENT.sub(r"(\1/100)", text)
    # Python would skip a comment, and warn on the terminal about a string or "2if".
    if re.search(r"""[#'"]|[\d.](?!e[-+]?\d)[a-z]""", text, re.I):
        raise SyntaxError
    return text
