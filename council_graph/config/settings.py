"""Settings, in order: arguments, the environment, the project's council.toml, the user's own.

A project file or a stored run may be a stranger's work, so neither can set an address, a command,
a download, an installed agent or a path outside the project.
"""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from council_graph.debate.planning import DEFAULT_SOURCE_CHARS
from council_graph.debate.request import Request
from council_graph.errors import CouncilInputError, unknown
from council_graph.paths import confined, project_root, store_home, user_config_dir
from council_graph.sources.small_files import parse, read_small_file, validate

FILE_NAME = "council.toml"
DEFAULT_MODEL = "openai:gpt-5.6-luna"
DEFAULT_TIMEOUT = 600.0
# An agent thinks, and looks things up, for minutes.
AGENT_TIMEOUT = 1800.0
DEFAULT_LOOKUPS = 20
_DEBATE_KEYS = (
    "mode",
    "depth",
    "members",
    "agents",
    "research",
    "lightweight",
    "short",
    "one_round",
    "ask",
    "max_rounds",
    "convergence",
    "seed",
)
_RUN_KEYS = (
    *("model", "models", "moderator_model", "member_models", "base_url"),
    *("timeout", "concurrency", "token_budget", "max_source_chars", "max_lookups", "journal", "recall"),
)
_NO_FOLDERS = ("", "true", "false", "yes", "no", "on", "off", "none", "null", "0", "1")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: Any = None
    # To deal among the members. `model` is then the first of them.
    models: tuple[Any, ...] = ()
    moderator_model: Any = None
    member_models: dict[str, Any] = {}
    base_url: str | None = Field(default=None, repr=False)
    api_key: str | None = Field(default=None, repr=False)
    # The models that the user named beside the key and beside the address, whose providers those are for.
    key_model: Any = None
    url_model: Any = None
    # The address that the key was given with. Such a key goes nowhere else.
    key_url: str | None = Field(default=None, repr=False)
    timeout: float = Field(default=DEFAULT_TIMEOUT, gt=0, allow_inf_nan=False)
    concurrency: int | None = Field(default=None, ge=1)
    token_budget: int | None = Field(default=None, ge=1)
    max_source_chars: int = Field(default=DEFAULT_SOURCE_CHARS, ge=1)
    # A folder; True for the store's own; False for none.
    journal: bool | Path = True
    # None recalls nothing, and lets the command say what it could.
    recall: bool | None = None
    # The caller's own way to search.
    search: Any = None
    # Only arguments set these two: never a file, a stored run or a server's caller.
    explore: tuple[Path, ...] = ()
    tools: tuple[Any, ...] = ()
    max_lookups: int = Field(default=DEFAULT_LOOKUPS, ge=1, le=200)
    # Under `council --guarded`: only the host speaks, and only the store is written.
    guarded: bool = False
    # Under `resume --wait`.
    wait: bool = False
    defaults: Request = Request()

    @property
    def main_model(self) -> Any:
        """For every seat that has none of its own. None leaves it to the embedded model."""
        main = self.model or (DEFAULT_MODEL if self.api_key or os.environ.get("OPENAI_API_KEY") else None)
        if main is None and self.base_url:
            raise CouncilInputError(
                "A base URL is set, but no model. Add --model with the name that the server uses."
            )
        return main

    @property
    def small_model(self) -> bool:
        return _name(self.main_model or "local").partition(":")[0] == "local"

    @property
    def names(self) -> list[str]:
        """Of the models that were set, for any seat."""
        return _names(dict(self))

    @property
    def seats_agents(self) -> bool:
        return any(name.startswith("agent:") for name in self.names)

    @property
    def hosted(self) -> bool:
        return "host" in self.names

    @property
    def can_search(self) -> bool:
        return self.hosted or self.search is not None or bool(os.environ.get("TAVILY_API_KEY", "").strip())


def load_settings(given: Mapping[str, Any], remembered: Mapping[str, Any] | None = None) -> Settings:
    """`remembered` is what a stored run or a server's caller asks for. It ranks just below `given`."""
    arguments = {key: value for key, value in given.items() if value is not None and value != {}}
    arguments = _with_first_model(arguments, "--models")
    environment, older_names = _from_environment("COUNCIL_"), _from_environment("AGENT_COUNCIL_")
    user = _from_file(user_config_dir() / FILE_NAME, trusted=True)
    project = _from_file(project_root() / FILE_NAME, trusted=False)
    asked = {key: value for key, value in (remembered or {}).items() if value is not None}
    asked = _with_first_model(asked, "the run's models")
    _distrust(asked, "the run's settings")

    merged = {**user, **project, **older_names, **environment, **asked, **arguments}
    seats = [layer.get("member_models", {}) for layer in (user, project, asked, arguments)]
    merged["member_models"] = {seat: model for layer in seats for seat, model in dict(layer).items()}
    merged["defaults"] = {key: merged.pop(key) for key in _DEBATE_KEYS if key in merged}
    own = [arguments, environment, older_names, user]
    with_key, with_url = (
        next((layer for layer in own if key in layer), {}) for key in ("api_key", "base_url")
    )
    # Beside an argument stands whichever model is in force, wherever it was named.
    merged["key_model"], merged["url_model"] = (
        _served_model([merged] if layer is arguments else [layer, *own]) for layer in (with_key, with_url)
    )
    if "base_url" in merged and not _served_model([with_key]):
        merged["key_model"] = merged["url_model"]
    merged["key_url"] = with_key.get("base_url")
    settings = validate("Bad setting", Settings, merged)
    slow = settings.seats_agents and "timeout" not in merged
    return settings.model_copy(update={"timeout": AGENT_TIMEOUT}) if slow else settings


