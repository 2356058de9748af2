"""Any LangChain chat model as a speaker."""

import hashlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from inspect import iscoroutinefunction
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.base import RunnableBindingBase

from council_graph.concurrency import in_thread
from council_graph.prompting.conversation import Conversation
from council_graph.prompting.schemas import undescribed
from council_graph.speakers.base import CallInfo, Fault, Response, Speaker, cannot_see
from council_graph.speakers.complaints import complaint_in
from council_graph.speakers.faults import Service, diagnose, quotable, refuses_pictures
from council_graph.speakers.options import Option, refused, suspected
from council_graph.speakers.responses import response_of

_KEY_ATTRIBUTES = ("openai_api_key", "anthropic_api_key", "google_api_key")
_NAME_ATTRIBUTES = ("model", "model_name", "model_id", "deployment_name")
# Where the class's name is not the provider's usual one, which prices go by.
_PROVIDER_NAMES = {"googlegenerativeai": "google_genai", "azureopenai": "azure", "mistralai": "mistral"}
# With a `response_format`, OpenAI's client raises these instead of returning the reply.
_ENDINGS: dict[str, Any] = {"LengthFinishReasonError": "cut", "ContentFilterFinishReasonError": "refused"}
_CACHE_MARKS = {
    "anthropic": {"cache_control": {"type": "ephemeral"}},
    "openai": {"prompt_cache_breakpoint": {"mode": "explicit"}},
}
# Nothing is kept on OpenAI's side, so the model's reasoning travels with the messages.
_RESPONSES = {"use_responses_api": True, "store": False, "include": ["reasoning.encrypted_content"]}
# About 5,000 tokens: over the least that either provider will cache.
_WORTH_CACHING = 20_000
_MOST_CLAUDE_UNIONS = 16


@dataclass(eq=False, repr=False)
class ChatSpeaker(Speaker):
    model: Callable[[], Awaitable[Runnable[Any, Any]]]
    service: Service
    identity: str
    # The provider, if it charges for writing to its cache.
    paid_cache: str | None
    takes_schema: bool = True
    # Whether it takes the arguments of OpenAI's client.
    openai_style: bool = False
    # The most output tokens to ask for, if the model sets no limit of its own.
    cap: int | None = None
    calls_tools: bool = True
    _refused: set[Option] = field(default_factory=set)
    _has_answered = False

    def __post_init__(self) -> None:
        self.label = self.service.label

    async def speak(self, conversation: Conversation, call: CallInfo) -> Response:
        """An option that the endpoint objects to is left out: for good if it was named, and that helped."""
        options = self._options(conversation) - self._refused
        named: set[Option] = set()
        while True:
            try:
                messages, arguments = self._request(conversation, options)
                model = await self._model_for(conversation, options)
                response = await self._send(model, conversation.illustrated(messages), arguments, call)
                break
            except Fault:
                raise
            except Exception as error:
                complaint = complaint_in(error)
            said = quotable(complaint.message, self.service.secret)
            if refuses_pictures(complaint) and (blind := cannot_see(self.label, conversation.sources, said)):
                raise Fault(blind, "fatal")
            named |= (blamed := refused(complaint, options))
            if not (blamed := blamed or suspected(complaint, options)):
                fault = diagnose(complaint, self.service)
                if fault.kind == "unreachable" and self._has_answered:
                    fault.kind = "passing"  # the address is right, so the server may be restarting
                raise fault
            options -= blamed
        self._refused |= named
        self._has_answered = True
        return response

    def _options(self, conversation: Conversation) -> set[Option]:
        # Under a schema, many servers can no longer call a tool, and some refuse the two together.
        schema = conversation.schema if conversation.strict and not conversation.tools else None
        claude = self.paid_cache == "anthropic" or "claude" in self.label.lower()
        too_complex = claude and json.dumps(schema).count('"anyOf":') > _MOST_CLAUDE_UNIONS
        wanted: dict[Option, object] = {
            "schema": schema and not too_complex,
            # With tools, each call does repeat the whole of the last.
            "cache": self.paid_cache == "openai" and not conversation.tools,
            "cap": self.cap,
            "tools_in_chat": conversation.tools and self.openai_style,
            "tool_choice": conversation.tools and not conversation.may_look,
            # A parent's token stream would switch streaming on, and many servers then report no usage.
            "unstreamed": self.openai_style,
        }
        return {option for option, applies in wanted.items() if applies}

    async def _model_for(self, conversation: Conversation, options: set[Option]) -> Runnable[Any, Any]:
        bound = await self.model()
        if not conversation.tools:
            return bound
        model, given = _unbound(bound)
        if self._uses_responses(conversation, options):
            model = model.model_copy(update=_RESPONSES)
        none = {"type": "none"} if self.paid_cache == "anthropic" else "none"
        choice = {"tool_choice": none} if "tool_choice" in options else {}
        model, tools = _unbound(model.bind_tools(list(conversation.tools), **choice))
        if isinstance(bound, RunnableBindingBase):
            return model.bind(**{**given, **tools}).with_config(bound.config)  # type: ignore[no-any-return]
        return model.bind(**tools)  # type: ignore[no-any-return]

    def _uses_responses(self, conversation: Conversation, options: set[Option]) -> bool:
        return bool(conversation.tools) and self.openai_style and "tools_in_chat" not in options

    def _request(
        self, conversation: Conversation, options: set[Option]
    ) -> tuple[list[BaseMessage], dict[str, Any]]:
        """The messages and the call's arguments.

        A new schema misses a paid cache, and the schema changes with every step. So long sources get the
        cache, and anything else, like a model that has gone wrong once, gets the strict schema.
        """
        body: dict[str, Any] = {}
        if "cache" in options:
            # Left to itself, OpenAI writes the whole prompt, which no other call repeats.
            body["prompt_cache_options"] = {"mode": "explicit"}
        if self.cap and "cap" in options and not self._uses_responses(conversation, options):
            # LangChain would rename it to `max_completion_tokens`, which Ollama and others ignore.
            body["max_tokens"] = self.cap if conversation.strict else 2 * self.cap
        arguments: dict[str, Any] = {"extra_body": body} if body else {}
        if self.openai_style:
            arguments |= (
                {"stream": False} if "unstreamed" in options else {"stream": True, "stream_usage": True}
            )
        if conversation.tools and self.paid_cache == "anthropic":
            arguments |= _CACHE_MARKS["anthropic"]
        cache = self.paid_cache if "cache" in options or self.paid_cache == "anthropic" else None
        long = sum(len(source.text) for source in conversation.sources) >= _WORTH_CACHING
        if cache and long and not (conversation.problems and "schema" in options):
            material, (first, *later) = conversation.material(), conversation.messages(whole_schema=True)
            body["prompt_cache_key"] = hashlib.sha256(material.encode(errors="replace")).hexdigest()[:32]
            shared = {"type": "text", "text": material, **_CACHE_MARKS[cache]}
            own = {"type": "text", "text": first.text.removeprefix(material).lstrip()}
            return [HumanMessage([shared, own]), *later], arguments
        if conversation.schema and "schema" in options:
            schema = {"name": "reply", "strict": True, "schema": undescribed(conversation.schema)}
            arguments["response_format"] = {"type": "json_schema", "json_schema": schema}
        return conversation.messages(whole_schema="schema" not in options or not self.takes_schema), arguments

    async def _send(
        self,
        bound: Runnable[Any, Any],
        messages: list[BaseMessage],
        arguments: dict[str, Any],
        call: CallInfo,
    ) -> Response:
        try:
            if _only_blocks(_unbound(bound)[0]):
                return response_of(await in_thread(lambda: bound.invoke(messages, traced(call), **arguments)))
            return response_of(await bound.ainvoke(messages, traced(call), **arguments))
        except Exception as error:
            if not (ending := _ENDINGS.get(type(error).__name__)):
                raise
            usage = getattr(getattr(error, "completion", None), "usage", None)
            tokens = (getattr(usage, name, None) for name in ("prompt_tokens", "completion_tokens"))
            reason = "content_filter" if ending == "refused" else ""
            return Response(reason, next(tokens), next(tokens), ending=ending)


