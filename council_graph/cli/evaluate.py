"""`council eval`: compare the council with simpler ways of asking, on cases whose answers are known."""

import json
import os
import shlex
import sys
from argparse import Namespace

from council_graph.cli import FAILED, complain
from council_graph.cli.flags import arguments_from
from council_graph.cli.output import check_destination, deliver
from council_graph.concurrency import run_blocking
from council_graph.errors import unknown
from council_graph.evaluation.arms import ARMS
from council_graph.evaluation.bench import Stopped
from council_graph.evaluation.evaluate import Waiting, evaluate
from council_graph.evaluation.table import render_table
from council_graph.paths import store_home
from council_graph.report.text import one_line
from council_graph.resources import gather_resources

# What a shell tool shows whole, with room for the lines on standard error.
_MOST_PRINTED = 7_200
_REPEATED = ("model", "moderator_model", "timeout", "concurrency", "token_budget", "max_source_chars")


def run_evaluation(flags: Namespace) -> int:
    arms = _arms(flags.arms)
    check_destination(flags)
    arguments = arguments_from(flags)
    arguments.given["journal"] = False
    resources = gather_resources(arguments.settings())

    def say(text: str) -> None:
        if not flags.quiet:
            print(one_line(text), file=sys.stderr)

    try:
        outcome = run_blocking(
            evaluate(flags.cases, arms, flags.seed, flags.skip, resources, store_home(), say)
        )
    except Stopped as error:
        complain(f"{error}\nNothing is lost. To go on: {_same_command(flags)}")
        return FAILED
    except KeyboardInterrupt:
        complain(f"Interrupted. Finished calls are saved. To go on: {_same_command(flags)}")
        raise
    if isinstance(outcome, Waiting):
        flags.format, step = "json", _host_step(outcome, flags)
        deliver(step, flags)
        return 0
    deliver(outcome.model_dump_json(indent=1) if flags.format == "json" else render_table(outcome), flags)
    if all(score.error for row in outcome.cases for score in row.arms.values()):
        complain(f"Every run failed. To try afresh, delete {outcome.folder}.")
        return FAILED
    return 0


def _arms(listed: str) -> list[str]:
    names = [name.strip().lower() for name in listed.split(",")]
    for name in names:
        if name not in ARMS:
            raise unknown("arm", name, ARMS)
    return [arm for arm in ARMS if arm in names]


def _host_step(waiting: Waiting, flags: Namespace) -> str:
    requests = [request.model_dump() for request in waiting.requests]
    head = {"status": "waiting", "run_id": waiting.run_id, "next": _same_command(flags)}

    def dump(shown: int) -> str:
        step = {**head, "requests": requests[:shown], "more": len(requests) - shown}
        return json.dumps(step, ensure_ascii=False, separators=(",", ":"))

    shown = len(requests) if flags.output else 1
    while shown < len(requests) and len(dump(shown + 1)) <= _MOST_PRINTED:
        shown += 1
    return dump(shown)


def _same_command(flags: Namespace) -> str:
    """Without `--skip`, and never with a password in a URL."""
    words = ["eval", str(flags.cases.resolve()), "--arms", flags.arms, f"--seed={flags.seed}"]
    for name in _REPEATED:
        if (value := getattr(flags, name)) is not None:
            words += [f"--{name.replace('_', '-')}", str(value)]
    for pair in flags.member_models or []:
        words += ["--member-model", pair]
    if flags.base_url:
        words += ["--base-url", "URL" if "@" in flags.base_url or "?" in flags.base_url else flags.base_url]
    if flags.format == "json":
        words.append("--json")
    if flags.output:
        words += ["--output", str(flags.output.resolve())]
    return f"{os.environ.get('COUNCIL_COMMAND') or 'council'} {shlex.join(words)}"
