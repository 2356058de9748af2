import itertools
import threading
import time

import pytest
from reliability_support import QUESTION, SMALL
from scripted import ScriptedModel, fill

from council_graph import CouncilInputError, CouncilRunError, convene, resume

PLANS = [
    {"mode": "deliberate"},
    {"mode": "deliberate", "max_rounds": 3},
    {"mode": "deliberate", "one_round": True},
    {"mode": "examine", "one_round": True},
    {"mode": "brainstorm"},
    {"mode": "brainstorm", "members": "coach,devil"},
    {"mode": "review"},
    {"mode": "review", "lightweight": True},
    {"mode": "vote", "members": "all"},
    {"mode": "roundtable"},
    {"mode": "roundtable", "depth": "deep"},
    {"mode": "duel", "depth": "deep"},
    {"mode": "examine", "depth": "quick"},
    {"mode": "examine"},
    {"mode": "examine", "depth": "deep", "research": False},
]


def flags_for(plan):
    for key, value in plan.items():
        flag = key.replace("_", "-")
        yield from {True: [f"--{flag}"], False: [f"--no-{flag}"]}.get(value) or [f"--{flag}", value]


def never_settling():
    """Doubtful members who keep moving, and a moderator who goes against them all."""
    turns = {}

    def script(call):
        if call.step == "moderate":
            stances = call.schema["properties"].get("recommendation", {})
            choices = (stances.get("anyOf") or [stances])[0].get("enum", [None, None])
            return {"recommendation": choices[1], "against_majority": "They missed the cost."}
        moving = {"confidence": next(turns.setdefault(call.member, itertools.cycle([2, 4])))}
        if call.member or call.round is None:
            return moving
        return {member: reply | moving for member, reply in fill(call.schema, call.step).items()}

    return ScriptedModel(script)


@pytest.mark.parametrize("plan", PLANS, ids=str)
def test_a_dry_run_gives_the_calls_of_the_shortest_and_longest_real_runs(council, plan):
    planned = council(QUESTION, *flags_for(plan), "--model", "openai:m", "--dry-run", "--json").json
    shortest, longest = (convene(QUESTION, model=m, **plan) for m in (ScriptedModel(), never_settling()))
    assert (planned["mode"], planned["depth"]) == (shortest.mode, shortest.depth)
    assert planned["calls"] == {"least": shortest.usage.calls, "most": longest.usage.calls}
    assert planned["rounds"] == {"least": shortest.turns[-1].round, "most": longest.turns[-1].round}


def test_a_dry_run_needs_no_key_makes_no_call_and_writes_nothing(council, homes, workspace):
    ran = council(QUESTION, "--model", "openai:gpt-4o", "--dry-run")
    assert ran.status == 0 and "Calls: 17 to 22" in ran.out and "Cost: about $" in ran.out
    assert not homes.requests and not list(workspace.iterdir())


@pytest.mark.parametrize(
    "flags",
    [
        ["--model", "ollama:m", "--member-model", "nobody=ollama:x"],
        ["--model", "ollama:m", "--lightweight", "--member-model", "skeptic=ollama:x"],
        ["--model", "bogus"],
        ["--model", "ollama:"],
    ],
)
def test_a_dry_run_refuses_what_the_real_run_would(council, flags):
    dry = council(QUESTION, *flags, "--dry-run")
    assert dry.status == 2 and dry == council(QUESTION, *flags)


def test_a_dry_run_counts_the_sources_in_every_call(council, workspace):
    (workspace / "plan.txt").write_text("abc " * 10_000)
    bare, loaded = (
        council(QUESTION, *more, "--model", "openai:m", "--dry-run", "--json").json["tokens"]["least"]
        for more in ([], ["-f", "plan.txt"])
    )
    assert loaded - bare == pytest.approx(17 * 10_000, rel=0.01)


def test_a_dry_run_counts_research_only_where_it_would_run(council):
    calls = [
        council(QUESTION, "-d", "deep", "--model", model, "--dry-run", "--json").json["calls"]["least"]
        for model in ("openai:m", "host")
    ]
    assert calls == [17, 19]


