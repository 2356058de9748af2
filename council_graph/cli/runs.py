"""`show` and `list`. They read files only, and import no LangGraph."""

import json
from argparse import Namespace
from typing import Any

from council_graph.cli.output import check_destination, deliver
from council_graph.errors import CouncilInputError
from council_graph.paths import store_home
from council_graph.report.formats import render
from council_graph.report.text import one_line
from council_graph.store.runs import Run, all_runs, find_run, started


def show(flags: Namespace) -> int:
    check_destination(flags)
    run = find_run(store_home(), flags.run)
    result = run.result()
    if result is None:
        state = (
            "still running. Try again soon"
            if run.is_running()
            else f"unfinished. Run: council resume {run.id}"
        )
        raise CouncilInputError(f"Run {run.id} is {state}")
    deliver(render(result, flags.format), flags)
    return 0


def list_runs(flags: Namespace) -> int:
    words = " ".join(flags.words).casefold().split()
    entries = (_entry(run) for run in sorted(all_runs(store_home()), key=started, reverse=True))
    found = [entry for entry, text in entries if all(word in text.casefold() for word in words)]
    if flags.json:
        print(json.dumps(found, ensure_ascii=False, indent=2))
    elif not found:
        print("No run has those words." if words else f"No runs yet in {store_home()}.")
    else:
        for entry in found:
            print(one_line(f"{entry['run_id']} {entry['created'][:10]} {entry['mode']}, {entry['status']}"))
            print(f"  {one_line(entry['question'], 150)}")
            if entry["summary"]:
                print(f"  → {one_line(entry['summary'], 150)}")
    return 0


def _entry(run: Run) -> tuple[dict[str, Any], str]:
    """A run's row, and the text in which words are looked for."""
    entry: dict[str, Any] = {
        "run_id": run.id,
        "created": "",
        "mode": "unknown",
        "status": "damaged",
        "summary": None,
    }
    try:
        manifest, result = run.manifest(), run.result()
    except CouncilInputError as error:
        return entry | {"question": str(error)}, run.id
    verdict = result.verdict if result else None
    entry |= manifest.model_dump(include={"created", "mode", "question"})
    entry["summary"] = verdict.summary if verdict else None
    entry["status"] = result.status if result else "interrupted"
    if entry["status"] not in ("complete", "partial") and run.is_running():
        entry["status"] = "running"
    said = (
        [verdict.summary, verdict.insight, *verdict.next_steps, *(c.crux for c in verdict.cruxes)]
        if verdict
        else []
    )
    options = [option.label for option in result.options] if result else []
    return entry, " ".join([run.id, manifest.mode, manifest.question, *options, *said])
