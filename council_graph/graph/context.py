"""What a running graph uses but never stores: settings, speakers, search, and the catalog of modes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from council_graph.asking.ask import SavedReplies
from council_graph.asking.queue import CallQueue
from council_graph.asking.search import Searcher, choose_searcher
from council_graph.asking.tools import OWN_NAMES, Tool, callers_tools, project_tools
from council_graph.config.admission import Admitted
from council_graph.config.catalog import load_catalog
from council_graph.config.settings import Settings
from council_graph.debate.asker import Addition
from council_graph.debate.planning import Catalog
from council_graph.debate.record import Debate
from council_graph.debate.request import Request
from council_graph.errors import CouncilInputError, Unguarded
from council_graph.exploring.project import Project
from council_graph.prompting.templates import environment
from council_graph.speakers.host import Mailbox
from council_graph.speakers.lineup import Lineup, choose_lineup


@dataclass(frozen=True)
class RunContext:
    settings: Settings
    catalog: Catalog
    lineup: Lineup
    searcher: Searcher | None
    queue: CallQueue
    # Only a caller who holds the graph reads its message; from `convene` it would leak into a token stream.
    writes_message: bool
    project: Project | None = None
    tools: Sequence[Tool] = ()
    # The run explored before, and the user has not said where it may now.
    lost_project: bool = False
    # What `build_graph` was given, for whatever its input leaves out.
    defaults: Request = field(default_factory=Request)
    # Known when the runner drives the graph. A graph that a caller holds admits its own input.
    admitted: Admitted | None = None
    run_id: str | None = None
    earlier: Debate | None = None
    saved_replies: SavedReplies | None = None
    # All that the asker has added to a stored run, whether or not its state has them yet.
    additions: Sequence[Addition] = ()

    def in_stored_run(self, run_id: str, mailbox: Mailbox, saved: SavedReplies) -> "RunContext":
        lineup = self.lineup.with_mailbox(mailbox)
        searcher = choose_searcher(self.settings.search, lineup.host, self.settings.timeout)
        return replace(self, run_id=run_id, lineup=lineup, searcher=searcher, saved_replies=saved)


def gather_context(settings: Settings, *, caller_holds_graph: bool = False) -> RunContext:
    """Reads files, so it is called off the event loop."""
    if settings.guarded and {settings.model, *settings.names} != {"host"}:
        raise Unguarded("use any model but `--model host`, for any seat")
    environment()
    catalog, lineup = load_catalog(), choose_lineup(settings, can_pause=caller_holds_graph)
    if caller_holds_graph and lineup.host:
        raise CouncilInputError("Host mode needs a stored run. Use the council command, or convene(store=…).")
    searcher = choose_searcher(settings.search, lineup.host, settings.timeout)
    project = Project.of(settings.explore, settings.api_key) if settings.explore else None
    own = project_tools(project) if project else []
    tools = [*own, *callers_tools(settings.tools, OWN_NAMES if project else ())]
    if tools:
        lineup.check_tools(callers=bool(settings.tools))
    queue = CallQueue(settings.concurrency)
    return RunContext(settings, catalog, lineup, searcher, queue, caller_holds_graph, project, tools)
