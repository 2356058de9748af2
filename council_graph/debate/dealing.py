"""Deal the seats among several models, which wait under numbered keys until the panel is known."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import TypeVar

T = TypeVar("T")

# No member's id has a colon.
_UNDEALT = "dealt:"


def to_deal(models: Iterable[T]) -> dict[str, T]:
    return {f"{_UNDEALT}{number}": model for number, model in enumerate(models)}


def undealt(by_seat: Mapping[str, T]) -> dict[str, T]:
    keys = (f"{_UNDEALT}{number}" for number in range(len(by_seat)))
    return {key: by_seat[key] for key in keys if key in by_seat}


def deal(by_seat: Mapping[str, T], members: Iterable[str]) -> dict[str, T]:
    """In seat order, to each member who has no model of its own."""
    waiting = [member for member in members if member not in by_seat]
    return {**by_seat, **dict(zip(waiting, cycle(undealt(by_seat).values()), strict=False))}
