"""Read a LangChain message: its text, how it ended, and the tokens that it took."""

from typing import Any

from langchain_core.messages import AIMessage

from council_graph.speakers.base import Fault, Response

_CUT = {"length", "max_tokens", "max_output_tokens"}
_REFUSED = {"content_filter", "refusal", "safety", "prohibited_content", "recitation"}
# How OpenRouter and DeepSeek end a reply that their own side broke off.
_BROKEN_OFF = {"error", "insufficient_system_resource"}
# LangChain zeroes the first where Anthropic counts writes by their lifetime.
_CACHE_WRITES = ("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")


def response_of(reply: AIMessage) -> Response:
    usage: Any = reply.usage_metadata or {}
    reasons = {
        str(reply.response_metadata.get(key)).lower()
        for key in ("finish_reason", "stop_reason", "done_reason")
    }
    if broken := reasons & _BROKEN_OFF:
        raise Fault(f"the provider broke off its reply ({broken.pop()})", "passing")
    details = usage.get("input_token_details", {})
    refusal = reply.additional_kwargs.get("refusal")
    return Response(
        text=refusal or reply.text,
        input_tokens=usage.get("input_tokens") or None,
        output_tokens=usage.get("output_tokens") or None,
        cached_tokens=details.get("cache_read"),
        cache_write_tokens=sum(details.get(key) or 0 for key in _CACHE_WRITES) or None,
        ending="refused" if refusal or reasons & _REFUSED else "cut" if reasons & _CUT else "finished",
    )
