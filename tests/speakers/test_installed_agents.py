"""Installed agents as seats, played by stand-ins that print recorded envelopes."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from agent_programs import PROGRAMS
from agent_wires import TOKENS_IN, TOKENS_OUT
from debating import QUESTION
from langchain_core.runnables import RunnableLambda
from recorded_agents import MESSAGES, REPLY, install, is_alive, starts, wait_until
from scripted import ScriptedModel

from council_graph import convene
from council_graph.paths import user_config_dir
from council_graph.speakers import local

VOTE = (QUESTION, "-m", "vote", "--members", "sentinel", "--one-round", "--json")


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """All of PATH, so that the developer's own agents are out of reach."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CODEX_HOME", raising=False)
    return tmp_path


@pytest.fixture
def seat(council, endpoint):
    return lambda name, *more: council(*VOTE, *endpoint.flags, "--member-model", f"sentinel={name}", *more)


def users_file(text):
    user_config_dir().mkdir(parents=True)
    (user_config_dir() / "council.toml").write_text(text)


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_agent_takes_a_seat_in_a_folder_of_its_own_and_is_counted(programs, monkeypatch, workspace, name):
    install(programs, name)
    monkeypatch.setenv("COUNCIL_API_KEY", "the-councils-key")
    moderator, label = ScriptedModel(), f"agent:{name}:big[1m]"
    result = convene(
        QUESTION, mode="vote", members="sentinel", one_round=True, model=label, moderator_model=moderator
    )

    assert (result.turns[0].argument, result.members[0].model) == (REPLY["argument"], label)
    assert result.usage.input_tokens == TOKENS_IN + sum(len(call.prompt) // 4 for call in moderator.calls)
    assert result.usage.output_tokens > TOKENS_OUT
    (start,) = starts(programs, name)
    assert QUESTION in start.prompt and "SQLite" not in start.arguments
    assert "--model big[1m]" in start.arguments and "the-councils-key" not in start.variables
    variables = dict(line.partition("=")[::2] for line in start.variables.splitlines())
    assert variables["COUNCIL_SEATED"] and not Path(variables["PWD"]).exists()


@pytest.mark.parametrize("case", MESSAGES)
@pytest.mark.parametrize("name", PROGRAMS)
def test_each_refusal_has_its_own_message_and_is_not_tried_again(programs, seat, name, case):
    install(programs, name, case)
    ran = seat(f"agent:{name}")
    assert ran.status == 1 and MESSAGES[case] in ran.json["error"]
    assert len(starts(programs, name)) == 1


@pytest.mark.parametrize(
    "then",
    ["echo 'unknown option --safe-mode' >&2; exit 2", """echo '{"type": "result", "safe-mode": 1}'; exit"""],
)
def test_a_version_that_does_not_fit_is_quoted(programs, seat, then):
    install(programs, "claude", then=then)
    error = seat("agent:claude").json["error"]
    assert "safe-mode" in error and "up to date" in error


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("agent:gemini", ["Gemini CLI is not installed", "npm install", "agent:codex"]),
        ("agent:cluade", ["cluade", "claude"]),
        ("agent:claude,agent:codex", ["--models"]),
        ("agent:codex:--oss", ["not a model's name"]),
        ("agent:codex:a&calc", ["not a model's name"]),
    ],
)
def test_a_name_that_cannot_be_seated_is_refused_before_any_call(programs, seat, endpoint, name, words):
    install(programs, "codex")
    ran = seat(name)
    assert ran.status == 2 and all(word in ran.err for word in words) and not endpoint.requests


def test_a_program_in_the_project_is_not_an_installed_agent(seat, workspace, monkeypatch):
    install(workspace, "claude")
    monkeypatch.setenv("PATH", ".")
    assert "not installed" in seat("agent:claude").err


def test_a_seated_agent_cannot_start_a_council(council, endpoint, monkeypatch):
    monkeypatch.setenv("COUNCIL_SEATED", "1")
    ran = council(*VOTE, *endpoint.flags)
    assert ran.status == 2 and "cannot start one" in ran.err and not endpoint.requests


def test_what_is_installed_is_offered_but_never_used_unasked(programs, council, monkeypatch):
    monkeypatch.setattr(local, "is_installed", lambda: False)
    assert "○ agents" in council("doctor").out and "agent:" not in council(QUESTION).err
    install(programs, "claude")
    assert "--model agent:claude" in council(QUESTION).err
    install(programs, "gemini")
    offer = "--models agent:claude,agent:gemini"
    assert offer in council(QUESTION).err and offer in council("doctor").out
    assert council("doctor", "--json").json["council_model"] is None and not [*programs.glob("*.start.*")]


@pytest.mark.parametrize(
    "setting",
    [
        'model = " agent:claude"',
        'models = ["ollama:m", "agent:claude"]',
        'models = "ollama:m, agent:claude"',
        'moderator_model = "agent:claude"',
        'member_models = { sentinel = "agent:claude" }',
    ],
)
def test_a_projects_file_cannot_choose_an_agent(programs, council, setting):
    install(programs, "claude")
    Path("council.toml").write_text(setting)
    ran = council(*VOTE)
    assert ran.status == 2 and "cannot choose an agent" in ran.err and not starts(programs, "claude")


