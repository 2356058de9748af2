"""A program as a speaker: the prompt on its standard input, the reply on its output, and no shell."""

import asyncio
import contextlib
import os
import shlex
import shutil
import signal
import sys
from asyncio.subprocess import PIPE, Process
from pathlib import Path

from council_graph.errors import CouncilInputError
from council_graph.prompting.conversation import Conversation
from council_graph.speakers.base import CallInfo, Fault, Response, Speaker
from council_graph.speakers.faults import quotable

_NOT_ITS_KEYS = {"COUNCIL_API_KEY", "AGENT_COUNCIL_API_KEY", "TAVILY_API_KEY"}
_MOST_BYTES = 1_000_000


class CommandSpeaker(Speaker):
    sees = False
    has_own_tools = True

    def __init__(self, command: str) -> None:
        try:
            program, *arguments = shlex.split(command, posix=os.name != "nt") or [""]
        except ValueError as error:
            raise CouncilInputError(f"Cannot read the command after cmd: ({error}).") from None
        path = shutil.which(os.path.expanduser(program))  # noqa: PTH111 - a Path would drop a leading "./"
        if path is None:
            raise CouncilInputError(
                f"The program {program!r} was not found. Give cmd:PROGRAM ARGS, with it on PATH."
            )
        self._argv = [path, *arguments]
        self.label = f"cmd:{Path(program).name}"
        self.identity = f"cmd:{command}"

    async def speak(self, conversation: Conversation, call: CallInfo) -> Response:
        environment = {name: value for name, value in os.environ.items() if name not in _NOT_ITS_KEYS}
        try:
            process = await asyncio.create_subprocess_exec(
                *self._argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment, start_new_session=True
            )
        except OSError as error:
            raise Fault(f"Cannot start {self.label}: {error.strerror}.", "fatal") from None
        assert process.stdin and process.stdout and process.stderr
        try:
            process.stdin.write(conversation.text().encode())
            process.stdin.close()
            output, complaints = await asyncio.gather(_drain(process.stdout), _drain(process.stderr))
            await process.wait()
        except BaseException:
            _end(process)
            raise
        if process.returncode:
            last_words = quotable(complaints or output)
            raise Fault(f"{self.label} exited with status {process.returncode}: {last_words}", "turn")
        return Response(output)


async def _drain(stream: asyncio.StreamReader) -> str:
    """The last megabyte: an agent's reply follows its logs."""
    kept = b""
    while chunk := await stream.read(65536):
        kept = (kept + chunk)[-_MOST_BYTES:]
    return kept.decode(errors="replace")


def _end(process: Process) -> None:
    """With its children, since coding agents start several."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
