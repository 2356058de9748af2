"""One member speaks; in a lightweight debate, one call speaks for every member of the step."""

from langgraph.types import Send

from council_graph.asking.ask import Task
from council_graph.debate.events import TurnTaken
from council_graph.debate.record import Debate, Sitting
from council_graph.debate.rules import give_floor
from council_graph.debate.schedule import unheard
from council_graph.graph.context import Resources
from council_graph.graph.nodes.plumbing import announce, ask_seat, call_info, current_debate, emit, spending
from council_graph.graph.state import Json, State, read, update
from council_graph.prompting import tasks
from council_graph.speakers.lineup import EVERYONE


def open_sitting(debate: Debate, sitting: Sitting) -> Json:
    announce(debate, sitting.step, debate.step_of(sitting).title, list(sitting.turn_ids), sitting.round)
    return update(sittings=[*debate.sittings, sitting])


def give_the_floor(state: State) -> list[Send]:
    debate = read(state)
    members = unheard(debate)
    groups = [members] if debate.plan.lightweight and members else [[member] for member in members]
    return [Send("turn", {"members": group}) for group in groups]


async def turn(task: Json, resources: Resources) -> Json:
    debate = current_debate()
    sitting, together = debate.sittings[-1], debate.plan.lightweight
    floors = {member: give_floor(debate, member) for member in task["members"]}
    first = task["members"][0]
    wanted = Task(
        call=call_info(
            debate, floors[first].turn_id, sitting.step, None if together else first, sitting.round
        ),
        forms={member: floor.form for member, floor in floors.items()},
        text=lambda members: tasks.turn([floors[member] for member in members]),
        breaches=lambda member, reply: floors[member].breaches(reply),
        nested=together,
    )
    answers = await ask_seat(debate, resources, EVERYONE if together else first, wanted)
    turns = [
        floor.record(answers.replies[member])
        if member in answers.replies
        else floor.silence(answers.errors[member])
        for member, floor in floors.items()
    ]
    for taken in turns:
        emit(TurnTaken(type="council.turn", run_id=debate.plan.run_id, turn=taken.model_dump(mode="json")))
    return spending(answers) | update(turns=turns, fatal=[answers.fatal] if answers.fatal else [])
