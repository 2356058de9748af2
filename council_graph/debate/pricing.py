"""Estimate what calls cost, from the price list that genai-prices ships. No request is made."""

from collections.abc import Iterable
from typing import NamedTuple

_FREE = ("local", "ollama", "host", "cmd", "agent")


class Billed(NamedTuple):
    """One call's tokens. Those read from the cache, or written to it, are part of `sent`."""

    label: str
    sent: int | None
    received: int | None
    cache_read: int | None = None
    cache_written: int | None = None


def price(calls: Iterable[Billed]) -> float | None:
    """In US dollars; None if any price is unknown."""
    total = None
    for label, sent, received, cache_read, cache_written in calls:
        provider, _, model = label.partition(":")
        provider = provider.removesuffix("_genai")  # LangChain's name for Google
        if provider in _FREE:
            continue
        if sent is None or not model:
            return None
        from genai_prices import Usage, calc_price

        usage = Usage(
            input_tokens=sent,
            output_tokens=received,
            cache_read_tokens=cache_read,
            cache_write_tokens=cache_written,
        )
        try:
            total = (total or 0) + float(calc_price(usage, model, provider_id=provider).total_price)
        except (LookupError, ValueError):
            return None
    return None if total is None else round(total, 6)
