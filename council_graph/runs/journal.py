"""Append each verdict to the day's journal, once, leaving whatever else is in the file alone."""

from contextlib import nullcontext
from pathlib import Path

from filelock import FileLock

from council_graph.debate.result import ResultData
from council_graph.paths import confined
from council_graph.report.decision_record import render_record, run_line


def append_record(folder: Path, result: ResultData, lock_file: Path | None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    page = confined(folder / f"{result.created[:10]}.md", folder)
    with FileLock(lock_file) if lock_file else nullcontext(), page.open("a+b") as file:
        file.seek(0)
        held = file.read()
        if run_line(result).encode() in held:
            return
        record = ("" if not held else "\n" if held.endswith(b"\n") else "\n\n") + render_record(result)
        # One write in append mode, so that records from other projects cannot interleave with it.
        file.write(record.replace("\n", "\r\n" if b"\r\n" in held else "\n").encode())
