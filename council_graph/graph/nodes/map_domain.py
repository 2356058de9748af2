"""One call frames the question, names the options, casts the members, and may have questions for the asker."""

from council_graph.debate.agenda import mapping_form, set_agenda
from council_graph.debate.asker import questions_in, settled
from council_graph.debate.members import MODERATOR
from council_graph.graph.calls import ask_one, moderators_call, spending, why_silent
from council_graph.graph.context import RunContext
from council_graph.graph.progress import announce
from council_graph.graph.state import Next, State, go, read, stop
from council_graph.prompting import tasks


async def map_domain(state: State, context: RunContext) -> Next:
    debate = read(state)
    announce(debate, "map_domain", "Framing the question", [MODERATOR])
    call = moderators_call(debate, "map", "map_domain")
    form, task = mapping_form(debate), tasks.mapping(debate, explores=bool(context.tools))
    looks = bool(debate.plan.memo) or debate.plan.ask
    reply, answers = await ask_one(debate, context, call, form, task, looks=looks)
    if reply is None:
        return stop(
            why_silent(answers, "The question could not be framed"), "map_domain", **spending(answers)
        )
    lookups = [*(debate.agenda.lookups if debate.agenda else []), *answers.lookups]
    agenda = set_agenda(debate.plan, reply).model_copy(update={"lookups": lookups})
    if questions := questions_in(reply):
        return go("ask_user", agenda=agenda, questions=questions, **spending(answers))
    return go("route", agenda=agenda, questions=settled(debate, reply.unanswered), **spending(answers))