@pytest.mark.parametrize("place", ["file", "COUNCIL_MODEL", "COUNCIL_MODELS"])
def test_the_users_own_settings_can_and_then_a_run_goes_on_with_no_flag(
    programs, council, monkeypatch, place
):
    install(programs, "claude", "no-quota")
    users_file('models = ["agent:claude"]') if place == "file" else monkeypatch.setenv(place, "agent:claude")
    run = council(*VOTE).json["run_id"]
    assert "out of quota" in council("resume", run).err and len(starts(programs, "claude")) == 2
    assert json.loads(Path(f".council/runs/{run}/run.json").read_text())["timeout"] == 1800


def test_a_stored_run_cannot_choose_an_agent_but_says_what_to_add(programs, council, endpoint):
    install(programs, "claude", "no-login")
    address = ("--moderator-model", "openai:scripted", "--base-url", endpoint.url)
    failed = council(*VOTE, "--models", "agent:claude,openai:scripted", *address)
    assert "council resume" in failed.err and "--models agent:claude,openai:scripted" in failed.err
    install(programs, "claude")

    refused = council("resume", "last", *address)
    assert refused.status == 2 and len(starts(programs, "claude")) == 1
    added = shlex.split(refused.err.partition("add: ")[2])
    assert added == ["--models", "agent:claude,openai:scripted"]
    assert council("resume", "last", *address, *added, "--json").json["status"] == "complete"

    manifest = Path(f".council/runs/{failed.json['run_id']}/run.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"models": {"": "agent:claude"}}))
    assert "cannot choose an agent" in council("followup", "last", "Why?").err


def test_a_runnable_with_an_agents_name_is_not_that_agent(programs, council, monkeypatch):
    install(programs, "claude")
    runnable = RunnableLambda(ScriptedModel().invoke, name="claude")
    result = convene(QUESTION, mode="vote", one_round=True, model=runnable, store=True)
    assert result.moderator_model == "agent:claude"
    monkeypatch.setenv("COUNCIL_MODEL", "agent:claude")
    ran = council("followup", "last", "Why?")
    assert ran.status == 2 and "installed" not in ran.err and not starts(programs, "claude")


def test_a_dry_run_names_every_model_and_says_that_plans_pay(programs, council):
    out = council(QUESTION, "--models", "agent:claude,agent:codex", "--dry-run").out
    assert "Models: agent:claude, agent:codex" in out and "your own plans" in out and "$" not in out
    assert (
        "for the other models" in council(QUESTION, "--models", "agent:claude,openai:gpt-4o", "--dry-run").out
    )


def test_codex_keeps_the_users_provider_with_no_secret_in_its_arguments(programs, seat):
    install(programs, "codex")
    (Path.home() / ".codex").mkdir()
    (Path.home() / ".codex/config.toml").write_text(
        'model_provider = "work"\nnotify = ["ring"]\nmcp_servers.files.command = "serve"\n'
        '[model_providers.work]\nbase_url = "http://127.0.0.1/v1"\n'
        'experimental_bearer_token = "secret-1"\nhttp_headers.X-Team = "secret-2"\n'
    )
    seat("agent:codex")
    (start,) = starts(programs, "codex")
    assert 'model_providers.work.base_url="http://127.0.0.1/v1"' in start.arguments
    assert not any(word in start.arguments for word in ("secret-", "ring", "serve"))
    assert "secret-1" in start.variables and "secret-2" in start.variables


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_explored_folder_is_named_but_not_where_a_windows_shim_would_act_on_it(programs, seat, name):
    install(programs, name)
    Path("R&D").mkdir()
    assert seat(f"agent:{name}", "--explore", "R&D").status == 0
    (start,) = starts(programs, name)
    assert "R&D" in start.prompt and not set("&|<>^%\n") & set(start.arguments.strip())


def test_gemini_is_not_made_to_attach_an_explored_file(programs, seat, workspace):
    install(programs, "gemini")
    Path("app").mkdir()
    Path("note.md").write_text(f"@@ -1 +1 @@ @cache a@app.example @{workspace}/app/x")
    seat("agent:gemini", "--explore", "app", "-f", "note.md")
    (start,) = starts(programs, "gemini")
    assert f"@@ -1 +1 @@ @cache a@app.example \\@{workspace}/app/x" in start.prompt
    assert str(workspace / "app") in (start.folder / ".gemini/settings.json").read_text()


@pytest.mark.parametrize("sign", [signal.SIGTERM, signal.SIGKILL])
def test_killing_the_council_ends_the_agent_and_all_that_it_started(programs, tmp_path_factory, sign):
    own_session = (
        f"{sys.executable} -c 'import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(99)'"
    )
    pids, scratch = programs / "pids", tmp_path_factory.mktemp("scratch")
    install(
        programs,
        "claude",
        then=f"trap '' TERM; (echo $$; sleep 99 & echo $!) >{pids}; {own_session} >>{pids}",
    )
    command = [sys.executable, "-m", "council_graph", *VOTE, "--model", "agent:claude"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}) as council:
        try:
            wait_until(lambda: pids.exists() and pids.read_text().count("\n") == 3, seconds=90)
            started = [psutil.Process(int(pid)) for pid in pids.read_text().split()]
            council.send_signal(sign)
            wait_until(lambda: not [*filter(is_alive, started), *scratch.glob("council-*")])
        finally:
            council.kill()
