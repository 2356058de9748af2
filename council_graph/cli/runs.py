"""The commands on stored runs. Only those that make calls import LangGraph, once their run is found."""

from argparse import Namespace

from council_graph.cli.output import check_destination, deliver
from council_graph.errors import CouncilInputError
from council_graph.paths import store_home
from council_graph.report.formats import render
from council_graph.runs.store import find_run


def resume(flags: Namespace) -> int:
    run = find_run(store_home(), flags.run)
    from council_graph.cli import debate

    return debate.resume(run, flags)


def followup(flags: Namespace) -> int:
    run = find_run(store_home(), flags.run)
    if flags.verdict_only:
        raise CouncilInputError(
            f"--verdict-only would hide the answer. Use: council show {run.id} --verdict-only"
        )
    from council_graph.cli import debate

    return debate.followup(run, flags)


def revisit(flags: Namespace) -> int:
    run = find_run(store_home(), flags.run)
    from council_graph.cli import debate

    return debate.revisit(run, flags)


def show(flags: Namespace) -> int:
    run = find_run(store_home(), flags.run)
    check_destination(flags, *run.source_files())
    result = run.result()
    if result is None:
        state = (
            "still running. Try again soon"
            if run.is_running()
            else f"unfinished. Run: council resume {run.id}"
        )
        raise CouncilInputError(f"Run {run.id} is {state}")
    deliver(render(result, flags.format, flags.verdict_only), flags)
    return 0
