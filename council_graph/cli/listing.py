"""`council list`."""

import json
import shutil
import sys
from argparse import Namespace

from council_graph.memory.listing import list_decisions
from council_graph.paths import store_home
from council_graph.report.listing import render_rows
from council_graph.report.text import printable_json


def list_runs(flags: Namespace) -> int:
    found = list_decisions(flags.words, due=flags.due)
    if flags.json:
        print(printable_json(json.dumps(found, ensure_ascii=False, indent=2)))
    elif flags.due and not found:
        print("No decision is waiting for its outcome.")
    elif not found:
        print("No run has those words." if flags.words else f"No runs yet in {store_home()}.")
    else:
        print(render_rows(found, shutil.get_terminal_size().columns if sys.stdout.isatty() else None))
        if flags.due:
            print('\nSay how each went: council outcome RUN "what happened" --went well|badly|mixed')
    return 0
