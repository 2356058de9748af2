"""Replies that were sent back for repair. They are paid for, and no checkpoint has them until the turn ends."""

import hashlib
from contextlib import suppress

from pydantic import BaseModel

from council_graph.errors import CouncilInputError
from council_graph.prompting.prompt import Prompt
from council_graph.runs.store import FORMAT_VERSION, Run
from council_graph.speakers.base import Cue, Speaker, Speech

_FILE = "drafts.json"


class _Stored(BaseModel):
    format_version: int = FORMAT_VERSION
    replies: dict[str, Speech] = {}


class StoredDrafts:
    """A draft that cannot be written or read costs one call again, so neither is an error."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._stored = _Stored()
        with suppress(CouncilInputError, ValueError):
            self._stored = _Stored.model_validate(run.read_json(_FILE) or {})

    def find(self, speaker: Speaker, prompt: Prompt, cue: Cue) -> Speech | None:
        replies = self._stored.replies
        return replies.get(_fingerprint(speaker, prompt, cue)) if replies else None

    def keep(self, speaker: Speaker, prompt: Prompt, cue: Cue, speech: Speech) -> None:
        self._stored.replies[_fingerprint(speaker, prompt, cue)] = speech
        with suppress(CouncilInputError, OSError):
            self._run.write(_FILE, self._stored.model_dump_json())

    def discard(self) -> None:
        with suppress(OSError):
            (self._run.folder / _FILE).unlink(missing_ok=True)


def _fingerprint(speaker: Speaker, prompt: Prompt, cue: Cue) -> str:
    asked = "\n".join((speaker.identity, cue.id, prompt.text()))
    return hashlib.sha256(asked.encode(errors="replace")).hexdigest()
