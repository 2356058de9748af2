"""A program as a speaker: the prompt on its standard input, the reply on its output, and no shell."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from council_graph.errors import CouncilInputError
from council_graph.prompting.conversation import Conversation
from council_graph.speakers.base import CallInfo, Fault, Response, Speaker
from council_graph.speakers.faults import quotable
from council_graph.speakers.process import run_program

_MOST_CHARACTERS = 1_000_000


class CommandSpeaker(Speaker):
    sees = False
    has_own_tools = True

    def __init__(self, command: str) -> None:
        # On Windows a backslash parts folders, and escapes nothing.
        escaped = command.replace("\\", "\\\\") if sys.platform == "win32" else command
        try:
            program, *arguments = shlex.split(escaped) or [""]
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
        status, output, complaints = await run_program(self.label, self._argv, conversation.text())
        if status:
            raise Fault(f"{self.label} exited with status {status}: {quotable(complaints or output)}", "turn")
        return Response(output[-_MOST_CHARACTERS:])
