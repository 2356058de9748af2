"""The graph as someone meets it who has no command line: a form with choices, and messages with no flags."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from langgraph.channels import EphemeralValue
from pydantic import Field, WithJsonSchema, create_model
from typing_extensions import TypedDict

from council_graph.config.settings import Settings
from council_graph.debate.planning import Catalog
from council_graph.debate.request import Request
from council_graph.graph.state import Input

_FLAG = re.compile(r"(?<![\w'\"-])--(no-)?([a-z]+(?:-[a-z]+)*)")
_REVISIT = re.compile(r'`council revisit \w+ "the new facts"`')
_PHRASES = {
    "; --dry-run estimates the whole run": "",
    "; `council members` lists them": "",
    ", run as a skill with --model host,": "",
    "Give --option at least twice, or not at all": "Give at least two `options`, or none",
    "--member-model": "`member_models`",
    "the files with -f": "the files as `sources`",
}


def input_form(catalog: Catalog) -> Any:
    """`Input`, whose schema lists the catalog's modes and depths. `admit` still does the checking."""

    def choice(name: str, values: Iterable[str]) -> Any:
        listed = Annotated[str, WithJsonSchema({"type": "string", "enum": [*dict.fromkeys(values)]})]
        return listed | None, Field(default=None, description=Request.model_fields[name].description)

    depths = (depth for mode in catalog.modes.values() for depth in mode.depths)
    request: Any = create_model(
        "Request",
        __base__=Request,
        __doc__=Request.__doc__,
        mode=choice("mode", catalog.modes),
        depth=choice("depth", depths),
    )
    fields = {**Input.__annotations__, "council": Annotated[request | None, EphemeralValue]}
    return TypedDict("Input", fields, total=False)  # type: ignore[operator]


def without_flags(message: str) -> str:
    """Each flag becomes the key of its name."""

    def as_key(flag: re.Match[str]) -> str:
        key = flag[2].replace("-", "_")
        if key not in Request.model_fields and key not in Settings.model_fields:
            return flag[0]
        return f"`{key}: false`" if flag[1] else f"`{key}`"

    for phrase, instead in _PHRASES.items():
        message = message.replace(phrase, instead)
    return _FLAG.sub(as_key, message)


def without_commands(report: str) -> str:
    """A graph stores no run for the command to open."""
    return _REVISIT.sub("give the council the new facts, for a revisit.", report)


def without_blanks(value: Any) -> Any:
    """A form sends a field that was left blank as "" or [], and a row that was never filled as all blanks."""
    if isinstance(value, Mapping):
        return {key: without_blanks(item) for key, item in value.items() if not _is_blank(item)}
    if isinstance(value, list):
        return [item for item in value if not _is_blank(item)]
    return None if _is_blank(value) else value


def _is_blank(value: object) -> bool:
    if isinstance(value, Mapping | list):
        return all(map(_is_blank, value.values() if isinstance(value, Mapping) else value))
    return value is None or (isinstance(value, str) and not value.strip())
