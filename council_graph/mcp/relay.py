"""The host's mailbox, for a client that cannot open its files: prompts go out as text, and answers come in."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from council_graph.debate.result import HostRequest
from council_graph.errors import CouncilInputError
from council_graph.mcp.words import say
from council_graph.runs.folder import cannot_write
from council_graph.runs.store import Run
from council_graph.sources.small_files import MAX_BYTES

_REQUEST = re.compile(r"[a-z0-9-]{1,60}")
_SOURCE = re.compile(r"source-[A-Z]\d+(?:-\d+\.txt|\.png|\.jpeg|\.webp)")
_LISTED_SOURCE = re.compile(rf"^- .*[/\\]host[/\\]({_SOURCE.pattern})$", re.M)


class Relay:
    """Paths come from checked names, never from what a stored run says."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def source(self, name: str) -> Path | None:
        return self._file(name) if _SOURCE.fullmatch(name) and self._file(name).is_file() else None

    def is_answered(self, request: HostRequest) -> bool:
        return bool(self._answer_to(request.id))

    def prompt(self, request_id: str, *, alone: bool) -> str:
        """The prompt file, with its words about files replaced. `alone` is for a reader who gets no other."""
        if not self._is_waiting(request_id):
            raise self._not_waiting(request_id)
        written = self._file(f"{request_id}.prompt.md").read_text(encoding="utf-8", errors="replace")
        task, _, closing = written.rpartition("\n\nWrite ")
        task, listed = _LISTED_SOURCE.subn(r"- \1", re.sub(r"\AThis file is long.*\n\n", "", task))
        names = {"run": self._run.id, "request": request_id}
        parts = [
            task,
            # A search gives the form of its answer last.
            say("search", form=closing.partition("\n\n")[2]) if '{"results"' in closing else "",
            say("sources" if alone else "sources_once", **names) if listed else "",
            say("reply", **names),
            say("alone") if alone else "",
        ]
        return "\n\n".join(filter(None, parts))

    def post(self, replies: Mapping[str, object]) -> None:
        """All or none. A call that is repeated, as after a time-out, changes nothing."""
        texts = {
            request_id: reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
            for request_id, reply in replies.items()
        }
        new = {key: text for key, text in texts.items() if not text or text != self._answer_to(key)}
        for request_id, text in new.items():
            if not self._is_waiting(request_id):
                raise self._not_waiting(request_id)
            if not text.strip() or len(text.encode(errors="replace")) > MAX_BYTES:
                raise CouncilInputError(
                    f"The reply to {request_id} is empty, or over {MAX_BYTES:,} bytes. Nothing was taken."
                )
        try:
            for request_id, text in new.items():
                self._run.write(f"host/{request_id}.answer.json", text)
        except OSError as error:
            raise cannot_write(self._run.home, error) from None

    def _is_waiting(self, request_id: str) -> bool:
        if not (_REQUEST.fullmatch(request_id) and self._file(f"{request_id}.prompt.md").is_file()):
            return False
        if self._answer_to(request_id):
            return False
        if self._run.manifest().followup:  # its requests are not saved with the verdict
            return request_id.startswith("followup")
        saved = self._run.result()
        return saved is not None and any(request.id == request_id for request in saved.requests)

    def _answer_to(self, request_id: str) -> str:
        if _REQUEST.fullmatch(request_id) and (path := self._file(f"{request_id}.answer.json")).is_file():
            return path.read_bytes().decode(errors="replace")
        return ""

    def _not_waiting(self, name: str) -> CouncilInputError:
        return CouncilInputError(say("not_waiting", name=name[:80], run=self._run.id))

    def _file(self, name: str) -> Path:
        return self._run.path(f"host/{name}")
