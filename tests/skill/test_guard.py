"""`--guarded` is approved in advance, so nothing behind it may run a program, reach a server or leave the project."""

import json
import shlex
from pathlib import Path

import pytest
from scripted import fill
from skill_support import snapshot

from council_graph.cli import guard, parser

START = ("--guarded", "Should we drop the free plan?", "-m", "vote", "--lightweight", "--json")
HOST = ("--model", "host")
PROGRAM = "cmd:touch ran"


def finish(council, step):
    while step["status"] == "waiting":
        for request in step["requests"]:
            schema = json.loads(Path(request["schema_file"]).read_text())
            Path(request["answer_file"]).write_text(json.dumps(fill(schema, request["id"])))
        assert step["next"].startswith("council --guarded resume ")
        step = council(*shlex.split(step["next"])[1:]).json
    return step


def change_stored_run(step, **changes):
    manifest = Path(f".council/runs/{step['run_id']}/run.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))


def refused(ran):
    return ran.status == 2 and "without --guarded" in ran.err


def test_a_whole_debate_writes_only_the_store(council, workspace):
    Path("plan.md").write_text("The free plan has 4,000 users.")
    last = finish(council, council(*START, *HOST, "-f", "plan.md", "--explore", ".").json)
    assert last["status"] == "complete"
    assert council("--guarded", "show", "last").status == 0
    assert {path.name for path in workspace.iterdir()} == {"plan.md", ".council"}
    assert snapshot(Path.home()) == {}


@pytest.mark.parametrize(
    "words",
    [
        *(f"--model '{PROGRAM}'", f"'--model={PROGRAM}'", f"--mod '{PROGRAM}'", "--model agent:claude"),
        *("--model local", f"--moderator-model '{PROGRAM}'", f"--member-model 'architect={PROGRAM}'"),
        *("--models agent:claude", "--base-url http://127.0.0.1:1/v1", "--journal notes"),
        *("-o out", "-oout", "-qo out", "-q=oout", "'-o out'", "--output=out", "--out out"),
        *("-f ../outside", "-f ~", "--file=link/outside", "-f . -f link/outside", "-f link/../outside"),
        *("--explore ..", "--explore link", "--persona-file link/outside"),
    ],
)
def test_a_flag_that_reaches_further_is_refused(council, workspace, words):
    Path("link").symlink_to(Path.home())
    assert refused(council(*START, *HOST, *shlex.split(words)))
    assert [path.name for path in workspace.iterdir()] == ["link"]


@pytest.mark.parametrize(
    "words", ["skill install", "skill uninstall", "eval cases.jsonl", "--guarded members"]
)
def test_other_commands_are_refused(council, words):
    assert refused(council("--guarded", *words.split()))


def test_a_command_that_is_added_later_is_refused(council, monkeypatch):
    monkeypatch.setitem(parser._COMMANDS, "publish", ("", "info:publish", lambda parser: None))
    assert refused(council("--guarded", "publish"))


def test_every_listed_flag_exists(council):
    commands = ([], *([name] for name in parser._COMMANDS))
    helps = " ".join(council(*command, "--help").out for command in commands)
    assert {*guard._FLAGS} - {*helps.replace(",", " ").split()} <= {"-"}


def test_no_setting_seats_anyone_but_the_host(council, monkeypatch, homes):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    assert refused(council(*START))
    monkeypatch.setenv("COUNCIL_MODEL", PROGRAM)
    assert refused(council(*START))
    monkeypatch.setenv("COUNCIL_MODEL", "agent:claude")
    assert refused(council(*START))
    monkeypatch.delenv("COUNCIL_MODEL")
    monkeypatch.setenv("COUNCIL_MODELS", "host,agent:claude")
    assert refused(council(*START, "--no-lightweight"))
    Path("council.toml").write_text('moderator_model = "openai:scripted"')
    assert refused(council(*START, *HOST))
    assert not homes.requests and not Path("ran").exists()


@pytest.mark.parametrize("model", ["openai:scripted", "local", "agent:claude", PROGRAM, None])
def test_a_stored_run_seats_nobody_but_the_host(council, monkeypatch, homes, model):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    change_stored_run(council(*START, *HOST).json, models={"": model})
    ran = council("--guarded", "resume", "last")
    assert ran.status == 2, ran.err
    assert not homes.requests and not Path("ran").exists()


@pytest.mark.parametrize("named_by", ["project", "run"])
def test_a_journal_outside_the_store_waits_for_an_unguarded_call(council, named_by):
    if named_by == "project":
        Path("council.toml").write_text('journal = "notes"')
    step = council(*START, *HOST).json
    if named_by == "run":
        change_stored_run(step, journal="notes")
    assert f"council resume {step['run_id']}" in finish(council, step)["verdict_markdown"]
    assert not Path("notes").exists()
    council("resume", step["run_id"])
    assert len(snapshot(Path("notes"))) == 1


def test_a_store_that_is_a_link_is_refused(council):
    Path(".claude").mkdir()
    Path(".council").symlink_to(".claude")
    assert refused(council(*START, *HOST))
    assert snapshot(Path(".claude")) == {}
