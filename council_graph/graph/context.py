"""What a running graph uses but never stores: speakers, search, limits, and the catalog of modes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from council_graph.asking.ask import SavedReplies
from council_graph.asking.queue import CallQueue
from council_graph.asking.search import Searcher, choose_searcher
from council_graph.concurrency import PerLoop, Turnstile
from council_graph.config.catalog import load_catalog
from council_graph.config.settings import Settings
from council_graph.debate.planning import Catalog
from council_graph.debate.record import Debate
from council_graph.prompting.templates import environment
from council_graph.speakers.lineup import Lineup, choose_lineup


@dataclass
class Resources:
    settings: Settings
    catalog: Catalog
    lineup: Lineup
    searcher: Searcher | None
    search: Callable[[str], Any] | None
    # Only a caller who holds the graph reads its message; from `convene` it would leak into a token stream.
    writes_message: bool = False
    # Set by the runner, which knows the run before the graph starts.
    run_id: str | None = None
    drafts: SavedReplies | None = None
    earlier: Debate | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.queue = CallQueue(self.settings.concurrency)
        self.turnstiles = PerLoop(Turnstile)


def gather_resources(
    settings: Settings, search: Callable[[str], Any] | None = None, can_pause: bool = False
) -> Resources:
    """Reads files, so it is called off the event loop."""
    environment()
    catalog = load_catalog()
    lineup = choose_lineup(settings, can_pause)
    return Resources(
        settings, catalog, lineup, choose_searcher(search, lineup.host, settings.timeout), search
    )
