"""Stand-ins for the coding agents, which print what the real programs printed."""

import json
import time
from pathlib import Path
from typing import NamedTuple

import psutil

ENVELOPES = Path(__file__).parents[1] / "speakers" / "envelopes"
REPLY = {
    "argument": "From an agent.",
    "stance": "REJECT",
    "confidence": 6,
    "crux": "The cost.",
    "evidence": [{"claim": "It costs more.", "source": "memory"}],
}
MESSAGES = {
    "no-login": "is not logged in",
    "no-quota": "is out of quota",
    "no-model": "cannot use that model",
}
_STAND_IN = """#!/bin/sh
PATH=/usr/bin:/bin
start=$(mktemp -d "$0.start.XXXXXX")
echo "$@" >"$start/arguments"
cat >"$start/prompt"
env >"$start/variables"
cp -R . "$start/folder"
{then}
cat "$0.out"
cat "$0.err" >&2
exit {status}
"""


class Start(NamedTuple):
    arguments: str
    prompt: str
    variables: str
    # A copy of its working folder.
    folder: Path


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(happened, seconds=30):
    deadline = time.monotonic() + seconds
    while not happened():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def install(folder, name, case="reply", then=""):
    """It notes how it was started, in `folder`, and runs the shell code in `then` before it prints."""
    ended = json.loads((ENVELOPES / f"{name}-{case}.json").read_text())
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.out").write_text(ended["output"])
    (folder / f"{name}.err").write_text(ended["complaints"])
    (folder / name).write_text(_STAND_IN.format(status=ended["status"], then=then))
    (folder / name).chmod(0o755)


def starts(folder, name):
    return [
        Start(
            *((start / part).read_text() for part in ("arguments", "prompt", "variables")), start / "folder"
        )
        for start in folder.glob(f"{name}.start.*")
    ]
