"""Run a program for one call: the prompt on its standard input, no shell, and nothing left running."""

import asyncio
import json
import os
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from council_graph.speakers import keeper
from council_graph.speakers.base import Fault

_NOT_ITS_KEYS = {"COUNCIL_API_KEY", "AGENT_COUNCIL_API_KEY", "TAVILY_API_KEY"}
_MOST_BYTES = 8_000_000
_SECONDS_TO_END = 5


class Exit(NamedTuple):
    status: int
    output: str
    complaints: str


async def run_program(
    label: str,
    argv: Sequence[str],
    prompt: str,
    variables: Mapping[str, str] | None = None,
    scratch: str | None = None,
) -> Exit:
    """With `scratch`, it runs in that folder, which is then deleted, and may leave nothing in the background."""
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_ITS_KEYS}
    job = {"argv": argv, "env": {**inherited, **(variables or {})}, "scratch": scratch, "prompt": prompt}
    try:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", keeper.__file__),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=inherited,
            start_new_session=True,
        )
    except OSError as error:
        raise Fault(f"Cannot start {label}: {error.strerror}.", "fatal") from None
    assert process.stdin and process.stdout and process.stderr
    try:
        process.stdin.write(json.dumps(job).encode() + b"\n")
        output, complaints = await asyncio.gather(_drain(process.stdout), _drain(process.stderr))
        status = await process.wait()
    except BaseException:
        await _end(process, process.stdin)
        raise
    finally:
        process.stdin.close()
    if complaints.startswith(keeper.NOT_STARTED):
        raise Fault(f"Cannot start {label}: {complaints.removeprefix(keeper.NOT_STARTED).strip()}.", "fatal")
    return Exit(status, output, complaints)


async def _drain(stream: asyncio.StreamReader) -> str:
    """The end of it: an agent's reply follows its logs, which hold all that it looked up."""
    kept = bytearray()
    while chunk := await stream.read(65536):
        kept += chunk
        del kept[:-_MOST_BYTES]
    return kept.decode(errors="replace")


async def _end(process: Process, lifeline: asyncio.StreamWriter) -> None:
    if process.returncode is None:
        lifeline.write(b"\n")  # closing it is not enough while a fork of this process holds a copy
        lifeline.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), _SECONDS_TO_END)
    if sys.platform != "win32":  # the program may have ended, and left a child that holds its output open
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
