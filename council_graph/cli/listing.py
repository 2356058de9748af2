"""`council list`."""

import json
import shutil
from argparse import Namespace

from council_graph.cli.output import check_destination, deliver, is_for_a_person
from council_graph.errors import CouncilInputError
from council_graph.memory.listing import list_decisions
from council_graph.paths import store_home
from council_graph.report.listing import render_rows
from council_graph.report.text import printable_json

_HOW = 'Say how each went: council outcome RUN "what happened" --went well|badly|mixed'


def list_runs(flags: Namespace) -> int:
    check_destination(flags)
    if flags.record:
        return _record(flags)
    if flags.format == "html":
        raise CouncilInputError("--format html draws the record's chart, so it goes with --record.")
    found = list_decisions(flags.words, due=flags.due)
    if flags.format == "json":
        text = printable_json(json.dumps(found, ensure_ascii=False, indent=2))
    elif found:
        text = render_rows(found, shutil.get_terminal_size().columns if is_for_a_person(flags) else None)
        text += f"\n\n{_HOW}" if flags.due else ""
    elif flags.due:
        text = "No decision is waiting for its outcome."
    else:
        text = "No run has those words." if flags.words else f"No runs yet in {store_home()}."
    deliver(text + "\n", flags, is_markdown=False)
    return 0


def _record(flags: Namespace) -> int:
    if flags.words:
        raise CouncilInputError("--record counts every decision, so it takes no words.")
    from council_graph.memory.track import track_record  # `list --due` starts sooner without it

    record = track_record()
    if flags.format == "json":
        deliver(printable_json(record.model_dump_json(indent=2)), flags)
    else:
        deliver(record.to_html() if flags.format == "html" else record.to_markdown(), flags)
    return 0
