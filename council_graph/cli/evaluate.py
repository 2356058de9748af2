"""`council eval`: compare the council with simpler ways of asking."""

import sys
from argparse import Namespace

from council_graph.cli.failure import FAILED, complain
from council_graph.cli.flags import arguments_from, command_line, lasting_path
from council_graph.cli.hosting import waiting_json
from council_graph.cli.output import check_destination, deliver
from council_graph.concurrency import run_blocking
from council_graph.errors import CouncilInputError, Obstructed, unknown
from council_graph.evaluation.arms import ARMS
from council_graph.evaluation.bench import Stopped
from council_graph.evaluation.evaluate import Waiting, evaluate
from council_graph.evaluation.table import render_table
from council_graph.graph.context import gather_context
from council_graph.paths import store_home
from council_graph.report.text import one_line

_REPEATED = ("model", "timeout", "concurrency", "token_budget", "max_source_chars")


def run_evaluation(flags: Namespace) -> int:
    arms = _arms(flags.arms)
    check_destination(flags, flags.cases)
    arguments = arguments_from(flags)
    arguments.given["journal"] = False
    context = gather_context(arguments.settings())

    def say(text: str) -> None:
        if not flags.quiet:
            print(one_line(text), file=sys.stderr)

    try:
        outcome = run_blocking(
            evaluate(flags.cases, arms, flags.seed, flags.skip, context, store_home(), say)
        )
    except Stopped as error:
        complain(f"{error}\nNothing is lost. To go on: {_same_command(flags)}")
        return FAILED
    except Obstructed as error:
        raise CouncilInputError(f"{error.problem} Fix that, then run: {_same_command(flags)}") from None
    except KeyboardInterrupt:
        complain(f"Interrupted. Finished calls are saved. To go on: {_same_command(flags)}")
        raise
    if isinstance(outcome, Waiting):
        step = waiting_json(outcome.run_id, outcome.requests, _same_command(flags), whole=bool(flags.output))
        flags.format = "json"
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


def _same_command(flags: Namespace) -> str:
    """Without `--skip`."""
    words = ["eval", lasting_path(flags.cases), "--arms", flags.arms, f"--seed={flags.seed}"]
    for name in _REPEATED:
        if (value := getattr(flags, name)) is not None:
            words += [f"--{name.replace('_', '-')}", str(value)]
    return command_line(words, flags)
