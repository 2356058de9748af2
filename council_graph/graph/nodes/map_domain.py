"""One call frames the question, names the options and casts the members."""

from council_graph.debate.agenda import mapping_form, set_agenda
from council_graph.debate.members import MODERATOR
from council_graph.graph.context import Resources
from council_graph.graph.nodes.plumbing import announce, ask_one, call_info, spending, why_silent
from council_graph.graph.state import Json, State, halted, read, update
from council_graph.prompting import tasks


async def map_domain(state: State, resources: Resources) -> Json:
    debate = read(state)
    announce(debate, "map_domain", "Framing the question", [MODERATOR])
    call = call_info(debate, "map", "map_domain")
    reply, answers = await ask_one(
        debate, resources, call, mapping_form(debate.plan), tasks.mapping(debate.plan)
    )
    if reply is None:
        return spending(answers) | halted(
            why_silent(answers, "The question could not be framed"), "map_domain"
        )
    return spending(answers) | update(agenda=set_agenda(debate.plan, reply))
