"""What a seat may look up in one call, and the check of what it then quotes from files."""

from collections.abc import Iterable
from math import inf

from council_graph.asking.lookups import Lookups
from council_graph.concurrency import in_thread
from council_graph.debate.budget import tokens_for_lookups
from council_graph.debate.events import LookedUp
from council_graph.debate.record import Debate, Excerpt, Notice
from council_graph.debate.replies import Reply, file_quotes
from council_graph.debate.result import Lookup
from council_graph.exploring.excerpts import excerpts_for
from council_graph.exploring.texts import warm_up
from council_graph.graph.context import RunContext
from council_graph.graph.progress import emit, note
from council_graph.prompting.conversation import Exploring
from council_graph.speakers.base import CallInfo

_LOST = "This run went on without looking at its project, since a stored run cannot name a path. Pass --explore again."
_CUT_SHORT = "Some look-ups were cut short, to keep within --token-budget, --timeout or the model's context."


def looking(
    debate: Debate, context: RunContext, seat: str, call: CallInfo
) -> tuple[Exploring | None, Lookups | None]:
    """What the seat is told, and the look-ups that the council makes for it, unless it has tools of its own."""
    project, settings = context.project, context.settings
    if not (project or context.tools):
        return None, None
    roots = project.roots if project else []
    if not context.lineup.dealt_to(debate.seats)[seat].calls_tools:
        places = {root.name_of(root.path): str(root.path) for root in roots}
        return Exploring(places, settings.max_lookups, own_tools=True), None

    def tell(lookup: Lookup) -> None:
        run_id, member = debate.plan.run_id, seat or "all members"
        emit(
            LookedUp(
                type="council.lookup", run_id=run_id, member=member, tool=lookup.tool, input=lookup.input
            )
        )

    if project:
        warm_up()
    budget = settings.token_budget
    lookups = Lookups(
        call,
        context.tools,
        settings.max_lookups,
        tokens_for_lookups(debate, budget, call.step) if budget else inf,
        context.searcher if project and debate.plan.research and not context.lineup.host else None,
        tell,
    )
    return Exploring({root.name_of(root.path): "" for root in roots}, settings.max_lookups), lookups


async def quoted_files(context: RunContext, replies: Iterable[Reply]) -> list[Excerpt]:
    project, quotes = context.project, [quote for reply in replies for quote in file_quotes(reply)]
    return await in_thread(lambda: excerpts_for(project, quotes)) if project and quotes else []


def shortfalls(debate: Debate, context: RunContext, lookups: Lookups | None) -> list[Notice]:
    texts = [*[_LOST] * context.lost_project, *[_CUT_SHORT] * bool(lookups and lookups.cut_short)]
    new = [notice for text in texts if (notice := Notice(text=text)) not in debate.notices]
    for notice in new:
        note(debate, notice.text)
    return new
