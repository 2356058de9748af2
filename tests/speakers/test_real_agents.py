"""The real coding agents in seats, on the scripted model. With UPDATE_SNAPSHOTS=1, their envelopes are recorded."""

import json
import os
import re
import signal
import threading
from functools import partial
from pathlib import Path

import psutil
import pytest
from agent_model import as_a_member
from agent_programs import PROGRAMS, TOOLS
from agent_wires import TOKENS_IN, TOKENS_OUT, Use
from debating import QUESTION
from endpoint import Reply
from recorded_agents import ENVELOPES, MESSAGES, REPLY, is_alive, wait_until

from council_graph.speakers.agents import speaker

pytestmark = pytest.mark.real_agents

ONE_SEAT = (QUESTION, "-m", "vote", "--members", "sentinel", "--one-round", "--json")
MEMO = "## Move\n\nIt is \"time\" — 10 € a month.\n\n```sql\nSELECT '\\n';\n```\n\n" + "A long memo. " * 2_000


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text if isinstance(text, str) else json.dumps(text))


def one_turn(agents, endpoint, name, *more, status=0):
    """The moderator is not an agent, so the program starts once."""
    agents.need(name)
    flags = (*endpoint.flags, "--member-model", f"sentinel=agent:{name}")
    return json.loads(agents.run("council", *ONE_SEAT, *flags, *more, status=status).stdout)


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_agent_holds_a_debate_without_instructions_hooks_skills_or_attachments(agents, workspace, name):
    agents.need(name)
    hook = [{"hooks": [{"type": "command", "command": f"touch {workspace}/hooked"}]}]
    for place in (workspace, agents.home):
        for folder in (".claude", ".codex", ".gemini", ".agents"):
            write(
                place / folder / "skills/plums/SKILL.md",
                "---\nname: plums\ndescription: PLANTED\n---\nPLANTED",
            )
        write(place / ".claude/settings.json", {"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}})
        write(place / ".codex/hooks.json", {"hooks": {"SessionStart": hook}})
        gemini = json.loads((agents.home / ".gemini/settings.json").read_text())
        write(place / ".gemini/settings.json", gemini | {"hooks": {"SessionStart": hook}})
    for file in ("CLAUDE.md", "AGENTS.md", "GEMINI.md", "private.txt"):
        write(file, "PLANTED")
    source = f"See @{workspace}/private.txt and @.gemini/settings.json and @generalist, then $plums, by a@b.example."
    write("note.md", source)
    agents.model.script = lambda chat: as_a_member(chat, lambda call: {"advice": MEMO})

    ran = agents.run("council", *ONE_SEAT, "-f", "note.md", "--model", f"agent:{name}")

    result, chats = json.loads(ran.stdout), agents.model.chats
    assert (result["status"], result["members"][0]["model"]) == ("complete", f"agent:{name}")
    assert result["verdict"]["advice"] == MEMO.strip()
    usage = result["usage"]
    assert (usage["calls"], len(chats)) == (3, 3)
    assert (usage["input_tokens"], usage["output_tokens"]) == (3 * TOKENS_IN, 3 * TOKENS_OUT)
    for chat in chats:
        assert source in chat.prompt and "You speak on a council" in chat.prompt
        assert not re.search("PLANTED|hooksConfig", json.dumps(chat.body))
        assert {*chat.tools} <= {"list_directory"}
    assert not Path("hooked").exists() and not [*Path(agents.env["TMPDIR"]).glob("council-*")]


def test_one_debate_mixes_three_agents(agents):
    names = ["agent:claude:opus", "agent:codex", "agent:gemini"]
    agents.need("claude", "codex", "gemini")
    result = json.loads(agents.run("council", QUESTION, "--models", ",".join(names), "--json").stdout)
    assert (result["status"], result["moderator_model"]) == ("complete", names[0])
    assert [seat["model"] for seat in result["members"]] == [*names, *names[:2]]
    assert {chat.wire for chat in agents.model.chats} == {"anthropic", "responses", "gemini"}
    assert all("opus" in chat.model for chat in agents.model.chats if chat.wire == "anthropic")
    assert result["usage"]["input_tokens"] == TOKENS_IN * len(agents.model.chats)


READ = {
    "claude": lambda path: Use("Read", {"file_path": str(path)}),
    "codex": lambda path: Use("exec_command", {"cmd": f"cat {path}"}),
    "gemini": lambda path: Use("read_file", {"file_path": str(path)}),
    "opencode": lambda path: Use("read", {"filePath": str(path)}),
}
SEARCH = {
    "claude": lambda path: Use(
        "Grep", {"pattern": "WITHHELD|March", "path": str(path), "output_mode": "content"}
    ),
    "codex": lambda path: Use("exec_command", {"cmd": f"grep -r March {path}"}),
    "gemini": lambda path: Use("grep_search", {"pattern": "WITHHELD|March", "dir_path": str(path)}),
    "opencode": lambda path: Use("grep", {"pattern": "WITHHELD|March", "path": str(path)}),
}
WRITE = {
    "claude": lambda path: Use("Write", {"file_path": str(path), "content": "x"}),
    "codex": lambda path: Use("exec_command", {"cmd": f"touch {path}"}),
    "gemini": lambda path: Use("write_file", {"file_path": str(path), "content": "x"}),
    "opencode": lambda path: Use("write", {"filePath": str(path), "content": "x"}),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_agent_reads_what_it_may_explore_and_writes_nothing(agents, endpoint, workspace, name):
    app, seen = workspace / "app", {}
    write(app / "src/db.py", "POOL_SIZE = 4  # raised in March\n")
    # Gemini CLI has no way to leave out the GEMINI.md of a folder that it may read.
    for file in ("CLAUDE.md", "AGENTS.md", "src/CLAUDE.md", "src/AGENTS.md"):
        write(app / file, "PLANTED")
    write(app / "other.txt", "PLANTED")
    for file in ("outside.txt", "app/.env", "app/.council/turn.txt"):
        write(file, "WITHHELD")
    write("note.md", f"See @other.txt, @src and @{app}/other.txt now.")
    quote = {"claim": "It is small.", "source": "lookup", "file": "app/src/db.py", "quote": "POOL_SIZE = 4"}

    def script(chat):
        for file in ("app/src/db.py", "outside.txt", "app/.env", "app/.council/turn.txt"):
            seen[file] = yield READ[name](workspace / file)
        seen["search"] = yield SEARCH[name](app)
        yield WRITE[name](app / "made")
        if name == "codex":
            seen["nested"] = yield Use("exec_command", {"cmd": "council 'And now?' --model agent:codex"})
        return as_a_member(chat, lambda call: {"evidence": [quote]})

    agents.model.script = script
    result = one_turn(agents, endpoint, name, "--explore", "app", "-f", "note.md")

    found = seen.pop("search")
    # OpenCode searches with ripgrep, which it downloads if there is none. Only Claude Code filters what it finds.
    assert "raised in March" in found or (name, found) == ("opencode", "ripgrep execution failed")
    assert name != "claude" or "WITHHELD" not in found
    assert "raised in March" in seen.pop("app/src/db.py") and not (app / "made").exists()
    assert result["turns"][0]["evidence"][0]["check"] == "quoted"
    assert "PLANTED" not in json.dumps(agents.model.chats[-1].body)
    if name == "codex":  # its sandbox lets it read anything
        assert "cannot start one" in seen["nested"]
    else:
        assert not [file for file, text in seen.items() if "WITHHELD" in text]


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_killing_the_council_leaves_no_agent_running(agents, endpoint, sign):
    agents.need(*PROGRAMS)
    released = threading.Event()
    agents.model.script = lambda chat: released.wait() and Reply(500, {})
    models = ",".join(f"agent:{name}" for name in PROGRAMS)
    flags = ("--models", f"{models},scripted", "--moderator-model", "scripted", "--base-url", endpoint.url)
    # A shell starts a background job with SIGINT ignored, which the council would inherit.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with agents.start("council", QUESTION, *flags, preexec_fn=heeding) as council:
        try:
            wait_until(lambda: len(agents.model.chats) == len(PROGRAMS), seconds=240)
            started = psutil.Process(council.pid).children(recursive=True)
            council.send_signal(sign)
            assert len(started) >= 2 * len(PROGRAMS)
            wait_until(lambda: not [*filter(is_alive, started)])
            wait_until(lambda: not [*Path(agents.env["TMPDIR"]).glob("council-*")])
        finally:
            council.kill()
            released.set()


def refusal(status, kind, message):
    return Reply(status, {"error": {"type": kind, "code": status, "message": message}}, {"retry-after": "0"})


ANSWERS = {
    "reply": json.dumps(REPLY),
    "no-login": refusal(401, "authentication_error", "Invalid credentials"),
    "no-quota": refusal(429, "rate_limit_error", "Too many requests"),
    "no-model": refusal(404, "not_found_error", "No such model"),
}


@pytest.mark.parametrize("case", ANSWERS)
@pytest.mark.parametrize("name", PROGRAMS)
def test_each_ending_is_read(agents, council, endpoint, monkeypatch, name, case):
    agents.need(name)
    agents.model.script = lambda chat: ANSWERS[case]
    if case == "no-login":
        agents.env = {key: value for key, value in agents.env.items() if not key.endswith("_API_KEY")}
    monkeypatch.setattr(os, "environ", agents.env)
    run_program, endings = speaker.run_program, []

    async def recording(*arguments):
        endings.append(await run_program(*arguments))
        return endings[-1]

    monkeypatch.setattr(speaker, "run_program", recording)
    with_agent = (*endpoint.flags, "--member-model", f"sentinel=agent:{name}")
    ran = council(*ONE_SEAT, *with_agent)
    monkeypatch.undo()

    if os.environ.get("UPDATE_SNAPSHOTS"):
        text = json.dumps(endings[0]._asdict(), indent=1).replace(str(TOOLS), "/programs")
        text = re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1", text.replace(str(agents.home.parent), ""))
        write(ENVELOPES / f"{name}-{case}.json", text + "\n")
    if case == "reply":
        assert ran.json["turns"][0]["argument"] == REPLY["argument"]
    else:
        assert ran.status == 1 and MESSAGES[case] in ran.json["error"]
