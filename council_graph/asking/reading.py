"""Find the reply in what a model wrote: bare, in a fence or an envelope, after its thinking, or amid prose.

Where a reading could drop words or pick the wrong answer, there is none, and the model is asked again.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import json_repair

from council_graph.prompting.schemas import Schema

Object = dict[str, Any]

_STRING = re.compile(r'(?<!\\)"(?:[^"\\]|\\.)*+"', re.S)
_OBJECT_START = re.compile(r'\{\s*"')
_OBJECT_END = r'(?<!\\)"[\s,\]]*+\}'
_LOOSE_START = re.compile(r"""\{\s*["'“]?[\w-]+["'”]?\s*:""")
_THINKING_END = re.compile(r"</(?:think|thinking|thought)>|\[/THINK\]")
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\[\\/bfnrt])+")
_WORD = re.compile(r"""[^\s"'“”{}\[\],:\\]+""")
# LaTeX whose backslash was not doubled: JSON reads `\times` as a tab and "imes".
_LATEX = re.compile(
    r"\t(?=imes\b|ext(?:bf|it)?\{)|\f(?=rac\b)|\r(?=ightarrow\b|ight[)\]])|\x08(?=eta\b|oxed\{)"
)
_PYTHON_WORDS = {"None": "null", "True": "true", "False": "false"}
_MOST_CHARACTERS = 200_000
_MOST_OBJECTS = 1_000


class Unreadable(ValueError):
    pass


def find_object(text: str, schema: Schema) -> Object:
    if len(text) > _MOST_CHARACTERS:
        raise Unreadable(f"the reply is over {_MOST_CHARACTERS:,} characters long")
    fields = schema["properties"].keys()
    try:
        replies = [_unpacked(reply, schema) for reply in _replies_in(text, schema)]
    except RecursionError:
        raise Unreadable("the JSON is nested too deeply") from None
    if not replies:
        if text.count("{") > text.count("}"):
            raise Unreadable("the JSON stops before its end")
        unfit = _OBJECT_START.search(text)
        raise Unreadable(
            "the JSON has none of the schema's fields" if unfit else "the reply holds no JSON object"
        )
    best: Object = max(replies, key=lambda reply: (_fit(reply, schema), -len(reply)))
    # An object with as many other keys as fields, such as a line of a log, is no rival.
    for rival in (reply for reply in replies if _fit(reply, schema) > len(reply.keys() - fields)):
        if any(rival[name] != best.get(name) for name in rival.keys() & fields):
            raise Unreadable("the reply holds more than one answer, and must be one JSON object")
    return best


def _fit(candidate: Object, schema: Schema) -> int:
    return len(candidate.keys() & schema["properties"].keys())


def _replies_in(value: object, schema: Schema) -> list[Object]:
    """Whatever has fields of the schema, at any depth: agents and gateways each have their own envelope."""
    if isinstance(value, str) and _STRING.fullmatch(value.strip()):  # encoded twice
        with suppress(ValueError):
            value = _DECODER.decode(value)
    if isinstance(value, str):
        value = _objects(_after_thinking(value.strip()), schema)
    if isinstance(value, list):
        return [reply for item in value for reply in _replies_in(item, schema)]
    if not isinstance(value, dict) or (not (fit := _fit(value, schema)) and _is_schema(value)):
        return []
    if fit > len(value) - fit:
        return [value]
    inner = [reply for reply in _replies_in(list(value.values()), schema) if _fit(reply, schema) >= fit]
    return inner or ([value] if fit else [])


def _is_schema(candidate: Object) -> bool:
    """Some commands print their prompt, and some models say the schema back."""
    fields = candidate.get("properties")
    return isinstance(fields, dict) and all(
        isinstance(field, dict) and field.keys() & {"type", "anyOf"} for field in fields.values()
    )


def _after_thinking(text: str) -> str:
    if text.startswith(("{", "```")):
        return text
    *thought, answer = _THINKING_END.split(text, maxsplit=1)
    if not thought and text.startswith(("<think", "<thought>", "[THINK]")):
        raise Unreadable("the reply ended while the model was still thinking")
    return answer


def _objects(text: str, schema: Schema) -> list[Object]:
    """Those that are valid JSON; or, if the text around them holds a piece of a reply, the whole mended."""
    objects, around, position, end = [], [], 0, 0
    for _ in range(_MOST_OBJECTS):
        if not (opening := _OBJECT_START.search(text, position)):
            break
        position = opening.end()
        with suppress(ValueError):
            found, position = _DECODER.raw_decode(text, opening.start())
            objects.append(found)
            around.append(text[end : opening.start()])
            end = position
    rest, names = "\0".join([*around, text[end:]]), "|".join(map(re.escape, schema["properties"]))
    field = re.compile(rf"""(?:["'“]|\{{\s*)(?:{names})["'”]?\s*:""")
    if "}" in text and text.count("{") == text.count("}") and field.search(text, text.rindex("}")):
        raise Unreadable("a field stands after the end of the JSON object")
    # A stray `"}` in its last field ends a reply early, and leaves the real end behind.
    ended_early = any(_fit(found, schema) for found in objects) and re.search(_OBJECT_END, rest)
    return [_mended(text, schema)] if field.search(rest) or ended_early else objects


def _without_repeats(pairs: list[tuple[str, Any]]) -> Object:
    found = dict(pairs)
    if any(found[key] != value for key, value in pairs):
        raise ValueError("a key has two values")
    return found


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)


def _mended(text: str, schema: Schema) -> Object:
    """Mend trailing commas and the like. A cut reply is never completed: its missing end is the stance."""
    opening = _LOOSE_START.search(text)
    text = text[opening.start() :] if opening else text
    written, structure = text[: text.rfind("}") + 1], _STRING.sub("", text)
    ends_in_text = '"' in _STRING.sub("", written) and not re.search(f"{_OBJECT_END}$", written)
    if not written or ends_in_text or structure.count("{") > structure.count("}"):
        raise Unreadable("the JSON stops before its end, or has a stray quotation mark")
    with suppress(ValueError):
        mended = json_repair.loads(written)
        said = _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), written)
        if isinstance(mended, dict) and _words(" ".join(_read(mended, schema))) == _words(said):
            return mended
    raise Unreadable(
        "it is not one valid JSON object. Give each field once, and escape quotation marks in text"
    )


def _words(text: str) -> list[str]:
    return [_PYTHON_WORDS.get(word, word) for word in _WORD.findall(text)]


def _read(value: object, schema: Schema) -> Iterator[str]:
    """The keys and values that will be read, in order. Words that end up under any other key are lost."""
    if isinstance(value, dict):
        for key in filter(schema.get("properties", {}).__contains__, value):
            yield key
            yield from _read(value[key], schema["properties"][key])
    elif isinstance(value, list):
        for item in value:
            yield from _read(item, schema.get("items", {}))
    else:
        yield str(value)


def _unpacked(value: Any, schema: Schema) -> Any:
    """Some models send a list or an object as a JSON string, or an object's fields under `properties`."""
    if isinstance(value, str) and schema.get("type") in ("object", "array"):
        with suppress(ValueError):
            value = _DECODER.decode(value)
    if isinstance(value, str):
        return _LATEX.sub(lambda control: json.dumps(control[0])[1:-1], value)
    if isinstance(value, list):
        return [_unpacked(item, schema.get("items", {})) for item in value]
    if not isinstance(value, dict) or "properties" not in schema:
        return value
    if "properties" in value and not _fit(value, schema):
        return _unpacked(value["properties"], schema)
    return {key: _unpacked(item, schema["properties"].get(key, {})) for key, item in value.items()}