def chat_speaker(bound: Runnable[Any, Any]) -> ChatSpeaker | None:
    """For a chat model, bare or under `bind`, `with_config` or `with_retry`; None for anything else."""

    async def given() -> Runnable[Any, Any]:
        return bound

    model, arguments = _unbound(bound)
    if not isinstance(model, BaseChatModel):
        return None
    names = (arguments.get("model"), *(getattr(model, attribute, None) for attribute in _NAME_ATTRIBUTES))
    name, provider = next((name for name in names if isinstance(name, str)), None), _provider(model)
    label = f"{provider}:{name}" if name else type(model).__name__
    keys = [getattr(model, attribute) for attribute in _KEY_ATTRIBUTES if hasattr(model, attribute)]
    secret = next((key.get_secret_value() for key in keys if hasattr(key, "get_secret_value")), None)
    openai_style = hasattr(model, "openai_api_base")
    service = Service(label, secret=secret, over_http=openai_style)
    identity = f"{label} {getattr(model, 'openai_api_base', None)}"
    # A model of the caller's own making, with no key that we know, may ignore `response_format`.
    paid_cache = provider if provider == "anthropic" else None
    calls_tools = type(model).bind_tools is not BaseChatModel.bind_tools
    return ChatSpeaker(
        given, service, identity, paid_cache, bool(keys), openai_style, calls_tools=calls_tools
    )


def traced(call: CallInfo) -> RunnableConfig:
    """Names the call in traces, and keeps its raw JSON out of a parent's token stream."""
    metadata = {"council_member": call.member, "council_step": call.step, "council_round": call.round}
    return {"run_name": call.title, "tags": ["nostream"], "metadata": metadata}


def _unbound(model: Any) -> tuple[Any, dict[str, Any]]:
    """What lies under any bindings, and the arguments that they add."""
    arguments: dict[str, Any] = {}
    while isinstance(model, RunnableBindingBase):
        model, arguments = model.bound, {**model.kwargs, **arguments}
    return model, arguments


def _own_classes(model: BaseChatModel) -> list[type]:
    return [kind for kind in type(model).__mro__ if kind not in BaseChatModel.__mro__]


def _provider(model: BaseChatModel) -> str:
    """From the name of the LangChain class that the model is, or extends."""
    kind = next((k for k in _own_classes(model) if k.__module__.startswith("langchain_")), type(model))
    name = kind.__name__.replace("Chat", "").lower()
    return _PROVIDER_NAMES.get(name, name)


def _only_blocks(model: BaseChatModel) -> bool:
    """`ainvoke` would run such a model in the loop's small thread pool, a few members at a time."""
    return not any(iscoroutinefunction(part) for kind in _own_classes(model) for part in vars(kind).values())