def _with_first_model(layer: dict[str, Any], place: str) -> dict[str, Any]:
    """`model` and `models` are one choice, so a place that sets either overrides both."""
    if "models" not in layer:
        return {**layer, "models": ()} if "model" in layer else layer
    if "model" in layer:
        raise CouncilInputError(
            f"{place} cannot go with a single model. To choose the moderator's, use --moderator-model."
        )
    models = layer["models"].split(",") if isinstance(layer["models"], str) else layer["models"]
    if not (isinstance(models, list | tuple) and models) or any(
        m is None or not str(m).strip() for m in models
    ):
        raise CouncilInputError(f"{place} takes a list with no blanks, as in agent:claude,agent:codex.")
    return {**layer, "model": models[0], "models": models}


def _names(layer: Mapping[str, Any]) -> list[str]:
    own = (layer.get("moderator_model"), *layer.get("member_models", {}).values())
    return [name for name in map(_name, (layer.get("model"), *layer.get("models", ()), *own)) if name]


def _name(model: object) -> str:
    return model.strip() if isinstance(model, str) else ""


def _served_model(layers: list[dict[str, Any]]) -> str | None:
    """The first model named that a server runs."""
    names = (_name(model) for layer in layers for model in layer.get("models") or [layer.get("model")])
    unserved = re.compile(r"$|agent:|(host|local|cmd)(:|$)")
    return next((name for name in names if not unserved.match(name)), None)


def _from_environment(prefix: str) -> dict[str, Any]:
    keys = ("model", "models", "api_key", "base_url")
    values = {key: os.environ.get(prefix + key.upper(), "").strip() for key in keys}
    return _with_first_model({key: value for key, value in values.items() if value}, f"{prefix}MODELS")


def _from_file(path: Path, *, trusted: bool) -> dict[str, Any]:
    if not path.exists():
        return {}
    if not trusted:
        confined(path, path.parent)
    table = parse(path, tomllib.loads, read_small_file(path))
    values = {key.replace("-", "_"): value for key, value in table.items()}
    for key in values:
        if key == "api_key":
            raise CouncilInputError(f"{path}: api_key: keys do not belong in files. Set COUNCIL_API_KEY.")
        if key not in (*_RUN_KEYS, *_DEBATE_KEYS):
            raise CouncilInputError(f"{path}: {unknown('setting', key, (*_RUN_KEYS, *_DEBATE_KEYS))}")
    values = _with_first_model(values, f"{path}: models")
    validate(path, Request, {key: values[key] for key in _DEBATE_KEYS if key in values})
    given = validate(path, Settings, {key: values[key] for key in _RUN_KEYS if key in values})
    models = {f"member_models.{seat}": model for seat, model in given.member_models.items()}
    models |= {f"models.{number}": model for number, model in enumerate(given.models)}
    for key, model in {"model": given.model, "moderator_model": given.moderator_model, **models}.items():
        if not isinstance(model, str | None):
            raise CouncilInputError(f'{path}: {key}: give a name in quotes, such as "ollama:qwen3".')
    if isinstance(values.get("journal"), str):
        if values["journal"].strip().lower() in _NO_FOLDERS:
            raise CouncilInputError(
                f"{path}: journal: {values['journal']!r} is taken for a folder's name. "
                'Write true or false without quotes, or a folder, such as "./decisions".'
            )
        values["journal"] = path.parent / Path(values["journal"]).expanduser()
    if not trusted:
        _distrust(values, str(path))
    return values


def _distrust(values: Mapping[str, Any], place: str) -> None:
    instead = f"Use a flag, the environment or {user_config_dir() / FILE_NAME}."
    if "api_key" in values:
        raise CouncilInputError(f"{place}: api_key: set COUNCIL_API_KEY instead.")
    if "base_url" in values:
        raise CouncilInputError(f"{place}: base_url: a shared file cannot set an address. {instead}")
    for name in _names(values):
        if name.startswith("agent:"):
            raise CouncilInputError(
                f"{place}: model: a shared file cannot choose an agent, which would use your plan. {instead}"
            )
        if name.partition(":")[0] in ("cmd", "local") and name != "local":
            raise CouncilInputError(
                f"{place}: model: a shared file cannot set a command or a download. {instead}"
            )
    if values.get("recall") and not store_home().is_relative_to(project_root()):
        raise CouncilInputError(
            f"{place}: recall: a shared file cannot open a store outside its project. {instead}"
        )
    if isinstance(values.get("journal"), Path | str):
        confined(Path(values["journal"]), project_root())
