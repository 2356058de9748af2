"""The commands that make calls: a debate, `resume`, `followup` and `revisit`."""

import sys
from argparse import Namespace
from collections.abc import Callable, Coroutine
from dataclasses import replace
from functools import partial
from typing import Any

from council_graph.cli.failure import FAILED, complain
from council_graph.cli.flags import arguments_from, resume_command, text_or_stdin
from council_graph.cli.going_deeper import ask_until_done
from council_graph.cli.hosting import host_json, host_text
from council_graph.cli.output import check_destination, deliver, is_for_a_person
from council_graph.cli.questions import can_prompt, put_questions
from council_graph.cli.watch import Watch
from council_graph.concurrency import run_blocking
from council_graph.config.admission import Admitted
from council_graph.config.arguments import Arguments, RunArguments
from council_graph.paths import store_home
from council_graph.report.formats import render, render_answer
from council_graph.report.markdown import render_closing
from council_graph.report.result import CouncilRunError, Result
from council_graph.report.text import printable
from council_graph.runs import actions
from council_graph.runs.store import UNSAVED, Run

Action = Callable[[Arguments], Coroutine[Any, Any, Result]]


def debate(admitted: Admitted, arguments: Arguments, flags: Namespace) -> int:
    return _hold(partial(actions.convene, admitted), arguments, flags)


def resume(run: Run, flags: Namespace) -> int:
    arguments = arguments_from(flags, flags.note)
    check_destination(flags, *(flags.files or []), *run.source_files())
    note = flags.note and text_or_stdin(flags.note, arguments.settings().max_source_chars)
    is_followup = run.manifest().followup is not None
    return _hold(partial(actions.resume, run.id, flags.skip, note=note), arguments, flags, run, is_followup)


def followup(run: Run, flags: Namespace) -> int:
    arguments = arguments_from(flags, flags.text)
    check_destination(flags, *run.source_files())
    text = text_or_stdin(flags.text, arguments.settings().max_source_chars)
    return _ask(run, flags, text, flags.member)


def revisit(run: Run, flags: Namespace) -> int:
    arguments = arguments_from(flags, flags.text)
    check_destination(flags, *(flags.files or []), *run.source_files())
    text = text_or_stdin(flags.text, arguments.settings().max_source_chars)
    return _hold(partial(actions.revisit, run.id, text), arguments, flags)


def _ask(run: Run, flags: Namespace, text: str, member: str | None) -> int:
    action = partial(actions.followup, run.id, text, member)
    return _hold(action, arguments_from(flags), flags, run, is_followup=True)


def _hold(
    action: Action, arguments: Arguments, flags: Namespace, run: Run | None = None, is_followup: bool = False
) -> int:
    watch, more_budget = Watch(flags, run), ""
    try:
        result = run_blocking(action(replace(arguments, given={**arguments.given, "on_event": watch})))
    except CouncilRunError as error:
        result = error.result
        # Without it, the command would only stop at the same place.
        more_budget = f" --token-budget {error.least_budget}" if error.least_budget else ""
    except KeyboardInterrupt:
        watch.close()
        if watch.run_id:
            lost = f"{UNSAVED}, so the turns since the disk failed will be asked for again."
            kept = lost if watch.unsaved else "Finished turns are saved."
            complain(f"Interrupted. {kept} To go on: {resume_command(watch.run_id, flags)}")
        raise
    finally:
        watch.close()
    if any(request.kind == "user" for request in result.requests) and can_prompt(flags) and not watch.hosted:
        return _answer(result, arguments, flags)
    try:
        _present(result, flags, watch, is_followup)
        sys.stdout.flush()
    except (OSError, KeyboardInterrupt) as error:
        if not (watch.unsaved or isinstance(error, BrokenPipeError)):
            complain(f"The result was not printed in full, but it is saved: council show {result.run_id}")
        raise
    if result.status == "failed":
        kept = watch.unsaved or "Nothing is lost."
        complain(f"{result.error}\n{kept} To go on: {resume_command(result.run_id, flags)}{more_budget}")
        return FAILED
    at_a_terminal = is_for_a_person(flags) and sys.stdin.isatty() and not flags.quiet
    if result.verdict and at_a_terminal and not is_followup and not watch.hosted:
        ask_until_done(result, partial(_ask, Run(store_home(), result.run_id), flags))
    return 0


def _answer(waiting: Result, arguments: Arguments, flags: Namespace) -> int:
    run = Run(store_home(), waiting.run_id)
    try:
        answers = put_questions(waiting.requests[0].questions)
    except KeyboardInterrupt:
        print(file=sys.stderr)
        complain(f"Interrupted. To answer the questions afresh: {resume_command(run.id, flags)}")
        raise
    # The files among the first command's arguments are sources already.
    given = {key: value for key, value in arguments.given.items() if key in RunArguments.__optional_keys__}
    return _hold(partial(actions.resume, run.id, (), note=answers), Arguments(given), flags, run)


def _present(result: Result, flags: Namespace, watch: Watch, is_followup: bool) -> None:
    answered = is_followup and result.status in ("complete", "partial") and bool(result.followups)
    answer = render_answer(result, "markdown") if answered else None
    if flags.verdict_only and not answered:
        answer = render(result, "markdown", verdict_only=True)
    next_command = resume_command(result.run_id, flags)
    if flags.format == "json" and (watch.hosted or result.status == "waiting"):
        deliver(host_json(result, Run(store_home(), result.run_id), next_command, answer), flags)
    elif result.status == "waiting":
        print(printable(host_text(result, next_command)))
    elif flags.format == "json":
        deliver(render(result, "json", flags.verdict_only), flags)
    elif result.status == "failed" and (is_followup or all(turn.status != "ok" for turn in result.turns)):
        return  # there is nothing to show but the error
    elif answered:
        deliver(render_answer(result, flags.format), flags)
    elif watch.showed_turns and is_for_a_person(flags) and not flags.verdict_only:
        deliver(render_closing(result), flags)
    else:
        deliver(render(result, flags.format, flags.verdict_only), flags)
