"""Seat the panel, and open the first step."""

from council_graph.debate.agenda import seat_panel
from council_graph.debate.budget import tokens_needed
from council_graph.debate.dealing import deal
from council_graph.debate.events import Seated
from council_graph.debate.outcome import seats_of
from council_graph.debate.schedule import next_step
from council_graph.graph.context import RunContext
from council_graph.graph.nodes.turn import open_step
from council_graph.graph.progress import emit
from council_graph.graph.state import Next, State, read, stop


async def route(state: State, context: RunContext) -> Next:
    debate = read(state)
    assert debate.agenda is not None
    debate.seats = debate.seats or seat_panel(debate.plan, debate.agenda)
    debate.plan.models = deal(debate.plan.models, (seat.id for seat in debate.seats))
    opening = next_step(debate)
    assert opening is not None
    budget, needed = context.settings.token_budget, tokens_needed(debate, opening)
    # A revisit has made no call yet, by which to judge its model.
    if budget and debate.calls and needed > budget:
        reason = f"The token budget of {budget:,} cannot pay for one round and a verdict."
        return stop(f"{reason} The least that will do is --token-budget {needed}.", "route", needed)
    emit(
        Seated(
            type="council.seated",
            run_id=debate.plan.run_id,
            members=[seat.model_dump() for seat in seats_of(debate)],
            options=[option.model_dump() for option in debate.agenda.options],
            proposal=debate.proposal,
        )
    )
    return open_step(debate, opening, seats=debate.seats, plan=debate.plan)
