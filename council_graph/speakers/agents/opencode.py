"""OpenCode. It is given an agent of the council's own, which may use no tool unless it explores."""

import json
import os
from typing import Any

from council_graph.speakers.agents.program import OFF_LIMITS, Failure, Job, Launch, Program, objects_in
from council_graph.speakers.base import Response
from council_graph.speakers.process import Exit

_AGENT = "council-seat"
_CONFIG = "OPENCODE_CONFIG_CONTENT"


def _launch(job: Job) -> Launch:
    # The last rule that matches wins.
    permission: dict[str, Any] = {"*": "deny"}
    if job.places:
        folders = [place if place.is_dir() else place.parent for place in job.places]
        unread = {f"*/{name}{below}": "deny" for name in OFF_LIMITS for below in ("", "/*")}
        permission |= {"read": {"*": "allow", **unread}, "grep": "allow", "glob": "allow"}
        permission["external_directory"] = {"*": "deny"} | {str(folder / "*"): "allow" for folder in folders}
    seat = {"mode": "primary", "prompt": job.instructions, "permission": permission}
    users = next(objects_in(os.environ.get(_CONFIG, "").strip()), {})
    config = {**users, "agent": {_AGENT: seat}, "share": "disabled", "lsp": False}
    off = ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS")
    variables = {_CONFIG: json.dumps(config), **{f"OPENCODE_DISABLE_{what}": "1" for what in off}}
    # Without a title, it spends a call on making one up.
    return Launch(
        ["run", "--format", "json", "--pure", "--agent", _AGENT, "--title", "Council"], job.prompt, variables
    )


def _read(ended: Exit) -> Response | Failure | None:
    texts: list[str] = []
    steps = []
    for event in objects_in(ended.output):
        match event:
            case {"type": "step_start"}:
                texts = []
            case {"type": "text", "part": {"text": text}}:
                texts.append(text)
            case {"type": "step_finish", "part": {"tokens": tokens}}:
                steps.append(tokens)
            case {"type": "error", "error": {"name": name, "data": about}}:
                status = 401 if name == "ProviderAuthError" else about.get("statusCode")
                return Failure(about.get("message", name), status)
    if not steps:
        # When several start together for the first time, they race to make its database.
        return Failure(ended.complaints, 503) if "database" in ended.complaints.lower() else None
    cached, written = (sum(step["cache"][kind] for step in steps) for kind in ("read", "write"))
    return Response(
        "".join(texts),
        input_tokens=sum(step["input"] for step in steps) + cached + written,
        output_tokens=sum(step["output"] + step["reasoning"] for step in steps),
        cached_tokens=cached,
        cache_write_tokens=written,
    )


OPENCODE = Program("opencode", "OpenCode", "opencode-ai", "opencode auth login", _launch, _read)
