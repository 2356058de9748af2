"""Shared by the tests of models, faults, the store and the host protocol."""

import json
import os
import subprocess
import sys
from pathlib import Path

from endpoint import Reply
from scripted import fill

QUESTION = "Postgres or SQLite?"
# Framing, three turns and the verdict: the smallest debate that has a quorum to lose.
SMALL = ["-m", "vote", "--members", "architect,sentinel,simplifier"]
SMALL_CALLS = 5


def step_of(received):
    fields = received.schema["properties"]
    return "map" if "domain" in fields else "verdict" if "summary" in fields else "turn"


def error(status, message, headers=None, **more):
    return Reply(status, {"error": {"message": message, **more}}, headers or {})


def first(times, reply, step=None):
    """An intercept that answers the first requests (of a step) itself. `reply` may be a function."""
    left = iter(range(times))

    def intercept(received):
        if step in (None, step_of(received)) and next(left, None) is not None:
            return reply(received) if callable(reply) else reply
        return None

    return intercept


def always(reply, step=None):
    return first(10**6, reply, step)


def run_folder():
    (folder,) = Path(".council/runs").glob("*/")
    return folder


def answer(request, **changes):
    """Do a sub-agent's job."""
    schema = json.loads(Path(request["schema_file"]).read_text())
    Path(request["answer_file"]).write_text(json.dumps(fill(schema, request["id"]) | changes))


def start_process(*argv, before=(), **more):
    """The real command, with nothing of the test's environment but its temporary home."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [*before, sys.executable, "-m", "council_graph", *map(str, argv)]
    return subprocess.Popen(command, text=True, **streams | {"env": {"HOME": os.environ["HOME"]}} | more)
