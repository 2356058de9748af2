"""The graph as a server offers it. The operator's settings are trusted; a run's context is a stranger's."""

import json
import os
import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

from langgraph.runtime import get_runtime
from pydantic import BaseModel, Field, model_validator

from council_graph.asking.queue import CallQueue
from council_graph.concurrency import once
from council_graph.config.catalog import load_catalog
from council_graph.config.settings import Settings, load_settings
from council_graph.debate.request import Request
from council_graph.errors import CouncilInputError
from council_graph.graph.context import RunContext, gather_context
from council_graph.graph.form import input_form, without_blanks
from council_graph.graph.graph import compile_graph
from council_graph.speakers.providers import PROVIDERS

_LIMITS = ("timeout", "token_budget", "max_source_chars")
# Some providers put the name in the request's path, so it holds nothing that could lead elsewhere.
_MODEL_NAME = re.compile(r"\w[\w.:@+-]*(/\w[\w.:@+-]*)*", re.ASCII)


class Context(BaseModel):
    """A run's models and limits. What is left out is the server's own; a limit can only be lowered."""

    model: str | None = Field(
        default=None, description=f"provider:model for every seat. Providers: {', '.join(PROVIDERS)}"
    )
    moderator_model: str | None = Field(
        default=None, description="provider:model for framing, research and the verdict"
    )
    member_models: dict[str, str] | None = Field(default=None, description="provider:model by member id")
    timeout: float | None = Field(
        default=None, gt=0, allow_inf_nan=False, description="Seconds for one turn, retries included"
    )
    token_budget: int | None = Field(default=None, ge=1, description="Cap on the debate's tokens")
    max_source_chars: int | None = Field(
        default=None, ge=1, description="Cap on the characters of the question and its sources"
    )

    @model_validator(mode="before")
    @classmethod
    def _unset_blanks(cls, given: Any) -> Any:
        return without_blanks(given)


class _Server:
    """The operator's settings, read at the first run, and one cap on calls for all callers together."""

    def __init__(self) -> None:
        self._operator = once(lambda: load_settings({}))
        self._queue = once(lambda: CallQueue(self._operator().concurrency))
        # Every node asks, and speakers remember what their endpoints refuse.
        self._gathered = lru_cache(maxsize=128)(self._gather)

    def run_context(self) -> RunContext:
        given = get_runtime().context
        # Under a parent graph the context is the parent's, and is not meant for the council.
        return self._gathered((given if isinstance(given, Context) else Context()).model_dump_json())

    def chat_context(self) -> RunContext:
        """A person is there to answer, and a chat window has no way to send `ask`."""
        return replace(self.run_context(), defaults=Request(ask=True))

    def _gather(self, context_json: str) -> RunContext:
        asked = {key: value for key, value in json.loads(context_json).items() if value}
        _check(asked, self._operator())
        gathered = gather_context(load_settings({}, asked), caller_holds_graph=True)
        return replace(gathered, queue=self._queue())


def _check(asked: dict[str, Any], operator: Settings) -> None:
    seats = asked.get("member_models", {}).values()
    for name in (*filter(None, (asked.get("model"), asked.get("moderator_model"))), *seats):
        _check_model(name, operator)
    for limit in _LIMITS:
        ceiling = getattr(operator, limit)
        if ceiling and asked.get(limit, ceiling) > ceiling:
            raise CouncilInputError(
                f"{limit} is over this server's limit of {ceiling:,}. Ask for less, or leave it out."
            )


def _check_model(name: str, operator: Settings) -> None:
    provider, _, model = name.partition(":")
    if provider not in PROVIDERS or not _MODEL_NAME.fullmatch(model):
        raise CouncilInputError(
            f"A server takes a model as provider:model, not {name[:80]!r}. Providers: {', '.join(PROVIDERS)}."
        )
    if not _is_offered(provider, operator):
        raise CouncilInputError(
            f"This server is not set up for {provider}. Leave the model out to use its own."
        )


def _is_offered(provider: str, operator: Settings) -> bool:
    """A provider that needs no key would otherwise let a caller reach a port on the server's machine."""
    return (
        bool(PROVIDERS[provider].key_variables)
        or any(os.environ.get(variable) for variable in PROVIDERS[provider].url_variables)
        or any(name.startswith(f"{provider}:") for name in operator.names)
    )


_server, _form = _Server(), input_form(load_catalog())
graph = compile_graph(_server.run_context, context_schema=Context, input_schema=_form)
chat_graph = compile_graph(_server.chat_context, context_schema=Context, input_schema=_form, chat=True)
