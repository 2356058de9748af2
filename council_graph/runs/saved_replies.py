"""Replies that were sent back for repair. They are paid for, and no checkpoint has them until the turn ends."""

from contextlib import suppress

from pydantic import BaseModel

from council_graph.errors import CouncilInputError
from council_graph.runs.store import FORMAT_VERSION, Run
from council_graph.speakers.base import Response

_FILE = "drafts.json"


class _Stored(BaseModel):
    format_version: int = FORMAT_VERSION
    replies: dict[str, Response] = {}


class StoredReplies:
    """One that cannot be written or read costs one call again, so neither is an error."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._stored = _Stored()
        with suppress(CouncilInputError, ValueError):
            self._stored = _Stored.model_validate(run.read_json(_FILE) or {})

    def get(self, key: str) -> Response | None:
        return self._stored.replies.get(key)

    def put(self, key: str, response: Response) -> None:
        self._stored.replies[key] = response
        with suppress(CouncilInputError, OSError):
            self._run.write(_FILE, self._stored.model_dump_json())

    def discard(self) -> None:
        with suppress(OSError):
            (self._run.folder / _FILE).unlink(missing_ok=True)
