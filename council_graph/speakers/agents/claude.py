"""Claude Code. The schema is in the prompt: with its flag, a reply over a length limit would be thrown away."""

import json
import re
from pathlib import PurePath

from council_graph.speakers.agents.program import (
    INSTRUCTIONS,
    OFF_LIMITS,
    Failure,
    Job,
    Launch,
    Program,
    objects_in,
)
from council_graph.speakers.base import Response
from council_graph.speakers.process import Exit

_SETTINGS = "council-settings.json"


def _launch(job: Job) -> Launch:
    places = [_as_rule(place) for place in job.places]
    permissions = {
        "allow": [f"Read({place}{below})" for place in places for below in ("", "/**")],
        "deny": [f"Read({place}/**/{name})" for place in places for name in OFF_LIMITS],
    }
    arguments = [
        *("-p", "--output-format", "json", "--no-session-persistence"),
        # --bare would also ignore a subscription's login.
        *("--safe-mode", "--strict-mcp-config", "--disable-slash-commands"),
        *("--tools", "Read,Grep,Glob" if places else "", "--permission-mode", "dontAsk"),
        *("--settings", _SETTINGS, "--system-prompt-file", INSTRUCTIONS),
    ]
    # With attachments, `@path` in a source would send that file.
    variables = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_MAX_RETRIES": "3"}
    return Launch(arguments, job.prompt, variables, {_SETTINGS: json.dumps({"permissions": permissions})})


def _as_rule(path: PurePath) -> str:
    """An absolute path in a rule starts with two slashes, and `C:` is `/c`."""
    posix = re.sub(r"^(\w):", lambda drive: f"/{drive[1].lower()}", path.as_posix())
    return "/" + re.sub(r"[][*?]", r"\\\g<0>", posix)


def _read(ended: Exit) -> Response | Failure | None:
    for result in objects_in(ended.output):
        if result.get("type") != "result":
            continue
        if result["is_error"]:
            said = result.get("result") or " ".join(result.get("errors", [])) or result["subtype"]
            return Failure(said, result.get("api_error_status"))
        usage = result["usage"]
        cached, written = (usage.get(f"cache_{kind}_input_tokens", 0) for kind in ("read", "creation"))
        return Response(
            result["result"],
            input_tokens=usage["input_tokens"] + cached + written,
            output_tokens=usage["output_tokens"],
            cached_tokens=cached,
            cache_write_tokens=written,
        )
    return None


CLAUDE = Program("claude", "Claude Code", "@anthropic-ai/claude-code", "claude auth login", _launch, _read)
