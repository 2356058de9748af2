"""Each flag that shapes a debate changes it, and `agent-council` works as its users type it."""

import json
import shlex
import subprocess
import sys

import pytest
from debating import debate, hosted, pages_for, write
from endpoint import Reply

QUESTION = "Postgres or SQLite?"
SMALL = ["-m", "examine", "--members", "coach,devil"]


def ids(result):
    return [member["id"] for member in result["members"]]


def steps(result):
    return list(dict.fromkeys(turn["step"] for turn in result["turns"]))


def last_round(result):
    return result["turns"][-1]["round"]


@pytest.mark.parametrize(
    ("base", "flags", "seen", "without", "with_flags"),
    [
        (["-n", "1"], ["-m", "vote"], steps, ["opening", "rebuttal", "crux"], ["vote"]),
        (["-m", "duel"], ["-d", "deep"], last_round, 2, 3),
        (["-m", "duel"], ["--members", "pm,coach"], ids, ["strategist", "devil"], ["pm", "coach"]),
        (["-m", "vote"], ["-n", "1"], lambda r: len(ids(r)), 3, 1),
        (["-m", "duel"], ["--persona-file", "panel.json"], ids, ["strategist", "devil"], ["buyer", "seller"]),
        (["-m", "vote"], ["-f", "plan.md"], lambda r: [s["name"] for s in r["sources"]], [], ["plan.md"]),
        (
            ["-m", "vote"],
            ["--option", "Move", "--option", "Stay"],
            lambda r: r["options"][1] == {"id": "B", "label": "Stay"},
            *(False, True),
        ),
        (["-m", "duel"], ["--research"], lambda r: bool(r["brief"]), False, True),
        (["-m", "vote", "-d", "deep"], ["--no-research"], lambda r: bool(r["brief"]), True, False),
        (["-m", "vote"], ["--lightweight"], lambda r: r["usage"]["calls"], 5, 3),
        (
            ["-n", "2"],
            ["--max-rounds", "2"],
            lambda r: r["convergence"]["stop_reason"],
            "rounds_done",
            "consensus",
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, list) and value and value[0][0] == "-" else "",
)
def test_a_flag_changes_the_debate(council, endpoint, monkeypatch, base, flags, seen, without, with_flags):
    write("panel.json", json.dumps([{"name": "Buyer"}, {"name": "Seller"}]))
    write("plan.md", "We move on Friday.")
    monkeypatch.setenv("TAVILY_API_KEY", "for-the-test")
    monkeypatch.setenv("COUNCIL_TAVILY_URL", endpoint.url)
    endpoint.intercept = lambda got: Reply(200, pages_for("")) if got.path.endswith("/search") else None
    assert seen(council(QUESTION, *base, "--json", *endpoint.flags).json) == without
    assert seen(council(QUESTION, *base, *flags, "--json", *endpoint.flags).json) == with_flags


@pytest.mark.parametrize(
    ("flags", "rounds"), [([], 5), (["--max-rounds", "2"], 3), (["--convergence", "0.2"], 2)]
)
def test_max_rounds_and_convergence_decide_when_a_restless_panel_stops(council, flags, rounds):
    def restless(call):
        return {"confidence": 7 + 2 * (call.round % 2)} if call.round else None

    assert last_round(hosted(council, QUESTION, *SMALL, *flags, script=restless)[0]) == rounds


def test_seed_fixes_every_prompt_and_short_shortens_them(council, endpoint):
    def prompts(*flags):
        endpoint.requests.clear()
        council(QUESTION, "-m", "roundtable", "-d", "deep", "-n", "3", *flags, *endpoint.flags)
        return sorted(request.prompt for request in endpoint.requests)

    first = prompts("--seed", "1")
    assert first == prompts("--seed", "1") != prompts("--seed", "2")
    assert len("".join(prompts("--seed", "1", "--short"))) < len("".join(first))


@pytest.mark.parametrize(
    ("saved", "mode", "expected"),
    [
        ('depth = "deep"\nmembers = ["coach"]', "duel", ("deep", 2)),
        ('mode = "Examine"\ndepth = "quick"\nagents = 2', None, ("quick", 2)),
        ('mode = "examine"\ndepth = "standard"\nagents = 7', "vote", ("quick", 3)),
    ],
)
def test_saved_settings_never_break_another_mode(saved, mode, expected):
    write("council.toml", saved)
    result, _ = debate(mode=mode)
    assert (result.depth, len(result.members)) == expected


@pytest.mark.parametrize(
    ("argv", "complaint"),
    [
        ([" "], "question is empty"),
        ([], "give a question"),
        (["should", "we", "move"], "in quotes"),
        (["reusme", "last"], "council resume"),
        (["membres"], "council members"),
        ([QUESTION, "-m", "vot"], "Did you mean 'vote'"),
        ([QUESTION, "-d", "standard"], "It has: quick, deep"),
        ([QUESTION, "--max-rounds", "11"], "10"),
        ([QUESTION, "--max-rounds", "0"], "max"),
        ([QUESTION, "--convergence", "10"], "convergence"),
        ([QUESTION, "--convergence", "nan"], "convergence"),
        ([QUESTION, "--seed", "x"], "--seed"),
        ([QUESTION, "--option", "Move"], "at least twice"),
        ([QUESTION, "--option", "Move", "--option", "move"], "the same"),
    ],
)
def test_bad_usage_is_refused_before_any_call(council, endpoint, argv, complaint):
    ran = council(*argv, *endpoint.flags)
    assert (ran.status, ran.out, endpoint.requests) == (2, "", [])
    assert complaint in ran.err and "Traceback" not in ran.err


@pytest.mark.parametrize(
    ("line", "depth", "size"),
    [
        ('"Should we migrate from SQLite to Postgres?"', "standard", 5),
        ('"Should we use WebSockets or SSE for real-time notifications?"', "standard", 5),
        ('--mode quick "Should we use Postgres or SQLite?"', "quick", 3),
        ('"What architecture should we choose for this service?"', "standard", 5),
        ('--mode deep --agents 7 "Should we migrate to microservices?"', "deep", 7),
        ('--persona-file personas.json "Evaluate our cloud strategy"', "standard", 2),
        ('--json "Which cloud provider should we choose?"', "standard", 5),
        ('--mode medium -n 2 "Which queue?"', "standard", 2),
    ],
)
def test_agent_council_as_typed(council, endpoint, monkeypatch, line, depth, size):
    monkeypatch.setenv("AGENT_COUNCIL_API_KEY", "sk-for-the-test")
    monkeypatch.setenv("AGENT_COUNCIL_BASE_URL", endpoint.url)
    write("personas.json", json.dumps([{"name": "Buyer"}, {"name": "Seller"}]))
    argv = shlex.split(line)
    ran = council(*argv, examine=True)
    assert ran.status == 0, ran.err
    result = ran.json if "--json" in argv else council("show", "last", "--json").json
    assert (result["mode"], result["depth"], len(ids(result))) == ("examine", depth, size)
    assert result["question"] == argv[-1] and result["verdict"]["summary"] in ran.out
    assert ("assumptions" in steps(result)) == (depth == "deep")
    sent = {(request.body["model"], request.headers["authorization"]) for request in endpoint.requests}
    assert sent == {("gpt-5.6-luna", "Bearer sk-for-the-test")}


@pytest.mark.parametrize("model", ["openai:gpt-5.6-luna", "deepseek:deepseek-v4-flash"])
def test_agent_council_model_names_the_provider_and_the_model(council, endpoint, monkeypatch, model):
    monkeypatch.setenv("AGENT_COUNCIL_API_KEY", "sk-for-the-test")
    monkeypatch.setenv("AGENT_COUNCIL_BASE_URL", endpoint.url)
    monkeypatch.setenv("AGENT_COUNCIL_MODEL", model)
    result = council("--json", "-n", "1", QUESTION, examine=True).json
    assert result["members"][0]["model"] == model
    assert {request.body["model"] for request in endpoint.requests} == {model.partition(":")[2]}


def test_a_mistyped_run_id_does_not_wait_for_langgraph():
    program = """
import sys
from council_graph.cli import run
statuses = [run(words.split()) for words in ("resume abc", "followup abc Why?", "revisit abc Cheaper.")]
print(statuses, "langgraph" in sys.modules)
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert ran.stdout == "[2, 2, 2] False\n" and ran.stderr.count("No run 'abc'") == 3
