"""After each step: halt for want of a quorum, open the next step, or close the debate."""

from langgraph.types import Overwrite, Send

from council_graph.debate import schedule
from council_graph.debate.budget import spent, tokens_needed
from council_graph.debate.record import Notice
from council_graph.graph.context import Resources
from council_graph.graph.nodes.plumbing import note
from council_graph.graph.nodes.turn import give_the_floor, open_sitting
from council_graph.graph.state import Json, State, halted, read, update


async def check_convergence(state: State, resources: Resources) -> Json:
    debate = read(state)
    if state.get("fatal"):
        return halted(state["fatal"][0], "turn") | {"fatal": Overwrite([])}
    if schedule.lacks_quorum(debate):
        silent, sitting = schedule.silent_turns(debate), debate.sittings[-1]
        where = f"{len(silent)} of {len(sitting.turn_ids)} members gave no response in {sitting.step}"
        return halted(
            f"No quorum: {where}. {silent[0].member}: {(silent[0].error or '').rstrip('.')}.", "turn"
        )
    stop = update(stop=schedule.why_repeating_ends(debate) or debate.stop)
    following = schedule.next_sitting(debate)
    if following is None:
        return stop
    budget = resources.settings.token_budget
    if budget and tokens_needed(debate, following) > budget:
        text = (
            f"The debate stopped before {debate.step_of(following).title.lower()} (round {following.round}) to keep "
            f"within the token budget of {budget:,}; {spent(debate.calls):,} had been used."
        )
        note(debate, text)
        return update(stop="budget", notices=[Notice(text=text, gap=True)])
    return stop | open_sitting(debate, following)


def speak_or_close(state: State) -> str | list[Send]:
    if state.get("failure"):
        return "halt"
    debate = read(state)
    return "moderate" if debate.turns_in(debate.sittings[-1]) else give_the_floor(state)
