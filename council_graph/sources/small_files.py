"""Read the files that configure a council, with errors that name the file and the field."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from council_graph.debate.request import Persona
from council_graph.errors import CouncilInputError, describe
from council_graph.sources.text import decode

MAX_BYTES = 1_000_000

M = TypeVar("M", bound=BaseModel)


def read_small_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CouncilInputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise CouncilInputError(f"{path} is over the limit of {MAX_BYTES:,} bytes.")
    return decode(data, str(path))


def read_personas(path: Path) -> list[Persona]:
    parser: Callable[[str], Any] = json.loads if path.suffix.lower() == ".json" else yaml_as_text
    listed = parse(path, parser, read_small_file(path))
    if isinstance(listed, dict) and "personas" in listed:
        listed = listed["personas"]
    if not isinstance(listed, list) or not listed:
        raise CouncilInputError(f"{path} must hold a list of personas, each with a name.")
    return [validate(f"{path}, persona {n}", Persona, entry) for n, entry in enumerate(listed, 1)]


def yaml_as_text(text: str) -> Any:
    """Every value stays text, so that a persona named "No" is not a boolean."""
    return yaml.load(text, yaml.BaseLoader)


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
