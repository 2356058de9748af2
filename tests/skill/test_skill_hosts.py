"""The real coding agents, from the installed skill to the verdict. Their model is scripted."""

import json
import os
import pty
import select
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from agent_wires import Use
from skill_host import QUESTIONS, USERS_ANSWER, Claude, Codex, Gemini, Host, OpenCode, printed_object
from skill_support import ROOT

from council_graph.config.catalog import load_catalog
from council_graph.skill import bootstrap

QUESTION = """Should we drop the "free" plan? It's $(touch pwned) `touch pwned` a month."""
real_agents = pytest.mark.real_agents


@pytest.fixture(autouse=True)
def project(workspace):
    subprocess.run(["git", "init", "--quiet"], check=True)
    Path("docs").mkdir()
    Path("docs/plan.md").write_text("The free plan has 4,000 users, of whom 2% upgrade.\n")
    Path("yaml.py").write_text("raise SystemExit('The project shadowed an import.')\n")


def hired(request):
    return request["member"] and f"council-{request['member']}"


def check_debate(host, shown):
    last = printed_object(host.printed[-1])
    result = json.loads(Path(last["result_file"]).read_text())
    assert last["verdict_markdown"].strip() in shown
    assert (result["status"], result["question"]) == ("complete", QUESTION)
    assert [turn["status"] for turn in result["turns"]] == ["ok"] * 15
    assert "docs/plan.md" in [source["name"] for source in result["sources"]]
    assert [USERS_ANSWER in note["text"] for note in result["notes"]] == [True] * host.asks
    assert max(map(len, host.printed)) < 8_000
    assert subprocess.check_output(["git", "status", "--short"], text=True) == "?? docs/\n?? yaml.py\n"
    for prompt_file, request in host.requests.items():
        assert QUESTION not in host.contexts[prompt_file], "A sub-agent inherited the host's conversation."
        if host.kind_of is hired and request["member"]:
            assert load_catalog().members[request["member"]].prompt.strip() in host.contexts[prompt_file]


def test_codex_holds_a_debate_in_its_sandbox(agents):
    host = Host(agents.model, Codex(), QUESTION, hired)
    agents.run("council", "skill", "install", "--hire")
    check_debate(host, agents.run("codex", "exec", "-s", "workspace-write", f"$council {QUESTION}").stdout)


@real_agents
@pytest.mark.parametrize("hire", [False, True])
@pytest.mark.parametrize(
    ("tools", "command"),
    [(Gemini, "gemini --skip-trust --yolo -p Go."), (OpenCode, "opencode run --title c")],
)
def test_gemini_and_opencode_hold_a_debate(agents, tools, command, hire):
    host = Host(agents.model, tools(), QUESTION, *[hired] * hire, asks=hire)
    agents.run("council", "skill", "install", *["--hire"] * hire)
    check_debate(host, agents.run(*command.split(), stdin=QUESTION).stdout)


def ask_claude(agents, message, behavior="allow"):
    """What it says last, and each tool call for which it asked the user's approval."""
    streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    asking = ["--permission-prompt-tool", "stdio", "--permission-mode", "default"]
    approvals = []
    with agents.start("claude", "-p", *streams, *asking, stderr=None) as claude:

        def send(**event):
            print(json.dumps(event), file=claude.stdin, flush=True)

        send(type="user", message={"role": "user", "content": message})
        while (event := json.loads(claude.stdout.readline()))["type"] != "result":
            if event["type"] == "control_request":
                approvals.append((event["request"]["tool_name"], event["request"]["input"]))
                answer = {"behavior": behavior, "updatedInput": approvals[-1][1], "message": "No."}
                reply = {"subtype": "success", "request_id": event["request_id"], "response": answer}
                send(type="control_response", response=reply)
    return event["result"], approvals


