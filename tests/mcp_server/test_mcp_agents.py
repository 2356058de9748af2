"""The real coding agents, set up as docs/mcp.md says, finish a debate through the server."""

import json
import re
import shlex
from pathlib import Path

import pytest
from agent_wires import Use
from debating import write
from mcp_client import SMALL, delegated, obeying, reply_to, run_of, status_of
from skill_host import Claude, Codex, Gemini, OpenCode

pytestmark = pytest.mark.real_agents

MANUAL = (Path(__file__).parents[2] / "docs/mcp.md").read_text(encoding="utf-8")
COMMANDS = {
    "claude": "claude -p --allowedTools mcp__council",
    "codex": "codex exec --skip-git-repo-check -c tool_output_token_limit=12000",
    "gemini": "gemini --skip-trust --allowed-mcp-server-names council -p Go.",
    "opencode": "opencode run --title debate",
}
HOSTS = {"claude": Claude(), "codex": Codex(), "gemini": Gemini(), "opencode": OpenCode()}
ADVICE = "Stay on SQLite until writes double."


def debate_in(agents, program, script):
    agents.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    agents.run(*shlex.split(re.search(rf"^{program} mcp add .*", MANUAL, re.M)[0]))
    if program == "codex":
        with (agents.home / ".codex/config.toml").open("a") as config:
            config.write("\n".join(re.findall(r"`(\w+ = \S+)`", MANUAL)))
    agents.model.script = script
    return agents.run(*COMMANDS[program].split(), stdin="Convene the council.").stdout


def use(chat, tool, **arguments):
    if chat.wire == "anthropic":
        return Use(f"mcp__council__{tool}", arguments)
    (offered,) = [name for name in chat.tools if re.search(rf"council\W*_*{tool}$", name)]
    namespace, _, name = offered.rpartition(".")
    return Use(name, arguments, namespace or None)


def find_tools(chat):
    """Claude Code offers a server's tools only to a model that searches for them."""
    if chat.wire == "anthropic":
        yield Use("ToolSearch", {"query": "council"})


def with_advice(call):
    return {"advice": ADVICE}


@pytest.mark.parametrize("program", COMMANDS)
def test_a_program_plays_every_member_and_gets_a_full_page_uncut(agents, program, council):
    line = "Writes peak at 40 a second. 每秒写入四十次，数据库有三个吉字节。\n"
    write("load.txt", line * 1000)

    def script(chat):
        yield from find_tools(chat)
        text = yield use(chat, "convene", **SMALL, files=["load.txt"])
        page = yield use(chat, "result", run=run_of(text), part="source-S1-1.txt")
        assert page.count(line.strip()) > 400 and "[Page 1 of 2." in page and "truncated" not in page
        moves, heard = obeying(text, with_advice), None
        try:
            while True:
                tool, arguments = moves.send(heard)
                heard = yield use(chat, tool, **arguments)
        except StopIteration as end:
            return end.value

    shown = debate_in(agents, program, script)
    assert ADVICE in shown and "not truly blind" in shown
    assert council("show", run_of(shown), "--json").json["status"] == "complete"


@pytest.mark.parametrize("program", COMMANDS)
def test_a_programs_sub_agents_keep_the_openings_blind(agents, program, council):
    def member(chat, run, request):
        yield from find_tools(chat)
        prompt = yield use(chat, "result", run=run, part=request)
        assert f'"request": "{request}"' in prompt
        assert "taken" in (yield use(chat, "answer", run=run, answers=[reply_to(run, request, with_advice)]))
        return "done"

    def convener(chat):
        yield from find_tools(chat)
        text = yield use(chat, "convene", **SMALL, sub_agents=True)
        started = []
        while status_of(text) == "waiting":
            errand = re.search(r"^Call the council server's .*", text, re.M)[0]
            if new := [one for one in delegated(text) if one not in started]:
                started += new
                yield from HOSTS[program].delegate([(errand.replace("ID", one), None) for one in new])
            text = yield use(chat, "result", run=run_of(text))
        return text

    def script(chat):
        errand = re.search(r'result\(run="(\w{8})", part="([\w-]+)"\)', chat.prompt)
        return member(chat, *errand.groups()) if errand else convener(chat)

    shown = debate_in(agents, program, script)
    assert ADVICE in shown and "separate contexts" in council("show", run_of(shown)).out
    assert "Your part" not in json.dumps(agents.model.chats[-1].body)
