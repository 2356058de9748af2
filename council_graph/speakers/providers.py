"""Build the chat model behind a `provider:model` name."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from langchain_core.language_models import BaseChatModel

from council_graph.concurrency import PerLoop, in_thread
from council_graph.errors import CouncilInputError
from council_graph.speakers.chat import ChatSpeaker
from council_graph.speakers.faults import Service
from council_graph.speakers.network import check_environment


@dataclass(frozen=True)
class Provider:
    url: str
    key_variables: tuple[str, ...]
    url_variables: tuple[str, ...] = ()
    module: str = "langchain_openai"
    model_class: str = "ChatOpenAI"


# An address that swallows packets is reported in seconds, not at the turn's deadline.
_CONNECT_SECONDS = 10
_FIRST_GPT_WITH_MARKS = (5, 6)
_MOST_OUTPUT_TOKENS = 16_000
_OLLAMA_CAUTION = (
    "Ollama silently cuts prompts at its context size, 4,096 tokens by default, and a debate needs more. "
    "Unless you have, start it with OLLAMA_CONTEXT_LENGTH=32768."
)

PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1", ("OPENAI_API_KEY",), ("OPENAI_BASE_URL", "OPENAI_API_BASE")
    ),
    "deepseek": Provider("https://api.deepseek.com/v1", ("DEEPSEEK_API_KEY",), ("DEEPSEEK_API_BASE",)),
    "openrouter": Provider("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)),
    "ollama": Provider("http://localhost:11434/v1", (), ("OLLAMA_HOST",)),
    "anthropic": Provider(
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY",),
        ("ANTHROPIC_BASE_URL",),
        "langchain_anthropic",
        "ChatAnthropic",
    ),
    "google": Provider(
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        (),
        "langchain_google_genai",
        "ChatGoogleGenerativeAI",
    ),
}


def provider_speaker(name: str, model: str, base_url: str | None, council_key: str | None) -> ChatSpeaker:
    provider = PROVIDERS[name]
    label = f"{name}:{model}"
    if find_spec(provider.module) is None:
        raise CouncilInputError(
            f"{label} needs the {name} extra. In the checkout, run: pip install '.[{name}]'"
        )
    usual_url = _usual_url(name)
    url = (base_url or usual_url).rstrip("/")
    # A provider's own key goes to that provider's own address, and nowhere else.
    at_home = _origin(url) == _origin(usual_url)
    key = council_key or (_first_set(provider.key_variables) if at_home else None)
    custom = _origin(url) != _origin(provider.url) or not provider.key_variables
    variable = provider.key_variables[0] if at_home and provider.key_variables else "COUNCIL_API_KEY"
    if not key and not custom:
        raise CouncilInputError(
            f"No API key for {label}. Set {variable}, or set COUNCIL_API_KEY and name the model with "
            "--model or COUNCIL_MODEL. With no key at all, use --model local."
        )
    if key and not (key.isascii() and key.isprintable()):
        raise CouncilInputError(f"The API key for {label} holds characters that no key has. Copy it again.")
    check_environment()

    hint = f"Set {'COUNCIL_API_KEY' if council_key else variable} to a valid key."
    service = Service(label, hint, _origin(url) + urlsplit(url).path if custom else None, key, over_http=True)
    paid_cache = name == "anthropic" or (name == "openai" and not custom and _takes_cache_marks(model))
    client = _client(name, model, url, key or "none", at_home)
    speaker = ChatSpeaker(client, service, f"{label} {url}", name if paid_cache else None)
    speaker.openai_style = provider.module == "langchain_openai"
    # With no cap, OpenRouter reserves credit for the model's whole output, and a server of one's own never stops.
    if speaker.openai_style and (custom or name == "openrouter"):
        speaker.cap = _MOST_OUTPUT_TOKENS
    speaker.caution = _OLLAMA_CAUTION if name == "ollama" else None
    speaker.spec, speaker.at_base_url = label, base_url is not None
    return speaker


def _takes_cache_marks(openai_model: str) -> bool:
    version = re.match(r"gpt-(\d+)(?:\.(\d+))?", openai_model)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= _FIRST_GPT_WITH_MARKS


def has_own_address(name: str) -> bool:
    return _first_set(PROVIDERS[name].url_variables) is not None


def _first_set(variables: tuple[str, ...]) -> str | None:
    return next(filter(None, (os.environ.get(variable, "").strip() for variable in variables)), None)


def _usual_url(name: str) -> str:
    url = _first_set(PROVIDERS[name].url_variables)
    if url and name == "ollama":
        # Ollama's own variable is a bare host, with an optional scheme and port.
        url = url if "://" in url else f"http://{url}" + ("" if ":" in url else ":11434")
        return url.rstrip("/").removesuffix("/v1") + "/v1"
    return url or PROVIDERS[name].url


def same_origin(url: str | None, other: str) -> bool:
    try:
        return url is not None and _origin(url) == _origin(other)
    except CouncilInputError:
        return False


def _origin(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise CouncilInputError("The base URL is not valid. Give one like http://localhost:8080/v1.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


@lru_cache(maxsize=64)
def _client(
    name: str, model: str, url: str, key: str, at_home: bool
) -> Callable[[], Awaitable[BaseChatModel]]:
    """An HTTP pool belongs to one event loop, so each loop gets its own client, built off that loop."""
    builds = PerLoop(lambda: asyncio.ensure_future(in_thread(lambda: _build(name, model, url, key, at_home))))
    return lambda: asyncio.shield(builds.get())


def _build(name: str, model: str, url: str, key: str, at_home: bool) -> BaseChatModel:
    provider = PROVIDERS[name]
    # OpenAI's and Anthropic's clients would append their paths to the query.
    address, _, written = url.partition("?")
    query = dict(parse_qsl(written, keep_blank_values=True))
    # No temperature: reasoning models refuse one.
    arguments: dict[str, Any] = {"base_url": address, "max_retries": 0, "disable_streaming": True}
    if provider.module == "langchain_openai":
        from council_graph.speakers.compatible import CompatibleClient  # slow, as it imports OpenAI's client

        arguments |= {
            "default_query": query,
            "disable_streaming": False,
            "use_responses_api": False,
            "http_async_client": CompatibleClient(None if name == "openai" and at_home else key),
            # Else LangChain warns that it has turned proxies off, for a client that we do not use.
            "http_socket_options": (),
            "timeout": (_CONNECT_SECONDS, None, None, None),
        }
    elif name == "anthropic":
        arguments |= {"max_tokens": _MOST_OUTPUT_TOKENS, "model_kwargs": {"extra_query": query}}
    else:
        # Google's client counts attempts, and reads 0 as "the default".
        arguments |= {"base_url": url, "max_retries": 1, "vertexai": False}
    model_class: Callable[..., BaseChatModel] = getattr(import_module(provider.module), provider.model_class)
    return model_class(model=model, api_key=key, **arguments)
