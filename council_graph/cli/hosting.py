"""What the command prints to the agent that hosts a council. Each step fits a shell tool's output."""

import json
from collections.abc import Sequence
from typing import Any

from council_graph.debate.result import HostRequest
from council_graph.report.markdown import render_advice
from council_graph.report.result import Result
from council_graph.report.text import one_line
from council_graph.runs.store import Run

# Under 8,000, with room for the lines on standard error.
_MOST_CHARACTERS = 7_200


def host_json(result: Result, run: Run, next_command: str, answer: str | None) -> str:
    """`answer` is a follow-up's, which takes the verdict's place."""
    if result.status == "waiting":
        return waiting_json(result.run_id, result.requests, next_command)
    done: dict[str, Any] = {
        "status": result.status,
        "run_id": result.run_id,
        "verdict_markdown": "",
        "report_file": str(run.path("report.md")),
        "result_file": str(run.path("result.json")),
    }
    if result.status == "failed":
        done |= {"error": result.error, "next": next_command}
    done["verdict_markdown"] = answer or render_advice(result, _MOST_CHARACTERS - len(_dump(done)))
    kept = done["verdict_markdown"].split("\n\n")
    while len(_dump(done)) > _MOST_CHARACTERS and kept:
        kept.pop()
        done["verdict_markdown"] = "\n\n".join(
            [*kept, f"(Too long to print whole: `council show {run.id}` has the rest.)"]
        )
    return _dump(done)


def questions_text(result: Result, next_command: str) -> str:
    request = result.requests[0]
    asked = [
        f"{n}. {one_line(question.text)}\n   Otherwise it assumes: {one_line(question.assumption)}"
        for n, question in enumerate(request.questions, 1)
    ]
    answer = f'To answer: {next_command} --note "your answers"'
    accept = f"To accept the assumptions: {next_command} --skip {request.id}"
    return "\n".join([f"Run {result.run_id} is waiting for your answers.", "", *asked, "", answer, accept])


def host_text(result: Result, next_command: str) -> str:
    if result.requests[0].kind == "user":
        return questions_text(result, next_command)
    step = _waiting(result.run_id, result.requests, next_command)
    lines = [
        f"Run {result.run_id} is waiting. Give each prompt file to a fresh agent; it says where to answer.",
        "",
    ]
    for request in step["requests"]:
        again = f" (asked again: {request['error']})" if request["error"] else ""
        lines.append(
            f"- {request['id']}, {request['member'] or request['step']}: {request['prompt_file']}{again}"
        )
    more = [f"- and {step['more']} more, listed after these"] if step["more"] else []
    return "\n".join([*lines, *more, "", f"Then run: {next_command}"])


def waiting_json(run_id: str, requests: Sequence[HostRequest], next_command: str, whole: bool = False) -> str:
    """With `whole`, for a file, no request is held back."""
    return _dump(_waiting(run_id, requests, next_command, whole))


def _waiting(
    run_id: str, requests: Sequence[HostRequest], next_command: str, whole: bool = False
) -> dict[str, Any]:
    listed = [request.model_dump() for request in requests]
    head = {"status": "waiting", "run_id": run_id, "next": next_command}

    def step(shown: int) -> dict[str, Any]:
        return {**head, "requests": listed[:shown], "more": len(listed) - shown}

    shown = len(listed) if whole else 1
    while shown < len(listed) and len(_dump(step(shown + 1))) <= _MOST_CHARACTERS:
        shown += 1
    return step(shown)


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