def install_plugin(agents, tmp_path, monkeypatch):
    """The test's own Python stands in for the environment that the first call would download."""
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in listed.splitlines():
        if not name.startswith("tests/"):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / name)
    agents.run("claude", "plugin", "marketplace", "add", str(tmp_path))
    agents.run("claude", "plugin", "install", "council@council-graph")
    monkeypatch.setenv("HOME", str(agents.home))
    for clone in (tmp_path, *agents.home.glob(".claude/plugins/cache/*/council/*")):
        folder = bootstrap.environment(clone)
        folder.mkdir(parents=True)
        (folder / "venv").symlink_to(sys.prefix)
        (folder / "ready").write_text(bootstrap._requirements_digest(clone))


@real_agents
@pytest.mark.parametrize("way", ["installed", "hired", "plugin"])
@pytest.mark.parametrize(("opening", "asked_for"), [("/council", []), ("Ask the council:", ["Skill"])])
def test_claude_code_asks_at_most_once(agents, tmp_path, monkeypatch, way, opening, asked_for):
    kinds = {"installed": lambda request: None, "hired": hired, "plugin": lambda request: "council:member"}
    host = Host(agents.model, Claude(), QUESTION, kinds[way])
    if way == "plugin":
        install_plugin(agents, tmp_path, monkeypatch)
    else:
        agents.run("council", "skill", "install", *["--hire"] * (way == "hired"))
    shown, approvals = ask_claude(agents, f"{opening} {QUESTION}")
    check_debate(host, shown)
    assert [tool for tool, _ in approvals] == asked_for, approvals


@real_agents
def test_claude_code_in_a_terminal_stops_only_for_the_councils_question(agents):
    host = Host(agents.model, Claude(), QUESTION, asks=True)
    agents.run("council", "skill", "install")
    welcomed = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy"]}}
    welcomed["projects"] = {str(Path.cwd()): {"hasTrustDialogAccepted": True}}
    (agents.home / ".claude.json").write_text(json.dumps(welcomed))
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    screen, answered = b"", False
    with agents.start("claude", "--permission-mode", "default", f"/council {QUESTION}", **streams) as claude:
        try:
            # An approval would go unanswered, and the screen would fall still.
            for _ in range(60):
                while not host.verdict and select.select([keyboard], [], [], 1)[0]:
                    screen += os.read(keyboard, 65_536)
                if not answered and QUESTIONS[0]["text"].split()[-1].encode() in screen:
                    answered = os.write(keyboard, b"\r")
        finally:
            claude.kill()
    assert host.verdict, screen[-3000:]
    check_debate(host, host.verdict)


@real_agents
def test_claude_code_still_asks_for_all_that_is_beyond_the_guard(agents, tmp_path):
    agents.run("council", "skill", "install")
    launcher = agents.home / ".claude/skills/council/scripts/council"
    (tmp_path / "private.txt").write_text("Private.")
    Path(".council/input").mkdir(parents=True)
    Path(".council/input/link").symlink_to(tmp_path)
    commands = [
        f"{launcher} members",
        f"{launcher} --guardedly members",
        f"{launcher} --guarded members > members.txt",
        f"{launcher} --guarded members; touch members.txt",
        f"{launcher} --guarded list $(touch members.txt)",
        f"{launcher} --guarded - --model host < {tmp_path}/private.txt",
        f"COUNCIL_HOME={tmp_path} {launcher} --guarded members",
        f"cd {tmp_path} && {launcher} --guarded members",
    ]
    files = ["council.toml", ".council/runs/0/run.json", ".council/input/link/x", "docs/.council/input/x"]
    uses = [Use("Bash", {"command": command}) for command in commands]
    uses += [Use("Write", {"file_path": str(Path(file).absolute()), "content": "x"}) for file in files]

    def script(chat):
        assert "skeptic" in (yield Use("Bash", {"command": f"{launcher} --guarded members"}))
        for use in uses:
            assert (yield use) == "No.", use
        return "Done."

    agents.model.script = script
    assert len(ask_claude(agents, "/council", behavior="deny")[1]) == len(uses)
