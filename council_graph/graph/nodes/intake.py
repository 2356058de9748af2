"""Start from the request as it was admitted: a new debate, a revisit or a follow-up."""

from langgraph.config import get_config

from council_graph.concurrency import in_thread
from council_graph.config.admission import Admitted, admit
from council_graph.debate.events import Convened
from council_graph.debate.record import Debate, Notice
from council_graph.debate.schedule import foresee
from council_graph.errors import CouncilInputError
from council_graph.graph.context import RunContext
from council_graph.graph.given import Given, read_given, with_defaults
from council_graph.graph.progress import emit, note
from council_graph.graph.state import Next, State, go, read, start_over
from council_graph.sources.attachments import attachments_in
from council_graph.sources.unusable import listed

_DROPPED = "The council did not read what was attached ({}). Give its text under `sources`."
_NODES_BESIDE_ROUNDS = 9


async def intake(state: State, context: RunContext) -> Next:
    admitted = context.admitted or await in_thread(lambda: admit_input(read_given(state), state, context))
    return await begin(admitted, context)


async def begin(admitted: Admitted, context: RunContext) -> Next:
    debate = admitted.debate.model_copy(deep=True)
    if debate.inquiry:
        for text in debate.inquiry.notes:
            note(debate, text)
            debate.notices.append(Notice(text=text))
        return go("followup", inquiry=debate.inquiry, notices=debate.notices)
    _check_recursion_limit(debate)
    plan = debate.plan
    plan.run_id = context.run_id or plan.run_id
    emit(
        Convened(
            type="council.convened",
            run_id=plan.run_id,
            mode=plan.mode.id,
            depth=plan.depth,
            question=plan.question,
        )
    )
    debate.notices += [Notice(text=text) for text in await in_thread(context.lineup.prepare)]
    for notice in debate.notices:
        note(debate, notice.text)
    # A revisit keeps the agenda of the debate that it starts from.
    first = "route" if debate.agenda else "research" if plan.research else "map_domain"
    return go(first, **start_over(debate.on_models(context.lineup.labels)))


def admit_input(given: Given, state: State, context: RunContext) -> Admitted:
    text, notes = given.question or (given.message.text if given.message else ""), []
    if given.message and not given.question and (dropped := attachments_in(given.message.content)):
        notes = [_DROPPED.format(listed([attachment.name for attachment in dropped]))]
        if not text.strip():
            raise CouncilInputError(f"The question is empty. {notes[0]}")
    request = with_defaults(given.request, context.defaults)
    earlier = context.earlier or (read(state) if state.get("plan") else None)
    return admit(text, request, context.settings, context.catalog, earlier=earlier, notes=notes)


def _check_recursion_limit(debate: Debate) -> None:
    """A subgraph inherits its parent's limit, and meeting it halfway would waste every call before."""
    needed = _NODES_BESIDE_ROUNDS + 2 * (len(foresee(debate, 1, again=True)) + debate.plan.ask)
    limit = get_config().get("recursion_limit", needed)
    if limit < needed:
        raise CouncilInputError(
            f"This debate can take {needed} graph steps. Raise recursion_limit from {limit}."
        )
