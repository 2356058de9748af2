"""The commands that make calls: a debate, `resume`, `followup` and `revisit`."""

import re
import sys
from argparse import Namespace
from collections.abc import Callable, Coroutine
from typing import Any

from council_graph.cli import FAILED, collector_paused, complain
from council_graph.cli.flags import arguments_from, resume_command, text_or_stdin
from council_graph.cli.output import check_destination, deliver, is_for_a_person
from council_graph.cli.watch import Watch
from council_graph.concurrency import run_blocking
from council_graph.config.arguments import Arguments
from council_graph.debate.result import Result
from council_graph.errors import CouncilRunError
from council_graph.paths import store_home
from council_graph.runs.store import UNSAVED, Run, find_run


def resume(flags: Namespace) -> int:
    run, arguments = find_run(store_home(), flags.run), arguments_from(flags)
    asked = run.manifest().followup is not None
    return hold(flags, arguments, run, lambda actions: actions.resume(run.id, flags.skip, arguments), asked)


def followup(flags: Namespace) -> int:
    run, arguments = find_run(store_home(), flags.run), arguments_from(flags, flags.text)
    text = text_or_stdin(flags.text, arguments.settings().max_source_chars)
    return hold(
        flags, arguments, run, lambda actions: actions.followup(run.id, text, flags.member, arguments), True
    )


def revisit(flags: Namespace) -> int:
    run, arguments = find_run(store_home(), flags.run), arguments_from(flags, flags.text)
    text = text_or_stdin(flags.text, arguments.settings().max_source_chars)
    return hold(flags, arguments, None, lambda actions: actions.revisit(run.id, text, arguments))


def hold(
    flags: Namespace,
    arguments: Arguments,
    run: Run | None,
    act: Callable[[Any], Coroutine[Any, Any, Result]],
    is_followup: bool = False,
) -> int:
    check_destination(flags, *(getattr(flags, "files", None) or []), getattr(flags, "persona_file", None))
    watch = arguments.given["on_event"] = Watch(flags, run)
    try:
        with collector_paused():
            from council_graph.runs import actions
        result = run_blocking(act(actions))
    except CouncilRunError as error:
        result = error.result
    except KeyboardInterrupt:
        watch.close()
        if watch.run_id:
            lost = f"{UNSAVED}, so the turns since the disk failed will be asked for again."
            kept = lost if watch.unsaved else "Finished turns are saved."
            complain(f"Interrupted. {kept} To go on: {resume_command(watch.run_id, flags)}")
        raise
    finally:
        watch.close()
    unsaved = [warning for warning in result.warnings if warning.startswith(UNSAVED)]
    try:
        _present(result, flags, watch, is_followup)
        sys.stdout.flush()
    except (OSError, KeyboardInterrupt) as error:
        if not (unsaved or isinstance(error, BrokenPipeError)):
            complain(f"The result was not printed in full, but it is saved: council show {result.run_id}")
        raise
    if result.status == "failed":
        kept = unsaved[0] if unsaved else "Nothing is lost."
        # Without it, the command would only stop at the same place.
        needed = re.search(r" --token-budget \d+(?=\.$)", result.error or "")
        budget = needed[0] if needed else ""
        complain(f"{result.error}\n{kept} To go on: {resume_command(result.run_id, flags)}{budget}")
        return FAILED
    if result.verdict and not is_followup and not watch.hosted and is_for_a_person(flags) and not flags.quiet:
        _offer_followups(result, flags)
    return 0


def _present(result: Result, flags: Namespace, watch: Watch, is_followup: bool) -> None:
    from council_graph.cli.hosting import host_json, host_text
    from council_graph.report.formats import render, render_answer
    from council_graph.report.markdown import render_closing
    from council_graph.report.text import printable

    answered = is_followup and result.status in ("complete", "partial") and bool(result.followups)
    answer = render_answer(result, "markdown") if answered else None
    next_command = resume_command(result.run_id, flags)
    if flags.format == "json" and (watch.hosted or result.status == "waiting"):
        deliver(host_json(result, Run(store_home(), result.run_id), next_command, answer), flags)
    elif result.status == "waiting":
        print(printable(host_text(result, next_command)))
    elif flags.format == "json":
        deliver(render(result, "json"), flags)
    elif result.status == "failed" and (is_followup or all(turn.status != "ok" for turn in result.turns)):
        return  # there is nothing to show but the error
    elif answered:
        deliver(render_answer(result, flags.format), flags)
    elif watch.showed_turns and is_for_a_person(flags):
        deliver(render_closing(result), flags)
    else:
        deliver(render(result, flags.format), flags)


def _offer_followups(result: Result, flags: Namespace) -> None:
    if not sys.stdin.isatty():
        return
    from council_graph.cli.going_deeper import ask_until_done

    def ask(text: str, member: str | None) -> None:
        run, arguments = Run(store_home(), result.run_id), arguments_from(flags)
        hold(flags, arguments, run, lambda actions: actions.followup(run.id, text, member, arguments), True)

    ask_until_done(result, ask)
