"""`council outcome`, and what the command says of past decisions before a debate."""

import sys
from argparse import Namespace
from contextlib import suppress

from council_graph.cli.failure import complain
from council_graph.cli.flags import text_or_stdin
from council_graph.config.admission import Admitted
from council_graph.memory import outcomes
from council_graph.memory.due import due_rows
from council_graph.memory.recall import Decision, past_decisions, with_recalled
from council_graph.paths import store_home
from council_graph.report.formats import render
from council_graph.report.listing import went_in_words
from council_graph.report.markdown import plain_title
from council_graph.report.past_decision import how_it_went
from council_graph.report.text import one_line
from council_graph.runs.store import find_run


def record_outcome(flags: Namespace) -> int:
    run = find_run(store_home(), flags.run)
    text, before = text_or_stdin(flags.text, outcomes.MOST_CHARACTERS), run.result()
    result = outcomes.outcome(
        run.id, text, went=flags.went, not_followed=flags.not_followed, journal=flags.journal
    )
    for warning in result.warnings[len(before.warnings) if before else 0 :]:
        complain(warning)
    said = f"Recorded for run {run.id}, “{plain_title(result)}”\n{how_it_went(result.outcomes[-1])}\n"
    sys.stdout.write(render(result, "json") if flags.json else said)
    return 0


def remembering(admitted: Admitted, flags: Namespace) -> Admitted:
    """Remind a person of what is due. Recall related decisions if asked to, or else say that there are some."""
    if sys.stderr.isatty() and not flags.quiet and (due := due_rows(store_home())):
        print(
            f"Past decisions that wait for their outcome: {len(due)}. See: council list --due",
            file=sys.stderr,
        )
    recall = admitted.settings.recall
    if recall is False or (recall is None and flags.quiet):
        return admitted
    found = past_decisions(admitted, store_home())
    if recall:
        admitted = with_recalled(admitted, found)
        found = [decision for decision in found if decision.keys() & admitted.debate.plan.recalled]
        heading = "Recalled:" if found else "No past decision was recalled."
    else:
        heading = "Related past decisions, which --recall would bring before the council:"
    if (found or recall) and not flags.quiet:
        with suppress(OSError):
            print(heading, *map(_line, found), sep="\n", file=sys.stderr, flush=True)
    return admitted


def _line(decision: Decision) -> str:
    run_id, latest = [*decision.items()][-1]
    went = [outcome.went for result in decision.values() for outcome in result.outcomes]
    facts = [run_id, latest.created[:10], *map(went_in_words, went[-1:]), plain_title(latest)]
    return "  " + one_line(" · ".join(facts), 140)
