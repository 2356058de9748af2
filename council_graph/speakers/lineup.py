"""Choose the speaker for each seat from the settings."""

import hashlib
import os
from dataclasses import dataclass
from functools import cache

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable

from council_graph.debate.members import MODERATOR, slug
from council_graph.errors import CouncilInputError, unknown
from council_graph.settings import Settings
from council_graph.speakers import local
from council_graph.speakers.base import Speaker
from council_graph.speakers.chat import ChatSpeaker
from council_graph.speakers.command import CommandSpeaker
from council_graph.speakers.host import HostSpeaker
from council_graph.speakers.providers import PROVIDERS, provider_speaker
from council_graph.speakers.runnable import RunnableSpeaker

DEFAULT_MODEL = "openai:gpt-5.6-luna"
EVERYONE = ""

NO_MODEL = """No model is set. Choose one:
  a provider   set OPENAI_API_KEY, or COUNCIL_API_KEY with --model PROVIDER:MODEL
  your server  --model ollama:MODEL, or --model MODEL --base-url http://localhost:8080/v1
  no key       pip install '.[local]' in the checkout, then --model local
  your agent   council skill install, then ask for /council in it"""


@dataclass(frozen=True)
class Lineup:
    # By member id, MODERATOR and EVERYONE.
    speakers: dict[str, Speaker]

    def __getitem__(self, seat: str) -> Speaker:
        return self.speakers.get(seat, self.speakers[EVERYONE])

    @property
    def labels(self) -> dict[str, str]:
        return {seat: speaker.label for seat, speaker in self.speakers.items()}

    @property
    def host(self) -> HostSpeaker | None:
        return next((speaker for speaker in self.speakers.values() if isinstance(speaker, HostSpeaker)), None)

    @property
    def fingerprint(self) -> str:
        identities = sorted((seat, speaker.identity) for seat, speaker in self.speakers.items())
        return hashlib.sha256(repr(identities).encode()).hexdigest()

    def prepare(self) -> list[str]:
        return [warning for speaker in dict.fromkeys(self.speakers.values()) for warning in speaker.prepare()]


def choose_lineup(settings: Settings) -> Lineup:
    main = _main_model(settings)
    if main is None and settings.base_url:
        raise CouncilInputError(
            "A base URL is set, but no model. Add --model with the name that the server uses."
        )
    if main is None and not local.is_installed():
        raise CouncilInputError(NO_MODEL)
    # The council's key and address are meant for one provider: that of the model which the user named.
    owner = _provider(settings.key_model) or (_provider(main) if settings.base_url else None) or "openai"

    @cache
    def named(spec: str) -> Speaker:
        kind, colon, rest = spec.partition(":")
        if spec == "host":
            return HostSpeaker()
        if kind == "local":
            return local.LocalSpeaker(rest or None)
        if kind == "cmd":
            return CommandSpeaker(rest)
        if kind not in PROVIDERS or not colon:
            if not settings.base_url:
                choices = [*(f"{name}:MODEL" for name in PROVIDERS), "local", "host", "cmd:PROGRAM"]
                raise unknown("model", spec, choices)
            kind, rest = owner, spec
        if kind == owner:
            return provider_speaker(kind, rest, settings.base_url, settings.api_key)
        return provider_speaker(kind, rest, None, None)

    def speaker(model: object) -> Speaker:
        if isinstance(model, str):
            return named(model.strip())
        if isinstance(model, BaseChatModel):
            return ChatSpeaker.of(model)
        if isinstance(model, Runnable):
            return RunnableSpeaker(model)
        raise CouncilInputError(f"A model is a name, a chat model or a Runnable, not {type(model).__name__}.")

    speakers = {EVERYONE: local.LocalSpeaker(None, chosen_for_user=True) if main is None else speaker(main)}
    if settings.moderator_model:
        speakers[MODERATOR] = speaker(settings.moderator_model)
    return Lineup(speakers | {slug(seat): speaker(model) for seat, model in settings.member_models.items()})


def planned_labels(settings: Settings) -> dict[str, str]:
    """The models by name, for an estimate: no key or program has to be at hand."""
    seats = {
        EVERYONE: _main_model(settings) or "local",
        MODERATOR: settings.moderator_model,
        **settings.member_models,
    }
    return {slug(seat): str(model).split(" ")[0] for seat, model in seats.items() if model}


def _main_model(settings: Settings) -> object:
    return settings.model or (DEFAULT_MODEL if settings.api_key or os.environ.get("OPENAI_API_KEY") else None)


def _provider(model: object) -> str | None:
    name = model.partition(":")[0] if isinstance(model, str) else None
    return name if name in PROVIDERS else None
