"""Append each verdict, once, and each outcome to the day's journal, leaving whatever else is in the file alone."""

from contextlib import nullcontext
from pathlib import Path

from filelock import FileLock

from council_graph.debate.result import Outcome, ResultData
from council_graph.paths import confined, project_root
from council_graph.report.decision_record import render_outcome, render_record, run_line
from council_graph.runs.store import Run, Setup


def remembered_journal(setup: Setup) -> Path | bool | None:
    """None leaves it to the settings."""
    journal = setup.journal
    return project_root() / journal if isinstance(journal, str) else None if journal else False


def append_record(run: Run | None, journal: Path | bool, result: ResultData) -> None:
    _append(run, journal, result.created, render_record(result), unless=run_line(result))


def append_outcome(run: Run, journal: Path | bool, result: ResultData, outcome: Outcome) -> None:
    _append(run, journal, outcome.recorded, render_outcome(result, outcome))


def _append(run: Run | None, journal: Path | bool, moment: str, record: str, unless: str = "") -> None:
    if isinstance(journal, Path):
        folder = journal
    elif run:
        folder = confined(run.home / "memory", run.home)
    else:
        return
    folder.mkdir(parents=True, exist_ok=True)
    page = confined(folder / f"{moment[:10]}.md", folder)
    lock = FileLock(confined(run.home / "journal.lock", run.home)) if run else nullcontext()
    with lock, page.open("a+b") as file:
        file.seek(0)
        held = file.read()
        if unless and unless.encode() in held:
            return
        record = ("" if not held else "\n" if held.endswith(b"\n") else "\n\n") + record
        # One write in append mode, so that records from other projects cannot interleave with it.
        file.write(record.replace("\n", "\r\n" if b"\r\n" in held else "\n").encode())
