"""Seat the panel, and open the first step."""

from council_graph.debate.agenda import seat_panel
from council_graph.debate.budget import tokens_needed
from council_graph.debate.events import Seated
from council_graph.debate.outcome import seats_of
from council_graph.debate.schedule import next_sitting
from council_graph.graph.context import Resources
from council_graph.graph.nodes.plumbing import emit
from council_graph.graph.nodes.turn import open_sitting
from council_graph.graph.state import Json, State, halted, read, update


async def route(state: State, resources: Resources) -> Json:
    debate = read(state)
    assert debate.agenda is not None
    debate.seats = debate.seats or seat_panel(debate.plan, debate.agenda)
    opening = next_sitting(debate)
    assert opening is not None
    budget, needed = resources.settings.token_budget, tokens_needed(debate, opening)
    if budget and needed > budget:
        reason = f"The token budget of {budget:,} cannot pay for one round and a verdict."
        return halted(f"{reason} The least that will do is --token-budget {needed}.", "route")
    emit(
        Seated(
            type="council.seated",
            run_id=debate.plan.run_id,
            members=[seat.model_dump() for seat in seats_of(debate)],
            options=[option.model_dump() for option in debate.agenda.options],
            proposal=debate.proposal,
        )
    )
    return update(seats=debate.seats) | open_sitting(debate, opening)
