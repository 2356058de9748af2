"""Read a LangChain message: its text, how it ended, and the tokens that it took."""

from typing import Any

from langchain_core.messages import AIMessage

from council_graph.speakers.base import Fault, Response, ToolRequest

_CUT = {"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}
_REFUSED = {"content_filter", "refusal", "safety", "prohibited_content", "recitation", "spii", "model_armor"}
# How OpenRouter, DeepSeek and Claude end a reply that their own side broke off.
_BROKEN_OFF = {
    "error",
    "insufficient_system_resource",
    "schema_enforcement_failed",
    "malformed_function_call",
}
# LangChain zeroes the first where Anthropic counts writes by their lifetime.
_CACHE_WRITES = ("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")


def response_of(reply: AIMessage) -> Response:
    usage: Any = reply.usage_metadata or {}
    reasons = {
        str(reply.response_metadata.get(key)).lower()
        for key in ("finish_reason", "stop_reason", "done_reason")
    } | {str((reply.response_metadata.get("incomplete_details") or {}).get("reason"))}
    if broken := reasons & _BROKEN_OFF:
        raise Fault(f"the provider broke off its reply ({broken.pop()})", "passing")
    details = usage.get("input_token_details", {})
    refusal = _refusal(reply) or ", ".join(reasons & _REFUSED)
    # Some servers file the whole answer as reasoning.
    text = reply.text if reply.text.strip() else reply.additional_kwargs.get("reasoning_content") or ""
    response = Response(
        text=refusal or text,
        input_tokens=usage.get("input_tokens") or None,
        output_tokens=usage.get("output_tokens") or None,
        cached_tokens=details.get("cache_read"),
        cache_write_tokens=sum(details.get(key) or 0 for key in _CACHE_WRITES) or None,
        ending="refused" if refusal else "cut" if reasons & _CUT else "finished",
    )
    if response.ending == "finished" and (reply.tool_calls or reply.invalid_tool_calls):
        return ToolRequest(**vars(response), message=reply)
    return response


def _refusal(reply: AIMessage) -> str:
    """The provider's category for it, and its explanation."""
    blocks = [block for block in reply.content_blocks if block["type"] == "refusal"]
    parts = [part for block in blocks for part in (*block.get("extras", {}).values(), block["refusal"])]
    return ": ".join(map(str, filter(None, parts or [reply.additional_kwargs.get("refusal")])))
