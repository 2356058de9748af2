"""Hold seeded debates against a loopback server that spoils a share of its replies, and count how they end.

    python benchmarks/faults.py [--runs 200] [--share 0.2]

The server keeps its own record of the stances that it delivered, and each run's tally is held to that.
"""

import argparse
import io
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))

from endpoint import Endpoint, Reply, completion
from scripted import Call

from council_graph.cli import run

FELLOWS = ["strategist", "skeptic", "realist", "customer", "outsider"]
MODES = ["deliberate", "brainstorm", "review", "vote", "roundtable", "duel", "examine"]


def hang(received):
    received.handler.rfile.read(1)
    return False


def trickle(received):
    received.handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
    while True:  # until the client hangs up
        received.handler.wfile.write(b" ")
        time.sleep(0.1)


FAULTS = {
    "429": lambda received: Reply(429, {"error": {"message": "Rate limit reached"}}, {"Retry-After": 1}),
    "500": lambda received: Reply(500, {"error": {"message": "Internal error"}}),
    "502 page": lambda received: Reply(502, b"<html>Bad Gateway</html>", {"Content-Type": "text/html"}),
    "dropped connection": lambda received: False,
    "cut body": lambda received: Reply(200, b'{"id": "reply", "choi', {"Content-Length": 900}),
    "200 with an error": lambda received: Reply(200, {"error": {"message": "Upstream failed", "code": 502}}),
    "cut at the token limit": lambda received: Reply(200, completion('{"argu', finish_reason="length")),
    "prose": lambda received: Reply(200, completion("I would REJECT option A.")),
    "hang": hang,
    "trickle": trickle,
}


class Saboteur:
    """Each seat has its own model name and its own dice, so the order of arrival changes nothing."""

    def __init__(self, seed, share, faults, log):
        self.seed, self.share, self.faults, self.log = seed, share, faults, log
        self.dice, self.injected = {}, []
        # By member, then by turn, in order: the stance delivered, or None.
        self.stances = {}

    def __call__(self, received):
        seat, call = received.body["model"], Call(received.prompt, received.schema)
        dice = self.dice.setdefault(seat, random.Random(f"{self.seed}:{seat}"))
        # A member who missed its opening gets the same prompt in the next round, so prompts cannot tell turns apart.
        fields, turn = call.schema["properties"], self.log.getvalue().count("\nRound ")
        turns = self.stances.setdefault(seat, {}) if "stance" in fields else {}
        turns.setdefault(turn, None)
        if dice.random() < self.share:
            self.injected.append(fault := dice.choice(self.faults))
            return FAULTS[fault](received)
        said = {"against_majority": "The minority argued better."}
        if "stance" in fields:
            turns[turn] = turns[turn] or dice.choice(fields["stance"]["enum"][:2])
            said |= {"stance": turns[turn], "change_reason": "I read it again."}
            if "changed_by" in fields:
                said["changed_by"] = fields["changed_by"]["anyOf"][0]["enum"][0]
        return Reply(200, completion(call.answer(lambda call: said), call.prompt))

    def tally(self, has_blind_round):
        first, last = ({m: [*turns.values()][end] for m, turns in self.stances.items()} for end in (0, -1))
        return {
            "blind": dict(Counter(filter(None, first.values()))) if has_blind_round else {},
            "final": dict(Counter(filter(None, last.values()))),
            "no_response": sorted(member for member, stance in last.items() if stance is None),
        }


@dataclass
class Trial:
    seed: int
    # The status after the first command, and after each resume.
    statuses: list
    requests: int
    injected: list
    traceback: bool
    right_tally: bool


def trial(seed, share=0.2, timeout=20, faults=tuple(FAULTS), most_resumes=5):
    mode = MODES[seed % len(MODES)]
    members = FELLOWS[:2] if mode == "duel" else FELLOWS
    log, statuses, result = io.StringIO(), [], {}
    saboteur = Saboteur(seed, share, faults, log)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Endpoint(intercept=saboteur) as server:
        flags = ["--model", "moderator", "--base-url", server.url, "--timeout", str(timeout), "--json", "-v"]
        flags += [f"--member-model={member}={member}" for member in members]
        command = ["Postgres or SQLite?", "-m", mode, "--members", ",".join(members), "--seed", str(seed)]
        while not result.get("verdict") and len(statuses) <= most_resumes:
            with redirect_stdout(io.StringIO()) as out, redirect_stderr(log):
                run([*command, *flags])
            result = json.loads(out.getvalue() or '{"status": "crashed"}')
            statuses.append(result["status"])
            command = ["resume", "last"]
    tally = result.get("tally", {"no_response": []})
    right = tally | {"no_response": sorted(tally["no_response"])} == saboteur.tally(mode != "brainstorm")
    return Trial(
        seed, statuses, len(server.requests), saboteur.injected, "Traceback" in log.getvalue(), right
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--share", type=float, default=0.2, help="the share of requests that meet a fault")
    parser.add_argument("--timeout", type=float, default=20, help="the turn's deadline, in seconds")
    parser.add_argument("--workers", type=int, default=12, help="runs at once; they mostly wait")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()  # none of the user's settings, keys or tracing
        os.environ["HOME"] = home
        import langchain_openai  # noqa: F401 - once, where workers are forked

        import council_graph.runs.actions  # noqa: F401

        with ProcessPoolExecutor(flags.workers) as pool:
            trials = list(
                pool.map(partial(trial, share=flags.share, timeout=flags.timeout), range(flags.runs))
            )

    injected = Counter(fault for done in trials for fault in done.injected)
    requests = sum(done.requests for done in trials)
    print(
        f"{len(trials)} runs, {requests} requests, {injected.total()} faults ({injected.total() / requests:.1%})"
    )
    print("faults:", ", ".join(f"{name} {count}" for name, count in sorted(injected.items())))
    for ending, count in Counter(", then ".join(done.statuses) for done in trials).most_common():
        print(f"{ending}: {count}")
    verdicts = ("complete", "partial")
    problems = {
        "no verdict after resuming": [done.seed for done in trials if done.statuses[-1] not in verdicts],
        "traceback": [done.seed for done in trials if done.traceback],
        "wrong tally": [done.seed for done in trials if not done.right_tally],
    }
    for name, seeds in problems.items():
        print(f"{name}: {len(seeds)}" + (f" (seeds {seeds})" if seeds else ""))
    at_once = sum(done.statuses[0] in verdicts for done in trials) / len(trials)
    print(f"verdict without a resume: {at_once:.1%}")
    return int(at_once < 0.99 or any(problems.values()))


if __name__ == "__main__":
    sys.exit(main())
