"""What is noted of each stored run, so that no question about all of them has to open them all."""

from pathlib import Path
from typing import Any

from council_graph.debate.result import ResultData
from council_graph.errors import CouncilInputError
from council_graph.runs.store import Run

Row = dict[str, Any]


def row_of(run: Run) -> tuple[Row, ResultData | None]:
    """The run's row in `council list`, and its result if it has one."""
    row: Row = {
        "run_id": run.id,
        "created": "",
        "mode": "unknown",
        "status": "damaged",
        "summary": None,
        "revisit_of": None,
        "revisited_by": [],
        "undermined": False,
        "review_on": None,
        "went": None,
    }
    try:
        manifest, result = run.manifest(), run.result()
    except CouncilInputError as error:
        return row | {"question": str(error)}, None
    row |= manifest.model_dump(include={"created", "mode", "question", "revisited_by"})
    row["undermined"] = bool(result and result.undermined)
    row["status"] = result.status if result else "interrupted"
    if row["status"] not in ("complete", "partial") and run.is_running():
        row["status"] = "running"
    if result and result.verdict:
        row |= {"summary": result.verdict.summary, "review_on": result.verdict.review_on}
    if result and result.revisit:
        row["revisit_of"] = result.revisit.of
    if result and result.outcomes:
        row["went"] = result.outcomes[-1].went
    return row, result


def decided(home: Path, run_id: str) -> ResultData | None:
    """None for a run that failed, is unfinished, or cannot be read."""
    try:
        result = Run(home, run_id).verdict()
    except CouncilInputError:
        return None
    return result if result and result.verdict else None


def texts_of(result: ResultData) -> tuple[str, str, str]:
    """The matter as it might be raised again, what it was about, and all else that was said of it."""
    verdict = result.verdict
    options = [option.label for option in result.options if len(option.id) == 1]
    summary = verdict.summary if verdict else ""
    subject = "\n".join([result.topic or "", *options, summary, result.question, result.proposal or ""])
    said = [*(happened.text for happened in result.outcomes), result.revisit.facts if result.revisit else ""]
    if verdict:
        said += [verdict.insight, *verdict.next_steps, verdict.advice or ""]
    reworded = "\n".join(verdict.rewordings if verdict else [])
    return reworded or subject, subject, "\n".join([result.domain or "", *said])
