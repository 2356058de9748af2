"""Find the JSON object in what a model wrote: bare, in a fence, after its thinking, or amid prose."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"', re.S)
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_CHARACTERS = 200_000
_MOST_OBJECTS = 1_000


class Unreadable(ValueError):
    pass


def find_object(text: str, keys: Collection[str]) -> dict[str, Any]:
    """The object that has most of `keys`; of equals the last, since models correct themselves."""
    if len(text) > _MOST_CHARACTERS:
        raise Unreadable(f"the reply is over {_MOST_CHARACTERS:,} characters long")
    text = _after_thinking(text.strip())

    def fit(candidate: dict[str, Any]) -> int:
        return len(candidate.keys() & set(keys))

    best: dict[str, Any] = max(reversed(list(_objects(text))), key=fit, default={})
    if fit(best) < len(keys):
        best = max(best, _mended(text), key=fit)
    if fit(best):
        return best
    if text.count("{") > text.count("}"):
        raise Unreadable("the JSON stops before its end")
    raise Unreadable("the JSON has none of the schema's fields" if best else "the reply holds no JSON object")


def _after_thinking(text: str) -> str:
    if text.startswith(("{", "```")):
        return text
    _, closed, answer = text.partition("</think>")
    if not closed and text.startswith("<think>"):
        raise Unreadable("the reply ended while the model was still thinking")
    return answer if closed else text


def _objects(text: str) -> Iterator[dict[str, Any]]:
    decoder = json.JSONDecoder(strict=False)
    position = 0
    for _ in range(_MOST_OBJECTS):
        if not (opening := _OBJECT_START.search(text, position)):
            return
        try:
            found, position = decoder.raw_decode(text, opening.start())
        except RecursionError:
            return
        except ValueError:
            position = opening.end()
        else:
            # Some models wrap the reply in one key, such as the schema's name.
            if len(found) == 1 and isinstance(inner := next(iter(found.values())), dict):
                yield inner
            yield found


def _mended(text: str) -> dict[str, Any]:
    """Mend trailing commas and the like. A cut reply is never completed: its missing end is the stance."""
    from json_repair import loads

    start, end = text.find("{"), text.rfind("}") + 1
    structure = _STRING.sub("", text[start:])
    if not 0 <= start < end or structure.count("{") != structure.count("}"):
        return {}
    try:
        mended = loads(text[start:end])
    except (ValueError, RecursionError):
        return {}
    return mended if isinstance(mended, dict) else {}
