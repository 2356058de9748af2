import io
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from endpoint import Endpoint
from hypothesis import HealthCheck, settings

from council_graph.cli import run

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SETTING_PREFIXES = (
    *("COUNCIL_", "AGENT_COUNCIL_", "TAVILY_", "LANGSMITH_", "LANGCHAIN_", "XDG_"),
    *("OPENAI_", "DEEPSEEK_", "OPENROUTER_", "OLLAMA_", "ANTHROPIC_", "GOOGLE_", "GEMINI_"),
)
MODEL_CACHE = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")


@pytest.fixture(autouse=True)
def workspace(tmp_path_factory, monkeypatch):
    """Every test runs in an empty project, with an empty home, and none of the developer's settings."""
    for name in [name for name in os.environ if name.startswith(SETTING_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("HF_HOME", MODEL_CACHE)
    folder = tmp_path_factory.mktemp("project")
    monkeypatch.chdir(folder)
    return folder


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture
def council(capsys, monkeypatch):
    """Run the command in this process, which is much quicker than starting one."""

    def command(*argv, stdin=b"", examine=False):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        status = run([str(word) for word in argv], examine=examine)
        return Ran(status, *capsys.readouterr())

    return command


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        yield server
