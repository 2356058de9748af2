"""One member speaks; in a lightweight debate, one call speaks for every member of the step."""

from dataclasses import replace
from typing import Any

from langgraph.types import Send

from council_graph.asking.ask import Task
from council_graph.debate.events import TurnTaken
from council_graph.debate.record import Debate, HeldStep
from council_graph.debate.rules import assign
from council_graph.debate.schedule import unheard
from council_graph.graph.calls import ask_seat, call_info, spending
from council_graph.graph.context import RunContext
from council_graph.graph.progress import announce, emit
from council_graph.graph.state import Json, Next, fan_out, go
from council_graph.prompting import tasks
from council_graph.speakers.lineup import EVERYONE


def open_step(debate: Debate, held: HeldStep, **changes: Any) -> Next:
    announce(debate, held.step, debate.step_of(held).title, list(held.turn_ids), held.round)
    debate.steps_held.append(held)
    return go(call_on_unheard(debate), sittings=debate.steps_held, **changes)


def call_on_unheard(debate: Debate) -> list[Send]:
    members = unheard(debate)
    groups = [members] if debate.plan.lightweight and members else [[member] for member in members]
    return fan_out("turn", debate, "members", groups)


async def turn(task: Json, context: RunContext) -> Next:
    debate: Debate = task["debate"]
    first = task["members"][0]
    held, together = debate.current_step, debate.plan.lightweight
    assigned = {member: assign(debate, member) for member in task["members"]}
    wanted = Task(
        call=call_info(debate, held.turn_ids[first], held.step, None if together else first, held.round),
        forms={member: assignment.form for member, assignment in assigned.items()},
        text=lambda members: tasks.turn([assigned[member] for member in members]),
        breaches=lambda member, reply: assigned[member].breaches(reply),
        nested=together,
    )
    answers = await ask_seat(debate, context, EVERYONE if together else first, wanted, looks=True)
    checking = debate.with_excerpts(answers.excerpts)
    turns = [
        replace(assignment, debate=checking).record(answers.replies[member])
        if member in answers.replies
        else assignment.silence(answers.errors[member])
        for member, assignment in assigned.items()
    ]
    for taken in turns:
        taken.lookups = answers.lookups
        emit(TurnTaken(type="council.turn", run_id=debate.plan.run_id, turn=taken.model_dump(mode="json")))
    fatal = [answers.fatal] if answers.fatal else []
    return go("check_convergence", turns=turns, fatal=fatal, **spending(answers))
