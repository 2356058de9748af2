"""The commands on stored runs. Only those that make calls import LangGraph, once their run is found."""

import json
import shutil
import sys
import textwrap
from argparse import Namespace
from typing import Any
from unicodedata import normalize

from council_graph.cli.output import check_destination, deliver
from council_graph.errors import CouncilInputError
from council_graph.paths import store_home
from council_graph.report.formats import render
from council_graph.report.text import one_line, printable_json
from council_graph.runs.store import Run, all_runs, find_run, started


def resume(flags: Namespace) -> int:
    run = find_run(store_home(), flags.run)
    from council_graph.cli import debate

    return debate.resume(run, flags)


def followup(flags: Namespace) -> int:
    run = find_run(store_home(), flags.run)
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
    deliver(render(result, flags.format), flags)
    return 0


def list_runs(flags: Namespace) -> int:
    words = _folded(" ".join(flags.words)).split()
    entries = (_entry(run) for run in sorted(all_runs(store_home()), key=started, reverse=True))
    found = [entry for entry, text in entries if all(word in text for word in words)]
    if flags.json:
        print(printable_json(json.dumps(found, ensure_ascii=False, indent=2)))
    elif not found:
        print("No run has those words." if words else f"No runs yet in {store_home()}.")
    else:
        print(*map(_described, found), sep="\n\n")
    return 0


def _folded(text: str) -> str:
    return normalize("NFKC", text).casefold()


def _described(entry: dict[str, Any]) -> str:
    facts = [entry["run_id"], entry["created"][:10], entry["mode"], entry["status"]]
    facts += [f"revisits {entry['revisit_of']}"] if entry["revisit_of"] else []
    facts += [f"revisited in {', '.join(entry['revisited_by'])}"] if entry["revisited_by"] else []
    # A pipe gets whole lines, for grep.
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    said = [
        textwrap.fill(one_line(text, 200), width, initial_indent=mark, subsequent_indent=" " * len(mark))
        for mark, text in (("  ", entry["question"]), ("  → ", entry["summary"]))
        if text
    ]
    return "\n".join([one_line(" · ".join(filter(None, facts))), *said])


def _entry(run: Run) -> tuple[dict[str, Any], str]:
    """A run's row, and the text in which words are looked for."""
    entry: dict[str, Any] = {
        "run_id": run.id,
        "created": "",
        "mode": "unknown",
        "status": "damaged",
        "summary": None,
        "revisit_of": None,
        "revisited_by": [],
    }
    try:
        manifest, result = run.manifest(), run.result()
    except CouncilInputError as error:
        return entry | {"question": str(error)}, run.id
    verdict = result.verdict if result else None
    entry |= manifest.model_dump(include={"created", "mode", "question", "revisited_by"})
    entry["summary"] = verdict.summary if verdict else None
    entry["status"] = result.status if result else "interrupted"
    if entry["status"] not in ("complete", "partial") and run.is_running():
        entry["status"] = "running"
    said = (
        [
            verdict.summary,
            verdict.advice or "",
            verdict.insight,
            *verdict.next_steps,
            *(c.crux for c in verdict.cruxes),
        ]
        if verdict
        else []
    )
    if result and result.revisit:
        entry["revisit_of"] = result.revisit.of
        said.append(result.revisit.facts)
    options = [option.label for option in result.options] if result else []
    return entry, _folded(" ".join([run.id, manifest.mode, manifest.question, *options, *said]))
