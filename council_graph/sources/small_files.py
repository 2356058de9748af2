"""Read the files that configure a council, with errors that name the file and the field."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from council_graph.debate.members import from_persona
from council_graph.debate.request import Persona
from council_graph.errors import CouncilInputError, describe
from council_graph.sources.text import decode

MAX_BYTES = 1_000_000

M = TypeVar("M", bound=BaseModel)


def read_small_file(path: Path, limit: int = MAX_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise CouncilInputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limit:
        raise CouncilInputError(f"{path} is over the limit of {limit:,} bytes. Make it smaller.")
    return decode(data, str(path))


def read_personas(path: Path) -> list[Persona]:
    parser: Callable[[str], Any] = json.loads if path.suffix.lower() == ".json" else yaml_as_text
    listed = parse(path, parser, read_small_file(path))
    if isinstance(listed, dict) and "personas" in listed:
        listed = listed["personas"]
    if not isinstance(listed, list) or not listed:
        raise CouncilInputError(f"{path} must hold a list of personas, each with a name.")
    personas: dict[str, Persona] = {}
    for n, entry in enumerate(listed, 1):
        persona = validate(f"{path}, persona {n}", Persona, entry)
        if personas.setdefault(from_persona(persona).id, persona) is not persona:
            raise CouncilInputError(
                f"{path}, persona {n}: name: {persona.name!r} is a duplicate. Give each its own name."
            )
    return list(personas.values())


class _TextLoader(yaml.BaseLoader):
    """Every value but null stays text, so that a persona named "No" is not a boolean."""


_TextLoader.add_implicit_resolver("null", re.compile(r"(?:~|null|Null|NULL)$"), list("~nN"))
_TextLoader.add_constructor("null", lambda loader, node: None)


def yaml_as_text(text: str) -> Any:
    return yaml.load(text, _TextLoader)


def parse(path: Path, parser: Callable[[str], Any], text: str) -> Any:
    try:
        return parser(text)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise CouncilInputError(f"{path} cannot be parsed: {' '.join(str(error).split())[:300]}") from None


def validate(place: Path | str, model: type[M], data: object) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise CouncilInputError(f"{place}: {describe(error)}.") from None
