"""Admit what the asker adds to an unfinished debate: a note, answers to its questions, or files."""

from collections.abc import Sequence
from dataclasses import dataclass

from council_graph.config.admission import without_secrets
from council_graph.config.settings import Settings
from council_graph.debate.asker import Addition, with_additions
from council_graph.debate.planning import now, require_text
from council_graph.debate.record import Debate
from council_graph.debate.request import Request, SourceText
from council_graph.debate.result import Note
from council_graph.errors import CouncilInputError


@dataclass(frozen=True)
class Told:
    """As the asker gave it. `said` is text, or a list with one answer for each question."""

    said: object = None
    files: Sequence[SourceText] = ()
    warnings: Sequence[str] = ()


def admit_note(told: Told, debate: Debate, settings: Settings, when: str, answering: bool) -> Addition | None:
    """None if every answer is blank, which accepts the assumptions."""
    text, answers = _read(told.said, len(debate.questions) if answering else 0)
    if not (text or told.files):
        return None
    text, request, masked = without_secrets(text, "the note", Request(sources=[*told.files]), settings)
    note = Note(text=text, created=now(), when=when, answers=answers, warnings=[*told.warnings, *masked])
    addition = Addition(note=note, files=request.sources or [])
    with_additions(debate, [addition], settings.max_source_chars)
    return addition


def _read(said: object, waiting: int) -> tuple[str, list[int]]:
    """The text, and the numbers of the waiting questions that it may answer."""
    if said is None or isinstance(said, str):
        return "" if said is None else require_text(said, "note"), [*range(1, waiting + 1)]
    if not waiting:
        raise CouncilInputError(
            f"No question is waiting, so the note must be text, not {type(said).__name__}."
        )
    if not (
        isinstance(said, list | tuple) and len(said) == waiting and all(isinstance(s, str) for s in said)
    ):
        raise CouncilInputError(
            f"Answer with text, or with a list of {waiting} texts: one for each question."
        )
    given = {number: answer.strip() for number, answer in enumerate(said, 1) if answer.strip()}
    text = "\n".join(f"{number}. {answer}" for number, answer in given.items())
    return text and require_text(text, "note"), [*given]
