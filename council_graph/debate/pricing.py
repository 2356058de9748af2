"""Estimate what calls cost, from the price list that genai-prices ships. No request is made."""

from collections.abc import Iterable

from genai_prices import Usage, calc_price

from council_graph.debate.record import Call

_FREE = ("local", "ollama", "host", "cmd", "agent")


def price(calls: Iterable[Call]) -> float | None:
    """In US dollars; None if any price is unknown."""
    total = None
    for call in calls:
        provider, _, model = call.model.partition(":")
        provider = provider.removesuffix("_genai")  # LangChain's name for Google
        if provider in _FREE:
            continue
        if call.input_tokens is None or not model:
            return None
        usage = Usage(
            input_tokens=call.input_tokens,
            output_tokens=call.output_tokens,
            cache_read_tokens=call.cached_tokens,
            cache_write_tokens=call.cache_write_tokens,
        )
        try:
            total = (total or 0) + float(calc_price(usage, model, provider_id=provider).total_price)
        except (LookupError, ValueError):
            return None
    return None if total is None else round(total, 6)
