import io
import json
import os
import socket
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from agent_model import AgentModel
from agent_programs import Agents
from endpoint import Endpoint
from hypothesis import HealthCheck, settings

from council_graph.asking import retry
from council_graph.cli import run
from council_graph.speakers import providers

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SETTING_PREFIXES = (
    *("COUNCIL_", "AGENT_COUNCIL_", "TAVILY_", "LANGSMITH_", "LANGCHAIN_", "XDG_"),
    *("OPENAI_", "DEEPSEEK_", "OPENROUTER_", "OLLAMA_", "ANTHROPIC_", "GOOGLE_", "GEMINI_"),
)
LOOPBACK = (None, "localhost", "127.0.0.1", "::1")
MODEL_CACHE = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")


@pytest.fixture(autouse=True)
def workspace(tmp_path_factory, monkeypatch):
    """Every test runs in an empty project, with an empty home, and none of the developer's settings."""
    for name in [name for name in os.environ if name.startswith(SETTING_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("HF_HOME", MODEL_CACHE)
    # The secret scanner's rules take seconds to compile.
    monkeypatch.setenv("KF_RULE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "rules"))
    folder = tmp_path_factory.mktemp("project")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(autouse=True)
def homes(monkeypatch):
    """Every provider's own address is a path on this server, so no mistake can reach a real one."""
    monkeypatch.setattr(retry, "_FIRST_WAIT", 0.0005)
    with Endpoint() as server:
        for name, provider in providers.PROVIDERS.items():
            url = server.url.replace("/v1", f"/{name}/v1")
            monkeypatch.setitem(providers.PROVIDERS, name, replace(provider, url=url))
        yield server


@pytest.fixture(autouse=True)
def loopback_only(request, monkeypatch):
    """For clients that a test builds itself. Only a real model's download may look up another host."""
    look_up = socket.getaddrinfo

    def guarded(host, *more, **named):
        if (host.decode() if isinstance(host, bytes) else host) not in LOOPBACK:
            pytest.fail(f"A test tried to reach {host}. Point it at the `endpoint` fixture.")
        return look_up(host, *more, **named)

    if not request.node.get_closest_marker("real_model"):
        monkeypatch.setattr(socket, "getaddrinfo", guarded)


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


@pytest.fixture
def agents(tmp_path_factory):
    """The real coding agents. Set `agents.model.script` to say what their model does."""
    with AgentModel() as model:
        yield Agents(tmp_path_factory.mktemp("agents"), model)
