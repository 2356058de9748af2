"""The asker's notes to a stored run. Each is written down before any call, and the nodes take it in from there."""

from pydantic import BaseModel, ValidationError

from council_graph.debate.asker import Addition
from council_graph.errors import CouncilInputError, describe
from council_graph.runs.folder import cannot_write
from council_graph.runs.store import FORMAT_VERSION, Run

_FILE = "notes.json"


class _Stored(BaseModel):
    format_version: int = FORMAT_VERSION
    additions: list[Addition] = []


def stored_notes(run: Run) -> list[Addition]:
    try:
        return _Stored.model_validate(run.read_json(_FILE) or {}).additions
    except ValidationError as error:
        raise run.damaged(_FILE, describe(error)) from None


def store_note(run: Run, new: Addition) -> None:
    """A command that failed is often typed again, so the same note is kept once."""
    held = stored_notes(run)
    if any(_content(old) == _content(new) for old in held):
        return
    try:
        run.write(_FILE, _Stored(additions=[*held, new]).model_dump_json(indent=1))
    except OSError as error:
        raise cannot_write(run.home, error) from None


def too_late(run: Run) -> CouncilInputError:
    return CouncilInputError(
        f"Run {run.id} already has its verdict, so it takes no note. To weigh new facts against it: "
        f'council revisit {run.id} "the new facts"'
    )


def _content(added: Addition) -> object:
    return added.note.text, added.files
