"""The keyword arguments that Python callers and the command share, sorted into a request and its settings."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypedDict

from council_graph.config.admission import Admitted, admit
from council_graph.config.catalog import load_catalog
from council_graph.config.notes import Told
from council_graph.config.settings import Settings, load_settings
from council_graph.debate.events import CouncilEvent
from council_graph.debate.record import Debate
from council_graph.debate.request import Persona, Request, SourceText, read_request
from council_graph.errors import CouncilInputError, unknown
from council_graph.exploring.project import checked_roots
from council_graph.paths import store_named
from council_graph.sources.files import read_files
from council_graph.sources.small_files import read_personas

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable
    from langchain_core.tools import BaseTool

PathLike = str | os.PathLike[str]


class ModelArguments(TypedDict, total=False):
    model: "str | Runnable[Any, Any] | None"
    models: "str | Sequence[str | Runnable[Any, Any]] | None"
    moderator_model: "str | Runnable[Any, Any] | None"
    member_models: "Mapping[str, str | Runnable[Any, Any]] | Sequence[str] | None"
    base_url: str | None
    api_key: str | None
    timeout: float | None
    concurrency: int | None
    token_budget: int | None
    max_source_chars: int | None
    search: "Callable[[str], Any] | Runnable[Any, Any] | None"
    explore: PathLike | Sequence[PathLike] | None
    max_lookups: int | None
    tools: "Sequence[BaseTool | Callable[..., Any]] | None"


class RunArguments(ModelArguments, total=False):
    store: PathLike | bool | None
    journal: PathLike | bool | None
    no_journal: bool | None
    on_event: Callable[[CouncilEvent], None] | None


class SourceArguments(RunArguments, total=False):
    files: Sequence[PathLike] | None
    sources: Sequence[SourceText | Mapping[str, str]] | None


class DebateChoices(TypedDict, total=False):
    mode: str | None
    depth: str | None
    members: str | Sequence[str] | None
    personas: Sequence[Persona | Mapping[str, Any]] | None
    agents: int | None
    options: Sequence[str] | None
    research: bool | None
    lightweight: bool | None
    short: bool | None
    one_round: bool | None
    ask: bool | None
    max_rounds: int | None
    convergence: float | None
    seed: int | None


class DebateArguments(SourceArguments, DebateChoices, total=False):
    persona_file: PathLike | None
    recall: bool | None


class GraphArguments(ModelArguments, DebateChoices, total=False):
    sources: Sequence[SourceText | Mapping[str, str]] | None


# A repeatable flag's own name works too.
_SINGULAR = {"file": "files", "option": "options", "member_model": "member_models"}


@dataclass(frozen=True)
class Arguments:
    given: dict[str, Any]
    stdin: BinaryIO | None = None

    @classmethod
    def checked(cls, given: Mapping[str, Any], allowed: Any) -> "Arguments":
        named = {_SINGULAR.get(key, key): value for key, value in given.items()}
        for key in named:
            if key not in allowed.__optional_keys__:
                raise unknown("argument", key, sorted(allowed.__optional_keys__))
        return cls(_in_one_form({key: value for key, value in named.items() if value is not None}))

    def settings(self, remembered: Mapping[str, Any] | None = None) -> Settings:
        values = {key: value for key, value in self.given.items() if key in Settings.model_fields}
        if not isinstance(values.get("journal", True), bool):
            values["journal"] = Path(values["journal"]).expanduser()
        values["explore"] = checked_roots(values.get("explore", ()))
        return load_settings(values, remembered)

    def request(self, action: str = "debate") -> Request:
        asked = {key: value for key, value in self.given.items() if key in Request.model_fields}
        return read_request(asked | {"action": action})

    def admit(
        self, text: str, settings: Settings, earlier: Debate | None = None, dry_run: bool = False
    ) -> Admitted:
        """Read the files that are named, and plan a debate, or with `earlier` a revisit."""
        request = self.request("revisit" if earlier else "debate")
        if persona_file := self.given.get("persona_file"):
            request.personas = [*(request.personas or []), *read_personas(Path(persona_file).expanduser())]
        notes = self._add_files(request, settings)
        return admit(text, request, settings, load_catalog(), earlier=earlier, notes=notes, dry_run=dry_run)

    def told(self, note: object, settings: Settings) -> Told:
        """A note to an unfinished run, with the files and sources that are named."""
        request = read_request({"sources": self.given.get("sources")})
        warnings = self._add_files(request, settings)
        return Told(note, request.sources or [], warnings)

    def _add_files(self, request: Request, settings: Settings) -> list[str]:
        """Returns what was left out or misread."""
        if not (files := self.given.get("files")):
            return []
        reading = read_files(files, limit=settings.max_source_chars, stdin=self.stdin)
        read = [
            SourceText(name=name[-300:], text=text, picture=reading.pictures.get(name))
            for name, text in reading.texts
        ]
        request.sources = [*(request.sources or []), *read]
        return reading.notes

    @property
    def home(self) -> Path | None:
        store = self.given.get("store")
        return store_named(store) if store else None

    @property
    def listener(self) -> Callable[[CouncilEvent], None]:
        return self.given.get("on_event") or (lambda event: None)


def _in_one_form(given: dict[str, Any]) -> dict[str, Any]:
    """A repeatable flag's value may come alone or in a list."""
    if given.pop("no_journal", False):
        given["journal"] = False
    for key in {"files", "explore"} & given.keys():
        given[key] = [_path(key, path) for path in _listed(given[key])]
    if not isinstance(given.get("tools", []), list | tuple):
        given["tools"] = [given["tools"]]
    for key in ("persona_file", "store", "journal"):
        if key in given and (key == "persona_file" or not isinstance(given[key], bool)):
            _path(key, given[key])
    if not isinstance(seats := given.get("member_models", {}), Mapping):
        pairs = _listed(seats)
        if not all(isinstance(pair, str) and "=" in pair.strip("=") for pair in pairs):
            raise CouncilInputError("--member-model takes ID=MODEL, as in skeptic=openai:gpt-5.6-luna.")
        given["member_models"] = dict(pair.split("=", 1) for pair in pairs)
    return given


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def _path(key: str, value: object) -> PathLike:
    if not isinstance(value, str | os.PathLike):
        raise CouncilInputError(f"{key}: give a path, as text or a Path, not {type(value).__name__}.")
    return value
