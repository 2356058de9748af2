"""What passes between the council and the asker before a verdict: its questions, and the asker's notes."""

import sys
from collections.abc import Sequence

from pydantic import BaseModel

from council_graph.debate.planning import number_sources
from council_graph.debate.record import Debate
from council_graph.debate.replies import MapReply
from council_graph.debate.request import SourceText
from council_graph.debate.result import Asked, Note
from council_graph.debate.schedule import unheard

MOST_QUESTIONS = 3
# The id of the request, and of the interrupt's value, that holds them.
QUESTIONS = "questions"


class Addition(BaseModel):
    """A note with its files, before they are numbered among the sources."""

    note: Note
    files: list[SourceText] = []


def questions_in(reply: MapReply) -> list[Asked]:
    distinct = {put.text.casefold(): put for put in reply.questions or []}
    return [Asked(text=put.text, assumption=put.assumption) for put in distinct.values()][:MOST_QUESTIONS]


def settled(debate: Debate, unanswered: Sequence[str] | None, *, late: bool = False) -> list[Asked]:
    """The questions, once the moderator has said which the notes leave open. An answer left blank stays open."""
    if unanswered is None:
        return debate.questions
    addressed = {number for note in debate.notes for number in note.answers}
    return [
        asked.model_copy(update={"answered": True})
        if (late or number in addressed) and f"Q{number}" not in unanswered
        else asked
        for number, asked in enumerate(debate.questions, 1)
    ]


def with_additions(debate: Debate, additions: Sequence[Addition], limit: int = sys.maxsize) -> Debate:
    sources, notes = debate.sources, list(debate.notes)
    for added in additions:
        held = len(sources)
        texts = [*_as_source(added.note, debate), *added.files]
        sources = number_sources(texts, sources, debate.plan.question, limit)
        notes.append(added.note.model_copy(update={"sources": [source.id for source in sources[held:]]}))
    return debate.model_copy(update={"sources": sources, "notes": notes})


def caught_up(debate: Debate, stored: Sequence[Addition]) -> Debate:
    """With those of a run's stored notes that its state does not have yet."""
    return with_additions(debate, stored[len(debate.notes) :])


def moment(debate: Debate, step_is_over: bool = False) -> str:
    """Where the debate stands, in words. A step can be over though some of its turns are not in the state."""
    if not debate.steps_held:
        return "before round 1"
    held = debate.current_step
    title = debate.step_of(held).title.lower()
    step = f"round {held.round} ({title})" if held.round else f"the {title}"
    return f"during {step}" if unheard(debate) and not step_is_over else f"after {step}"


def _as_source(note: Note, debate: Debate) -> list[SourceText]:
    if not note.text:
        return []
    if not note.answers:
        return [SourceText(name="your note", text=note.text)]
    # A bare "yes" means nothing without its question. The assumptions are left out, or they could be quoted.
    asked = "\n".join(f"{number}. {put.text}" for number, put in enumerate(debate.questions, 1))
    text = f"The council asked:\n{asked}\n\nThe asker answered:\n{note.text}"
    return [SourceText(name="your answers", text=text)]
