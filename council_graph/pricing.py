"""Estimate what calls cost, from the price list that genai-prices ships. No request is made."""

from collections.abc import Iterable

_FREE = ("local", "ollama", "host", "cmd", "agent")


def price(calls: Iterable[tuple[str, int | None, int | None, int | None]]) -> float | None:
    """US dollars for (model label, input, output, cached tokens) calls; None if any price is unknown."""
    total = None
    for label, sent, received, cached in calls:
        provider, _, model = label.partition(":")
        provider = provider.removesuffix("_genai")  # LangChain's name for Google
        if provider in _FREE:
            continue
        if sent is None or not model:
            return None
        from genai_prices import Usage, calc_price

        usage = Usage(input_tokens=sent, output_tokens=received, cache_read_tokens=cached)
        try:
            total = (total or 0) + float(calc_price(usage, model, provider_id=provider).total_price)
        except (LookupError, ValueError):
            return None
    return None if total is None else round(total, 6)
