"""The agent that runs the skill as a speaker: a prompt file goes out, and the graph waits for its answer."""

import asyncio
import json
import re
import textwrap
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from langgraph.types import interrupt

from council_graph.concurrency import in_thread
from council_graph.debate.record import Source
from council_graph.debate.result import HostRequest
from council_graph.errors import CouncilInputError, Obstructed
from council_graph.paths import confined
from council_graph.prompting.conversation import Conversation
from council_graph.prompting.schemas import Schema
from council_graph.prompting.templates import render
from council_graph.sources.small_files import read_small_file
from council_graph.speakers.base import CallInfo, Fault, Response, Speaker

# Coding agents' file tools cut longer files and longer lines.
PART_CHARACTERS = 24_000
_LINE_CHARACTERS = 1_900
_INLINE_CHARACTERS = 12_000
# Their shell tools give up after two minutes.
_WAIT_SECONDS = 100.0


class Mailbox:
    """The folder through which one run and its host talk. Paths come from ids, never from stored text."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def request(self, pending: dict[str, Any]) -> HostRequest:
        suffixes = {"prompt_file": "prompt.md", "schema_file": "schema.json", "answer_file": "answer.json"}
        paths = {key: str(self._file(f"{pending['id']}.{suffix}")) for key, suffix in suffixes.items()}
        return HostRequest.model_validate({**pending, **paths})

    def collect(self, request: HostRequest) -> dict[str, str] | None:
        """The answer to hand to the graph, or None while there is none."""
        path = Path(request.answer_file)
        if not path.is_file() or not path.stat().st_size:
            return None
        try:
            return {"id": request.id, "text": read_small_file(path)}
        except CouncilInputError:
            return {"id": request.id, "text": ""}  # unreadable, so it is asked for again

    async def await_answers(self, requests: Sequence[HostRequest]) -> None:
        """For a host whose sub-agents work in the background, and that must not end its turn meanwhile."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_SECONDS):
                for request in requests:
                    while request.answer_file and not self.collect(request):
                        await asyncio.sleep(0.2)

    def noting_stale(self, request: HostRequest) -> HostRequest:
        """A host may correct the answer that was rejected, in its old file, which is never read again."""
        turn, _, attempt = request.id.rpartition("-")
        old, prompt = self._file(f"{turn}-{int(attempt) - 1}.answer.json"), Path(request.prompt_file)
        if not (old.is_file() and prompt.is_file()) or old.stat().st_mtime_ns <= prompt.stat().st_mtime_ns:
            return request
        stale = f"{old.name} is stale and was ignored: answer in this request's own answer_file."
        return request.model_copy(update={"error": f"{request.error} {stale}"})

    async def ask(
        self, call: CallInfo, kind: str, error: str | None, template: str, schema: Schema, **values: Any
    ) -> str:
        pending = {"id": call.id, "kind": kind, "member": call.member, "step": call.step, "round": call.round}
        pending["error"] = error and error[:400]

        def post() -> None:
            request = self.request(pending)
            text = render(template, answer_file=request.answer_file, error=error, **values)
            self._write(Path(request.prompt_file), _wrapped(text) + "\n")
            self._write(Path(request.schema_file), json.dumps(schema, ensure_ascii=False, indent=1))

        await in_thread(post)
        # Every interrupt of one node shares an id, so an answer delivered twice would pass for the next.
        while (answer := interrupt(pending))["id"] != call.id:
            pass
        if "text" not in answer:
            raise Fault("skipped by the host", "turn")
        return str(answer["text"])

    def post_sources(self, sources: Sequence[Source]) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for source in sources:
            if source.picture:
                path = self._file(f"source-{source.id}.{source.picture.format}")
                self._write(path, b64decode(source.picture.base64))
                files[source.id] = [str(path)]
                continue
            text = _wrapped(source.text)
            parts = re.findall(rf".{{1,{PART_CHARACTERS}}}(?:\n|\Z)|.{{1,{PART_CHARACTERS}}}", text, re.S)
            paths = [self._file(f"source-{source.id}-{number}.txt") for number in range(1, len(parts) + 1)]
            for path, part in zip(paths, parts, strict=True):
                self._write(path, part)
            files[source.id] = [str(path) for path in paths]
        return files

    def _file(self, name: str) -> Path:
        return confined(self._folder / name, self._folder.parent)

    def _write(self, path: Path, content: str | bytes) -> None:
        data = content.encode() if isinstance(content, str) else content
        # A node starts again from its top on every resume; a file that a sub-agent is reading is left alone.
        try:
            if not path.exists() or path.read_bytes() != data:
                self._folder.mkdir(exist_ok=True)
                path.write_bytes(data)
        except OSError as error:
            raise Obstructed(f"Cannot write {path}: {error.strerror}.", self._folder.parent.name) from None


class HostSpeaker(Speaker):
    label = identity = "host"
    spec = "host"
    timed = False
    takes_schema = has_own_tools = True

    def __init__(self, mailbox: Mailbox | None = None) -> None:
        self._mailbox = mailbox

    @property
    def mailbox(self) -> Mailbox:
        assert self._mailbox, "the host speaks only in a stored run"
        return self._mailbox

    async def speak(self, conversation: Conversation, call: CallInfo) -> Response:
        files, schema = None, conversation.schema
        long = sum(len(source.text) for source in conversation.sources) > _INLINE_CHARACTERS
        if long or any(source.picture for source in conversation.sources):
            files = await in_thread(lambda: self.mailbox.post_sources(conversation.sources))
        text = conversation.text(whole_schema=False, files=files)
        error = " ".join(conversation.problems) or None
        values = {"prompt": text, "long": len(text) > PART_CHARACTERS, "free": schema is None}
        values["explores"] = conversation.exploring is not None
        return Response(
            await self.mailbox.ask(
                call, "model", error, "steps/host.md", schema or {"type": "string"}, **values
            )
        )


def _wrapped(text: str) -> str:
    return "\n".join(
        textwrap.fill(line, _LINE_CHARACTERS, break_on_hyphens=False)
        if len(line) > _LINE_CHARACTERS
        else line
        for line in text.split("\n")
    )
