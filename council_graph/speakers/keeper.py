"""Run one program, and end it with all that it started once the council lets go or dies.

This is a script, in a process of its own, since a council that is killed can clean up nothing. Its standard input
brings the job as one line of JSON, and then stays open for as long as the reply is wanted.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import IO

NOT_STARTED = "The program did not start: "


def main() -> int:
    job = json.loads(sys.stdin.buffer.readline())
    try:
        program = subprocess.Popen(job["argv"], stdin=subprocess.PIPE, env=job["env"], cwd=job["scratch"])
    except OSError as error:
        print(f"{NOT_STARTED}{error.strerror}", file=sys.stderr)
        _delete(job["scratch"])
        return 1
    over = Event()

    def wait_for(ending: Callable[[], object]) -> None:
        ending()
        over.set()

    Thread(target=_feed, args=(program.stdin, job["prompt"]), daemon=True).start()
    for ending in (program.wait, lambda: os.read(0, 1)):
        Thread(target=wait_for, args=(ending,), daemon=True).start()
    with suppress(KeyboardInterrupt):  # on Windows, Ctrl-C reaches every process of a console
        over.wait()
    status = program.returncode
    if status is None:
        _end_descendants()
        program.wait()
    _delete(job["scratch"])
    if sys.platform != "win32" and (status is None or job["scratch"]):
        # Those whose parent has gone are no longer descendants, but are still in this group.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGKILL if status is None else signal.SIGTERM)
    return 1 if status is None else status if status >= 0 else 128 - status


def _feed(pipe: IO[bytes], prompt: str) -> None:
    with suppress(OSError), pipe:
        pipe.write(prompt.encode(errors="replace"))


def _delete(scratch: str | None) -> None:
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)


def _end_descendants() -> None:
    """A group would miss the commands that an agent runs in sessions of their own, and Windows has none."""
    import psutil

    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    sys.exit(main())
