"""Choose the speaker for each seat from the settings."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from langchain_core.runnables import Runnable

from council_graph.config.settings import Settings
from council_graph.debate.dealing import deal, to_deal
from council_graph.debate.members import MODERATOR, Member, slug
from council_graph.debate.record import Source
from council_graph.errors import CouncilInputError
from council_graph.speakers import local
from council_graph.speakers.agents.speaker import PROGRAMS, AgentSpeaker, offer, read_agent, refuse_nesting
from council_graph.speakers.base import Speaker
from council_graph.speakers.chat import chat_speaker
from council_graph.speakers.command import CommandSpeaker
from council_graph.speakers.host import HostSpeaker, Mailbox
from council_graph.speakers.providers import PROVIDERS, has_own_address, provider_speaker, same_origin
from council_graph.speakers.runnable import RunnableSpeaker

EVERYONE = ""

_OTHER_WAYS = """  a provider   set OPENAI_API_KEY, or COUNCIL_API_KEY with --model PROVIDER:MODEL
  your server  --model ollama:MODEL, or --model MODEL --base-url http://localhost:8080/v1
  no key       pip install '.[local]' in the checkout, then --model local
  your agent   council skill install, then ask for /council in it"""


@dataclass(frozen=True)
class Lineup:
    # By member id, MODERATOR and EVERYONE; and the models that are to be dealt.
    speakers: dict[str, Speaker]

    def __getitem__(self, seat: str) -> Speaker:
        return self.speakers.get(seat, self.speakers[EVERYONE])

    def dealt_to(self, panel: Sequence[Member]) -> "Lineup":
        return Lineup(deal(self.speakers, (member.id for member in panel)))

    @property
    def labels(self) -> dict[str, str]:
        return {seat: speaker.label for seat, speaker in self.speakers.items()}

    @property
    def host(self) -> HostSpeaker | None:
        return next((speaker for speaker in self.speakers.values() if isinstance(speaker, HostSpeaker)), None)

    @property
    def fingerprints(self) -> dict[str, str]:
        return {seat: fingerprint(speaker.identity) for seat, speaker in self.speakers.items()}

    def with_mailbox(self, mailbox: Mailbox) -> "Lineup":
        host = HostSpeaker(mailbox)
        return Lineup({seat: host if s is self.host else s for seat, s in self.speakers.items()})

    def check_sight(self, sources: Sequence[Source]) -> None:
        for speaker in self.speakers.values():
            if blind := speaker.blind_to(sources):
                raise CouncilInputError(blind)

    def check_tools(self, *, callers: bool) -> None:
        """An agent looks at a project with its own tools, but cannot be handed the caller's."""
        for speaker in self.speakers.values():
            if not speaker.calls_tools and (callers or not speaker.has_own_tools):
                needs = "tools=" if callers else "--explore"
                raise CouncilInputError(
                    f"{speaker.label} cannot call tools, which {needs} needs. Choose a model that can, "
                    "or leave that out and give the files with -f."
                )

    def prepare(self) -> list[str]:
        return [warning for speaker in dict.fromkeys(self.speakers.values()) for warning in speaker.prepare()]


def fingerprint(identity: str) -> str:
    return hashlib.sha256(ascii(identity).encode()).hexdigest()


def choose_lineup(settings: Settings, can_pause: bool = False) -> Lineup:
    """With `can_pause`, the caller holds the graph, and can answer a seated agent's `interrupt`."""
    refuse_nesting()
    main = settings.main_model
    if main is None and not local.is_installed():
        agents = f"  your plan    {flag}  (installed here; no key needed)\n" if (flag := offer()) else ""
        raise CouncilInputError(f"No model is set. Choose one:\n{agents}{_OTHER_WAYS}")
    # The council's key and address are meant for one provider: that of the model which the user named.
    url_owner = _url_owner(settings)
    key_owner = _provider(settings.key_model) if settings.key_model else url_owner or "openai"

    @cache
    def named(spec: str) -> Speaker:
        kind, rest = _read_name(spec, url_owner)
        if kind == "host":
            return HostSpeaker()
        if kind == "local":
            return local.LocalSpeaker(rest or None)
        if kind == "cmd":
            return CommandSpeaker(rest)
        if kind == "agent":
            return AgentSpeaker(rest)
        url = settings.base_url if kind == url_owner else None
        elsewhere = settings.key_url is not None and not same_origin(url, settings.key_url)
        key = settings.api_key if kind == key_owner and not elsewhere else None
        chat = provider_speaker(kind, rest, url, key)
        if url and elsewhere and not chat.service.secret:
            chat.service.key_hint = "COUNCIL_API_KEY goes only to COUNCIL_BASE_URL. Set both for this server."
        return chat

    def speaker(model: object) -> Speaker:
        if isinstance(model, str):
            return named(model.strip())
        if isinstance(model, Runnable):
            return chat_speaker(model) or RunnableSpeaker(model, can_pause)
        raise CouncilInputError(f"A model is a name, a chat model or a Runnable, not {type(model).__name__}.")

    speakers = {EVERYONE: local.LocalSpeaker(None, chosen_for_user=True) if main is None else speaker(main)}
    speakers |= to_deal(map(speaker, settings.models))
    if settings.moderator_model:
        speakers[MODERATOR] = speaker(settings.moderator_model)
    return Lineup(speakers | {slug(seat): speaker(model) for seat, model in settings.member_models.items()})


def planned_labels(settings: Settings) -> dict[str, str]:
    """The models by name, for an estimate: no key or program has to be at hand."""
    seats = {
        EVERYONE: settings.main_model or "local",
        MODERATOR: settings.moderator_model,
        **{slug(seat): model for seat, model in settings.member_models.items()},
        **to_deal(settings.models),
    }
    url_owner = _url_owner(settings)
    names = {seat: _read_name(model.strip(), url_owner) for seat, model in seats.items() if model}
    return {seat: ":".join(filter(None, name)).split(" ")[0] for seat, name in names.items()}


def _read_name(spec: str, url_owner: str | None) -> tuple[str, str]:
    """The provider or the kind of speaker, and the rest of the name."""
    kind, colon, rest = spec.partition(":")
    if spec == "host" or kind in ("local", "cmd"):
        return kind, rest
    if kind == "agent" and colon:
        read_agent(rest)
        return kind, rest
    if kind in PROVIDERS and colon:
        if not rest:
            raise CouncilInputError(f"Name a model after the colon, as in {kind}:MODEL.")
        return kind, rest
    if not (spec and (url_owner or has_own_address("openai"))):
        if kind in PROGRAMS:
            raise CouncilInputError(
                f"Unknown model {spec[:80]!r}. For the installed agent, write agent:{kind}."
            )
        raise CouncilInputError(
            f"Unknown model {spec[:80]!r}: it names no provider. Write PROVIDER:MODEL, with one of "
            f"{', '.join(PROVIDERS)}; or add --base-url for your own server; or use agent:NAME, "
            "local, host or cmd:PROGRAM."
        )
    return url_owner or "openai", spec


def _url_owner(settings: Settings) -> str | None:
    return _provider(settings.url_model or settings.main_model) if settings.base_url else None


def _provider(model: object) -> str:
    """A bare name is on a server that speaks OpenAI's protocol."""
    name = model.strip().partition(":")[0] if isinstance(model, str) else ""
    return name if name in PROVIDERS else "openai"
