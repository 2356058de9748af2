"""In a chat, the council's questions and their answers are messages too, and an answer may come as one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import wraps

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from council_graph.config.notes import Told, admit_note
from council_graph.debate.asker import moment, with_additions
from council_graph.debate.record import Debate
from council_graph.debate.result import Asked
from council_graph.graph.context import RunContext
from council_graph.graph.nodes.ask_user import ask_user, can_wait
from council_graph.graph.nodes.map_domain import map_domain
from council_graph.graph.state import AUTHOR, Next, State, go
from council_graph.report.text import blocks, bullets, inline


@wraps(map_domain)
async def map_domain_in_chat(state: State, context: RunContext) -> Next:
    onward = await map_domain(state, context)
    if onward.goto != "ask_user" or not can_wait():
        return onward
    questions = [Asked.model_validate(asked) for asked in (onward.update or {})["questions"]]
    lines = [f"{inline(asked.text)} Otherwise it assumes: {inline(asked.assumption)}" for asked in questions]
    text = blocks(
        "Before it starts, the council asks:", bullets(lines, numbered=True), "Answer, or say to go on."
    )
    return _with_message(onward, AIMessage(text, name=AUTHOR))


@wraps(ask_user)
async def ask_user_in_chat(state: State, context: RunContext) -> Next:
    onward = await ask_user(state, context)
    notes = (onward.update or {}).get("notes")
    return _with_message(onward, HumanMessage(notes[-1]["text"])) if notes else onward


def waiting_questions(debate: Debate | None) -> Sequence[Asked]:
    return debate.questions if debate and not (debate.has_answers or debate.seats) else []


def go_on(debate: Debate, told: Told, context: RunContext) -> Next:
    """Take up a debate that waits or has failed. A new message has discarded the tasks that it had in hand."""
    answering = bool(waiting_questions(debate))
    if addition := admit_note(told, debate, context.settings, moment(debate), answering):
        debate = with_additions(debate, [addition])
    if debate.steps_held:
        onward = "turn"
    elif debate.plan.research and not (debate.brief or debate.agenda):
        onward = "research"
    else:
        onward = "route" if debate.seats or (debate.agenda and not debate.notes) else "map_domain"
    return go("halt", retry_from=onward, sources=debate.sources, notes=debate.notes)


def _with_message(onward: Next, message: BaseMessage) -> Next:
    return replace(onward, update={**(onward.update or {}), "messages": [message]})
