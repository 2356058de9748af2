"""Gemini CLI. The scratch folder's settings override the user's, once that folder is trusted."""

import json
import re
from pathlib import Path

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

_NO_LOGIN = 41
_MENTION = re.compile(r'@(?:"[^"\n]*"|(?:\\.|\S)+)')
_POLICY = "council-policy.toml"


def _launch(job: Job) -> Launch:
    folders = [place if place.is_dir() else place.parent for place in job.places]
    settings = {
        # Google's service can reject an empty list of tools.
        "tools": {"core": ["list_directory", *(("read_file", "grep_search", "glob") if folders else ())]},
        "skills": {"enabled": False},
        "hooksConfig": {"enabled": False},
        "experimental": {"enableAgents": False},
        "context": {"includeDirectoryTree": False, "includeDirectories": list(map(str, folders))},
        # It takes the like rows of a long table for a loop.
        "model": {"disableLoopDetection": True},
        "general": {"maxAttempts": 3},
    }
    arguments = [
        *("--prompt", "Reply now.", "--output-format", "json", "--policy", _POLICY),
        *("--extensions", "none", "--allowed-mcp-server-names", "none"),
    ]
    # With a browser, a login that has lapsed would wait for one.
    variables = {"NO_BROWSER": "true", "GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_SYSTEM_MD": INSTRUCTIONS}
    files = {
        ".gemini/settings.json": json.dumps(settings),
        ".geminiignore": "*\n",
        _POLICY: "".join(map(_denial, OFF_LIMITS)),
    }
    return Launch(arguments, _without_attachments(job.prompt, folders), variables, files)


def _without_attachments(prompt: str, folders: list[Path]) -> str:
    """`@path` in a source would send that file, but to escape every `@` would disfigure code and diffs.

    The ignore file stops relative paths, and any other way into an explored folder must spell its name.
    """

    def escaped(mention: re.Match[str]) -> str:
        path = mention[0].replace("\\", "").lower()
        leads_in = any(folder.name.lower() in path for folder in folders) and re.search(
            r"@\"?(/|\w:)|\.\.", path
        )
        return mention[0].replace("@", "\\@") if leads_in else mention[0]

    return _MENTION.sub(escaped, prompt)


def _denial(glob: str) -> str:
    """Its pattern is sought in the JSON of a call's arguments."""
    name = glob.replace(".", r"\.").replace("*", '[^"/]*')
    pattern = rf"""[/\\]{name}["/\\]"""
    return f"[[rule]]\ntoolName = '*'\nargsPattern = '{pattern}'\ndecision = 'deny'\npriority = 999\n"


def _read(ended: Exit) -> Response | Failure | None:
    for found in (*objects_in(ended.output), *objects_in(ended.complaints)):
        match found:
            case {"error": {"message": message}, "session_id": _}:
                return Failure(message, _status(found["error"].get("code"), ended))
            case {"response": text, "stats": {"models": models}}:
                used = [model["tokens"] for model in models.values()]
                sent, wrote, thought, cached = (
                    sum(tokens.get(kind, 0) for tokens in used)
                    for kind in ("prompt", "candidates", "thoughts", "cached")
                )
                return Response(text, sent, wrote + thought, cached)
    return Failure(ended.complaints, 401) if ended.status == _NO_LOGIN else None


def _status(code: object, ended: Exit) -> int | None:
    """An error's code is its HTTP status, or else the program's exit status."""
    if isinstance(code, int) and code >= 400:
        return code
    return 401 if code == _NO_LOGIN else 404 if "ModelNotFoundError" in ended.complaints else None


GEMINI = Program("gemini", "Gemini CLI", "@google/gemini-cli", "gemini", _launch, _read)