def test_the_report_gives_tokens_and_the_list_price(council, endpoint):
    usage = council(QUESTION, *SMALL, "--model", "openai:gpt-4o", "--base-url", endpoint.url, "--json").json[
        "usage"
    ]
    assert usage["input_tokens"] == sum(len(request.prompt) // 4 for request in endpoint.requests)
    listed = (usage["input_tokens"] * 2.5 + usage["output_tokens"] * 10) / 1e6
    assert usage["cost_usd"] == pytest.approx(listed, abs=1e-6)
    report = council("show", "last").out
    assert f"{usage['input_tokens']:,}" in report and "$" in report


def test_a_model_with_no_list_price_gets_none(council, endpoint):
    assert council(QUESTION, *SMALL, *endpoint.flags, "--json").json["usage"]["cost_usd"] is None


@pytest.mark.parametrize(("limit", "at_once"), [(None, 10), (5, 5), (1, 1)])
def test_concurrency_is_how_many_calls_run_at_once(limit, at_once):
    together, running, seen = threading.Barrier(at_once, timeout=20), set(), []

    def script(call):
        if call.member:
            running.add(call.member)
            together.wait()
            time.sleep(0.01)
            seen.append(len(running))
            together.wait()
            running.remove(call.member)

    result = convene(QUESTION, mode="vote", members="all", model=ScriptedModel(script), concurrency=limit)
    assert (result.status, max(seen)) == ("complete", at_once)


def test_time_in_the_queue_does_not_count_against_the_deadline():
    model = ScriptedModel(lambda call: time.sleep(0.2) if call.member else None)
    result = convene(QUESTION, mode="vote", members="all", model=model, concurrency=1, timeout=1.5)
    assert result.status == "complete"


def used(result):
    return result.usage.input_tokens + result.usage.output_tokens


def wordy():
    """At about the lengths that a strong model writes."""

    def script(call):
        argument = f"{call.member} {call.step} " + "and so on " * (850 if call.round == 1 else 170)
        return {"argument": argument, "own_answer": "and so on " * 400, "advice": "and so on " * 1200}

    return ScriptedModel(script)


@pytest.mark.parametrize("mode", ["deliberate", "review", "duel"])
@pytest.mark.parametrize("source", ["", "A line of the plan. " * 1000], ids=["bare", "with a source"])
def test_no_budget_is_overspent(mode, source):
    plan = {"mode": mode, "sources": [{"name": "plan", "text": source}] if source else None}
    whole, outcomes = used(convene(QUESTION, model=wordy(), **plan)), set()
    for tenths in (2, 4, 6, 8, 9, 10, 15):
        budget = whole * tenths // 10
        try:
            result = convene(QUESTION, model=wordy(), token_budget=budget, **plan)
        except CouncilRunError as failure:
            result = failure.result
            assert "--token-budget" in result.error
        except CouncilInputError:
            continue
        assert used(result) <= budget
        if result.status == "partial":
            assert result.convergence.stop_reason == "budget" and "token budget" in result.warnings[0]
        outcomes.add(result.status)
    assert {"partial", "complete"} <= outcomes


@pytest.mark.parametrize("lightweight", [False, True])
@pytest.mark.parametrize("budget", [55_000, 70_000, 85_000])
def test_research_leaves_enough_of_the_budget_for_a_verdict(budget, lightweight):
    pages = [{"title": f"Page {n}", "content": f"Page {n} says this. " * 100} for n in range(40)]
    research = {"research": True, "search": lambda query: pages, "lightweight": lightweight}
    result = convene(QUESTION, model=ScriptedModel(), token_budget=budget, **research)
    assert result.verdict and used(result) <= budget and 0 < len(result.sources) < len(pages)
    assert any("search results" in warning and "--token-budget" in warning for warning in result.warnings)


def test_a_budget_too_small_to_read_the_sources_is_refused_before_any_call():
    model = ScriptedModel()
    with pytest.raises(CouncilInputError, match="--token-budget"):
        convene(QUESTION, model=model, token_budget=1000, sources=[{"name": "plan", "text": "word " * 2000}])
    assert not model.calls


@pytest.mark.parametrize("plan", [{}, {"mode": "review"}, {"one_round": True}], ids=str)
def test_a_dry_run_allows_for_complete_openings_and_the_memo(council, plan):
    planned = council(QUESTION, *flags_for(plan), "--model", "openai:m", "--dry-run", "--json").json
    assert 1 <= planned["tokens"]["least"] / used(convene(QUESTION, model=wordy(), **plan)) < 1.4


def test_a_run_that_its_budget_stopped_goes_on_with_a_larger_one():
    model = ScriptedModel()
    with pytest.raises(CouncilRunError, match="token budget"):
        convene(QUESTION, model=model, token_budget=3000, store=True)
    assert resume("last", model=model, token_budget=10**6).status == "complete"
    assert len(model.calls) == 17


def test_the_command_that_a_budget_stop_prints_reaches_a_verdict(council, endpoint):
    endpoint.script = lambda call: {"argument": "and so on " * 850}
    ran = council(QUESTION, *endpoint.flags, "--token-budget", "3000")
    assert ran.status == 1
    result = council(*ran.err.rpartition("To go on: council ")[2].split(), "--json").json
    assert result["verdict"] and result["convergence"]["stop_reason"] == "budget"


@pytest.mark.parametrize(
    "mode", ["deliberate", "brainstorm", "review", "vote", "roundtable", "duel", "examine"]
)
def test_a_dry_run_warns_of_a_budget_that_gives_no_verdict(council, endpoint, mode):
    def run(budget, *more):
        return council(QUESTION, "-m", mode, *endpoint.flags, "--json", "--token-budget", budget, *more).json

    least = run(10**6, "--dry-run")["least_budget"]
    assert "no verdict" in run(least // 2, "--dry-run")["warnings"][0] and not run(least // 2)["verdict"]
    assert "no verdict" not in str(run(least, "--dry-run")["warnings"]) and run(least)["verdict"]
