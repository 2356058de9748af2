"""After each step: halt for want of a quorum, open the next step, or close the debate."""

from langgraph.types import Overwrite

from council_graph.debate import schedule
from council_graph.debate.budget import spent, tokens_needed
from council_graph.graph.context import RunContext
from council_graph.graph.nodes.turn import open_step
from council_graph.graph.progress import gap
from council_graph.graph.state import Next, State, go, read, stop


async def check_convergence(state: State, context: RunContext) -> Next:
    debate = read(state)
    if state.get("fatal"):
        return stop(state["fatal"][0], "turn", fatal=Overwrite([]))
    if schedule.lacks_quorum(debate):
        silent, held = schedule.silent_turns(debate), debate.current_step
        where = f"{len(silent)} of {len(held.turn_ids)} members gave no response in {held.step}"
        return stop(f"No quorum: {where}. {silent[0].member}: {(silent[0].error or '').rstrip('.')}.", "turn")
    ended = schedule.why_repeating_ends(debate)
    debate.stop = ended or debate.stop
    following = schedule.next_step(debate, again=not ended)
    if following is None:
        return go("moderate", stop=debate.stop)
    budget = context.settings.token_budget
    if budget and tokens_needed(debate, following) > budget:
        text = (
            f"The debate stopped before {debate.step_of(following).title.lower()} (round {following.round}) to keep "
            f"within the token budget of {budget:,}; {spent(debate.calls):,} had been used."
        )
        return go("moderate", stop="budget", notices=[gap(debate, text)])
    return open_step(debate, following, stop=debate.stop)
