"""Build the JSON schema for a reply: self-contained, bounded, and valid in OpenAI's strict mode."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from council_graph.debate.replies import LOOKUP, Form
from council_graph.prompting.templates import wording

Schema = dict[str, Any]


def schema_for(form: Form[Any], short: bool, described: set[str], exploring: bool = False) -> Schema:
    """A description that is already in `described` is left out, and any other is added to it."""
    general = _general_schema(form.model)
    left_out = {
        mark
        for mark, applies in (("x-not-when-short", short), ("x-when-exploring", not exploring))
        if applies
    }

    def strict(node: Schema) -> Schema:
        if "$ref" in node:
            return strict(general["$defs"][node["$ref"].rpartition("/")[2]])
        if "anyOf" in node:
            return {"anyOf": [strict(option) for option in node["anyOf"]]}
        if node["type"] == "object":
            fields = [item for item in node["properties"].items() if left_out.isdisjoint(item[1])]
            return object_of(
                {name: _describe(node["title"], name, strict(field), described) for name, field in fields}
            )
        schema: Schema = {
            key: node[key] for key in ("type", "enum", "minimum", "maximum", "minLength") if key in node
        }
        if "const" in node:
            schema["enum"] = [node["const"]]
        if "items" in node:
            schema["items"] = strict(node["items"])
        if "x-choices" in node:
            schema["enum"] = list(form.choices[node["x-choices"]])
            schema["enum"] += [LOOKUP] if exploring and node["x-choices"] == "sources" else []
        if "x-bound" in node:
            least, usual, brief = node["x-bound"]
            unit = "Items" if "items" in node else "Length"
            limits = {f"min{unit}": least, f"max{unit}": brief if short else usual}
            schema |= {key: limit for key, limit in limits.items() if limit}
        return schema

    return strict(general)


def object_of(properties: Mapping[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


def undescribed(schema: Schema) -> Schema:
    """To send beside a prompt that already explains the fields."""
    bare = {key: value for key, value in schema.items() if key != "description"}
    if "properties" in bare:
        bare["properties"] = {name: undescribed(field) for name, field in bare["properties"].items()}
    if "items" in bare:
        bare["items"] = undescribed(bare["items"])
    return bare


def field_guide(schema: Schema, indent: str = "") -> list[str]:
    """A line for each field, with its own fields beneath. It is enough to write a valid reply from."""
    lines = []
    for name, field in schema.get("items", schema).get("properties", {}).items():
        kind = "" if (kind := _kind(field)) == "text" else f" ({kind})"
        meaning = f": {field['description']}" if "description" in field else ""
        lines += [f"{indent}- {name}{kind}{meaning}", *field_guide(field, indent + "  ")]
    return lines


def _kind(field: Schema) -> str:
    if "anyOf" in field:
        return " or ".join(map(_kind, field["anyOf"])).removeprefix("text ")
    if "enum" in field:
        return _choices(field["enum"])
    if "items" in field:
        least, most = field.get("minItems", 0), field.get("maxItems")
        size = "" if most is None else f"{most} " if least == most else f"{least}-{most} "
        item = _kind(field["items"])
        return f"list of {size}{item}{'' if 'enum' in field['items'] else 's'}"
    return "text" if field["type"] == "string" else str(field["type"])


def _choices(choices: Sequence[object]) -> str:
    """Three or more ids in a row are given as a range: "F1".."F66"."""

    def run(numbered: tuple[int, object]) -> object:
        match = re.fullmatch(r"([A-Z])([1-9]\d*)", str(numbered[1]))
        return (match[1], int(match[2]) - numbered[0]) if match else numbered

    runs = (
        [json.dumps(choice, ensure_ascii=False) for _, choice in ids]
        for _, ids in groupby(enumerate(choices), run)
    )
    return "|".join(f"{ids[0]}..{ids[-1]}" if len(ids) > 2 else "|".join(ids) for ids in runs)


def _describe(reply: str, name: str, schema: Schema, described: set[str]) -> Schema:
    fields = wording()["fields"]
    description = None if reply == "Keyed" else fields.get(f"{reply}.{name}", fields.get(name))
    if description is None or description in described:
        return schema
    described.add(description)
    return {"description": description, **schema}


@lru_cache(maxsize=256)
def _general_schema(model: type[BaseModel]) -> Schema:
    return model.model_json_schema()
