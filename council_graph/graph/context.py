"""What a running graph uses but never stores: speakers, search, limits, and the catalog of modes."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from council_graph.concurrency import PerLoop, Turnstile
from council_graph.config.catalog import load_catalog
from council_graph.config.settings import Settings
from council_graph.debate.planning import Catalog
from council_graph.debate.record import Debate
from council_graph.prompting.templates import environment
from council_graph.speakers.base import Drafts, Speaker
from council_graph.speakers.lineup import Lineup, choose_lineup
from council_graph.speakers.search import Searcher, choose_searcher

Gates = PerLoop[asyncio.Semaphore]


def make_gates(concurrency: int | None) -> Gates:
    return PerLoop(lambda: asyncio.Semaphore(concurrency or 1))


@dataclass
class Resources:
    settings: Settings
    catalog: Catalog
    lineup: Lineup
    searcher: Searcher | None
    # Only a caller who holds the graph reads its message; from `convene` it would leak into a token stream.
    writes_message: bool = False
    # Set by the runner, which knows the run before the graph starts.
    run_id: str | None = None
    drafts: Drafts | None = None
    earlier: Debate | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.gates = make_gates(self.settings.concurrency)
        self.turnstiles = PerLoop(Turnstile)

    def gate(self, speaker: Speaker) -> AbstractAsyncContextManager[Any]:
        """Held for a whole turn, whose deadline starts only once it is in."""
        return self.gates.get() if self.settings.concurrency and speaker.timed else nullcontext()


def gather_resources(settings: Settings, search: Callable[[str], Any] | None = None) -> Resources:
    """Reads files, so it is called off the event loop."""
    environment()
    catalog = load_catalog()
    lineup = choose_lineup(settings)
    return Resources(settings, catalog, lineup, choose_searcher(search, lineup.host, settings.timeout))
