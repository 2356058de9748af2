"""What the command prints to the agent that hosts a council. Each step fits a shell tool's output."""

import json
from typing import Any

from council_graph.debate.result import Result
from council_graph.report.markdown import render_verdict
from council_graph.store.runs import Run

# Under 8,000, with room for the lines on standard error.
_MOST_CHARACTERS = 7_200


def host_json(result: Result, run: Run, next_command: str, answer: str | None) -> str:
    """`answer` is a follow-up's, which takes the verdict's place."""
    if result.status == "waiting":
        return _dump(waiting(result, next_command))
    done: dict[str, Any] = {
        "status": result.status,
        "run_id": result.run_id,
        "verdict_markdown": answer or render_verdict(result),
        "report_file": str(run.path("report.md")),
        "result_file": str(run.path("result.json")),
    }
    if result.status == "failed":
        done |= {"error": result.error, "next": next_command}
    kept = done["verdict_markdown"].split("\n\n")
    while len(_dump(done)) > _MOST_CHARACTERS and kept:
        kept.pop()
        done["verdict_markdown"] = "\n\n".join(
            [*kept, f"(Too long to print whole: `council show {run.id}` has the rest.)"]
        )
    return _dump(done)


def host_text(result: Result, next_command: str) -> str:
    step = waiting(result, next_command)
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


def waiting(result: Result, next_command: str) -> dict[str, Any]:
    requests = [request.model_dump() for request in result.requests]
    step = {
        "status": "waiting",
        "run_id": result.run_id,
        "next": next_command,
        "requests": requests,
        "more": 0,
    }
    while len(_dump(step)) > _MOST_CHARACTERS and len(requests) > 1:
        requests.pop()
        step["more"] = len(result.requests) - len(requests)
    return step


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
