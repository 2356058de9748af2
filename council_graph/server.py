"""The graph as a server offers it. The operator's settings are trusted; a run's context is a stranger's."""

import os
import re
from functools import lru_cache

from langgraph.runtime import get_runtime
from pydantic import BaseModel, Field

from council_graph.api import resources_for_graph
from council_graph.asking.queue import CallQueue
from council_graph.concurrency import once
from council_graph.config.arguments import Arguments
from council_graph.config.settings import Settings
from council_graph.errors import CouncilInputError
from council_graph.graph.context import Resources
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


@once
def _operator() -> tuple[Settings, CallQueue]:
    settings = Arguments({}).settings()
    return settings, CallQueue(settings.concurrency)


def _resources() -> Resources:
    given = get_runtime().context
    # Under a parent graph the context is the parent's, and is not meant for the council.
    return _resources_for((given if isinstance(given, Context) else Context()).model_dump_json())


@lru_cache(maxsize=128)
def _resources_for(context_json: str) -> Resources:
    context = Context.model_validate_json(context_json)
    operator, queue = _operator()
    # A form sends a field that was left blank as "".
    asked = {key: value for key, value in context.model_dump().items() if value}
    for name in filter(None, (context.model, context.moderator_model)):
        _check_model(name, operator)
    for name in asked.get("member_models", {}).values():
        _check_model(name, operator)
    for limit in _LIMITS:
        ceiling = getattr(operator, limit)
        if ceiling and asked.get(limit, ceiling) > ceiling:
            raise CouncilInputError(
                f"{limit} is over this server's limit of {ceiling:,}. Ask for less, or leave it out."
            )
    resources = resources_for_graph(Arguments({}), asked)
    # One cap on calls for the whole process, or each new context would bring its own.
    resources.queue = queue
    return resources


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
    own = (operator.model, operator.moderator_model, *operator.member_models.values())
    return (
        bool(PROVIDERS[provider].key_variables)
        or any(os.environ.get(variable) for variable in PROVIDERS[provider].url_variables)
        or any(str(model).startswith(f"{provider}:") for model in own)
    )


graph = compile_graph(_resources, context_schema=Context)
