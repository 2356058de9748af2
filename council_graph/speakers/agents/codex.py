"""Codex. Of the user's configuration it keeps only which model answers, and how that is reached."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from council_graph.prompting.schemas import undescribed
from council_graph.sources.small_files import parse, read_small_file
from council_graph.speakers.agents.program import INSTRUCTIONS, Failure, Job, Launch, Program, objects_in
from council_graph.speakers.base import Response
from council_graph.speakers.process import Exit

_SCHEMA = "council-schema.json"
_KEPT = (
    *("model", "model_provider", "model_reasoning_effort", "openai_base_url", "chatgpt_base_url"),
    *("cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id"),
)
_FEATURES_OFF = (
    *("hooks", "plugins", "apps", "view_image", "image_generation", "goals", "sleep_tool"),
    *("shell_snapshot", "unbounded_connection_retries"),
)


def _launch(job: Job) -> Launch:
    own, secrets = _users_model()
    settings = [
        *(f"model_instructions_file={INSTRUCTIONS}", "project_doc_max_bytes=0", "approval_policy=never"),
        *(
            "agents.enabled=false",
            "web_search=disabled",
            "analytics.enabled=false",
            "allow_login_shell=false",
        ),
        # Otherwise `$name` in a source would load the skill of that name.
        *("skills.include_instructions=false", "features.skip_host_skill_discovery=true"),
        *("skills.bundled.enabled=false", "tools.experimental_request_user_input.enabled=false"),
        *(f"features.{feature}=false" for feature in _FEATURES_OFF),
        # It has no other tool that reads files.
        f"features.shell_tool={json.dumps(bool(job.places))}",
        *_assignments(own),
    ]
    arguments = [
        *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"),
        *("--ignore-user-config", "--ignore-rules"),
        *(word for setting in settings for word in ("-c", setting)),
        *(("--output-schema", _SCHEMA) if job.schema else ()),
    ]
    files = {_SCHEMA: json.dumps(undescribed(job.schema))} if job.schema else {}
    return Launch(arguments, job.prompt, secrets, files)


def _users_model() -> tuple[dict[str, Any], dict[str, str]]:
    """Settings, and the variables that hold their secrets, since anyone can read a program's arguments."""
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    config = parse(path, tomllib.loads, read_small_file(path)) if path.is_file() else {}
    kept, secrets = {key: config[key] for key in _KEPT if key in config}, {}
    if provider := config.get("model_providers", {}).get(config.get("model_provider")):
        kept["model_providers"] = {config["model_provider"]: provider}
        if token := provider.pop("experimental_bearer_token", None):
            secrets[provider.setdefault("env_key", "COUNCIL_CODEX_TOKEN")] = token
        for number, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
            variable = f"COUNCIL_CODEX_TOKEN_{number}"
            provider.setdefault("env_http_headers", {})[header], secrets[variable] = variable, value
    return kept, secrets


def _assignments(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _assignments(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={json.dumps(value, ensure_ascii=False)}"


def _read(ended: Exit) -> Response | Failure | None:
    text = ""
    for event in objects_in(ended.output):
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": said}}:
                text = said
            case {"type": "turn.completed", "usage": usage}:
                cached = usage.get("cached_input_tokens")
                return Response(text, usage["input_tokens"], usage["output_tokens"], cached)
            case {"type": "turn.failed", "error": {"message": message}}:
                status = re.search(r"\bstatus\W+([45]\d\d)\b", message)
                return Failure(message, int(status[1]) if status else None)
    return None


CODEX = Program("codex", "Codex", "@openai/codex", "codex login", _launch, _read, takes_schema=True)
