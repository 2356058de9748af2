"""Any LangChain chat model as a speaker."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.base import RunnableBindingBase

from council_graph.asking.faults import Rejected, diagnose
from council_graph.concurrency import in_thread
from council_graph.prompting.prompt import Prompt
from council_graph.speakers.base import Cue, Fault, Speaker, Speech
from council_graph.speakers.layout import PaidCache, lay_out

_CUT = {"length", "max_tokens", "max_output_tokens"}
_REFUSED = {"content_filter", "refusal", "safety", "prohibited_content", "recitation"}
# How OpenRouter and DeepSeek end a reply that their own side broke off.
_BROKEN_OFF = {"error", "insufficient_system_resource"}
# LangChain zeroes the first where Anthropic counts writes by their lifetime.
_CACHE_WRITES = ("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")
_KEY_ATTRIBUTES = ("openai_api_key", "anthropic_api_key", "google_api_key")


class ChatSpeaker(Speaker):
    key_hint = "Check the key that the model was built with."
    address: str | None = None
    secret: str | None = None
    paid_cache: PaidCache | None = None
    takes_schema = True

    def __init__(self, model: Callable[[], Awaitable[Runnable[Any, Any]]], label: str, identity: str) -> None:
        self._model = model
        self._refuses_arguments = False
        self._has_answered = False
        self.label = label
        self.identity = identity

    @classmethod
    def of(cls, bound: Runnable[Any, Any]) -> "ChatSpeaker | None":
        """For a chat model, bare or under `bind`, `with_config` or `with_retry`; None for anything else."""

        async def given() -> Runnable[Any, Any]:
            return bound

        model, arguments = _unbound(bound)
        if not isinstance(model, BaseChatModel):
            return None
        params = model._get_ls_params(**arguments)
        name = params.get("ls_model_name")
        label = f"{params.get('ls_provider')}:{name}" if name else type(model).__name__
        speaker = cls(given, label, f"{label} {getattr(model, 'openai_api_base', None)}")
        # A model of the caller's own making may ignore `response_format`.
        speaker.takes_schema = any(hasattr(model, attribute) for attribute in _KEY_ATTRIBUTES)
        for attribute in _KEY_ATTRIBUTES:
            if reveal := getattr(getattr(model, attribute, None), "get_secret_value", None):
                speaker.secret = reveal()
        return speaker

    async def speak(self, prompt: Prompt, cue: Cue) -> Speech:
        if self._refuses_arguments:
            return await self._call(prompt, cue, bare=True)
        try:
            return await self._call(prompt, cue, bare=False)
        except Rejected:
            # Refusals are worded too variously to match, so try with the schema in the prompt instead.
            speech = await self._call(prompt, cue, bare=True)
            self._refuses_arguments = True
            return speech

    async def _call(self, prompt: Prompt, cue: Cue, *, bare: bool) -> Speech:
        bound = await self._model()
        model, _ = _unbound(bound)
        cache = "anthropic" if model._llm_type == "anthropic-chat" else self.paid_cache
        message, arguments = lay_out(prompt, cache, bare=bare, takes_schema=self.takes_schema)
        messages = [message]
        if speaks_openai := hasattr(model, "openai_api_base"):
            # A parent's token stream would switch streaming on, and many servers then report no usage.
            arguments = {**arguments, "stream": False}
        try:
            if type(model)._agenerate is BaseChatModel._agenerate:
                reply = await in_thread(lambda: bound.invoke(messages, traced(cue), **arguments))
            else:
                reply = await bound.ainvoke(messages, traced(cue), **arguments)
        except Exception as error:
            if ending := _ENDINGS_RAISED.get(type(error).__name__):
                usage = getattr(getattr(error, "completion", None), "usage", None)
                tokens = (getattr(usage, name, None) for name in ("prompt_tokens", "completion_tokens"))
                return Speech("", next(tokens), next(tokens), ending=ending)
            over_http = speaks_openai or self.spec is not None
            fault = diagnose(
                error, self.label, self.key_hint, self.address, secret=self.secret, over_http=over_http
            )
            if fault.kind == "unreachable" and self._has_answered:
                fault.kind = "passing"  # the address is right, so the server may be restarting
            raise fault from None
        self._has_answered = True
        return speech_of(reply)


# With a `response_format`, OpenAI's client raises these instead of returning the reply.
_ENDINGS_RAISED: dict[str, Literal["cut", "refused"]] = {
    "LengthFinishReasonError": "cut",
    "ContentFilterFinishReasonError": "refused",
}


def _unbound(model: Any) -> tuple[Any, dict[str, Any]]:
    """What lies under any bindings, and the arguments that they add."""
    arguments: dict[str, Any] = {}
    while isinstance(model, RunnableBindingBase):
        model, arguments = model.bound, {**model.kwargs, **arguments}
    return model, arguments


def traced(cue: Cue) -> RunnableConfig:
    """Names the call in traces, and keeps its raw JSON out of a parent's token stream."""
    metadata = {"council_member": cue.member, "council_step": cue.step, "council_round": cue.round}
    return {"run_name": cue.title, "tags": ["nostream"], "metadata": metadata}


def speech_of(reply: AIMessage) -> Speech:
    usage: Any = reply.usage_metadata or {}
    reasons = {
        str(reply.response_metadata.get(key)).lower()
        for key in ("finish_reason", "stop_reason", "done_reason")
    }
    if broken := reasons & _BROKEN_OFF:
        raise Fault(f"the provider broke off its reply ({broken.pop()})", "passing")
    details = usage.get("input_token_details", {})
    refusal = reply.additional_kwargs.get("refusal")
    return Speech(
        text=refusal or reply.text,
        input_tokens=usage.get("input_tokens") or None,
        output_tokens=usage.get("output_tokens") or None,
        cached_tokens=details.get("cache_read"),
        cache_write_tokens=sum(details.get(key) or 0 for key in _CACHE_WRITES) or None,
        ending="refused" if refusal or reasons & _REFUSED else "cut" if reasons & _CUT else "finished",
    )
