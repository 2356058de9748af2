"""One call frames the question, names the options and casts the members."""

from council_graph.debate.agenda import mapping_form, set_agenda
from council_graph.debate.members import MODERATOR
from council_graph.graph.calls import ask_one, call_info, spending, why_silent
from council_graph.graph.context import RunContext
from council_graph.graph.progress import announce
from council_graph.graph.state import Next, State, go, read, stop
from council_graph.prompting import tasks


async def map_domain(state: State, context: RunContext) -> Next:
    debate = read(state)
    announce(debate, "map_domain", "Framing the question", [MODERATOR])
    call = call_info(debate, "map", "map_domain")
    form, task = mapping_form(debate.plan), tasks.mapping(debate.plan)
    reply, answers = await ask_one(debate, context, call, form, task, looks=bool(debate.plan.memo))
    if reply is None:
        return stop(
            why_silent(answers, "The question could not be framed"), "map_domain", **spending(answers)
        )
    agenda = set_agenda(debate.plan, reply).model_copy(update={"lookups": answers.lookups})
    return go("route", agenda=agenda, **spending(answers))
