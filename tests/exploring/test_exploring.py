"""A debate that looks things up: its limits, its record, its quotes, and going on with it."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest
from debating import QUESTION, hosted, pages_for, write
from langchain_core.tools import tool
from looking import ALONE, CALLER, LookingModel, explore, once, quoting, shop
from scripted import ScriptedModel

from council_graph import CouncilInputError, CouncilRunError, build_graph, convene, followup, resume, revisit

READ = ("read_file", {"path": "shop/checkout.py"})
OWN = ["list_files", "search_files", "read_file", "calculate", "query_table"]
VOTE = ["-m", "vote", "--members", "architect"]


@pytest.fixture(autouse=True)
def project():
    shop()


def without_end(step, member, results):
    return [READ]


def test_look_ups_are_in_the_turn_the_usage_the_progress_and_the_report():
    events = []
    result, model = explore(lambda step, member, results: not results and [READ], on_event=events.append)
    assert result.model_dump()["turns"][0]["lookups"] == [{"tool": "read_file", "input": READ[1]}]
    assert len(result.verdict.lookups) == 2
    assert result.usage.calls == len(model.requests) == 6
    lookers = [event["member"] for event in events if event["type"] == "council.lookup"]
    assert lookers == ["moderator", "architect", "moderator"]
    for report in (result.to_markdown(), result.to_html()):
        assert (
            "Looked up:" in report and "moderator looked up:" in report and "read shop/checkout.py" in report
        )


def test_what_is_explored_is_in_no_prompt_and_a_plain_run_is_offered_nothing():
    _, model = explore()
    assert [request["tools"] for request in model.requests] == [OWN] * 3
    assert not any(CALLER in call.prompt for call in model.calls)
    _, model = explore(explore=None)
    assert not any(request["tools"] for request in model.requests)
    assert not any('"file"' in call.prompt or "look-ups" in call.prompt for call in model.calls)


def test_past_the_limit_a_member_is_told_to_answer():
    result, model = explore(lambda step, member, results: [READ, READ], max_lookups=3)
    *_, third, fourth = model.seen_by("architect")
    assert (result.status, len(result.turns[0].lookups)) == ("complete", 3)
    assert CALLER in third and CALLER not in fourth and "Answer now" in fourth


def test_a_model_that_will_not_stop_loses_its_tools_but_not_what_it_read():
    model = LookingModel(looks=without_end, heeds_choice=False)
    result = convene(QUESTION, model=model, explore="shop", max_lookups=1, **ALONE)
    assert (result.status, len(result.turns[0].lookups)) == ("complete", 1)
    assert CALLER in model.asked(member="architect")[0].prompt


def test_a_repair_keeps_what_was_looked_up():
    result, model = explore(once(READ), lambda call: None if call.is_repair else "not JSON")
    assert len(result.turns[0].lookups) == 1 and CALLER in model.asked(member="architect")[-1].prompt


@pytest.mark.parametrize("budget", [20_000, 40_000, 100_000])
def test_look_ups_keep_within_the_budget(budget):
    write("shop/checkout.py", "a line of code that goes on for a while\n" * 400)
    result, _ = explore(without_end, token_budget=budget)
    assert result.verdict and result.usage.input_tokens + result.usage.output_tokens <= budget
    assert any("cut short" in warning for warning in result.warnings)
    assert result.verdict.lookups or budget == 20_000


def test_a_tool_that_hangs_leaves_time_to_answer():
    @tool
    async def hang() -> str:
        """Never returns."""
        await asyncio.Event().wait()

    result, model = explore(once(("hang", {})), tools=[hang], timeout=3)
    assert result.status == "complete" and "stopped for time" in model.seen_by("architect")[0]


def test_the_dry_run_counts_them(council):
    flags = [QUESTION, *VOTE, "--model", "openai:m", "--dry-run", "--json"]
    plain, looking = council(*flags).json, council(*flags, "--explore", "shop", "--max-lookups", 4).json
    assert looking["calls"] == {"least": plain["calls"]["least"], "most": plain["calls"]["most"] + 3 * 4}
    assert looking["tokens"]["most"] > 4 * plain["tokens"]["most"]


def test_the_callers_tools_serve_with_nothing_to_explore():
    @tool
    def stock(item: str) -> dict:
        """How many are in stock."""
        return {item: 12}

    def broken() -> str:
        """Always fails."""
        raise KeyError("gone")

    result, model = explore(
        once(("stock", {"item": "nails"}), ("broken", {})), explore=None, tools=[stock, broken]
    )
    counted, failed = model.seen_by("architect")
    assert '{"nails": 12}' in counted and "KeyError" in failed and result.status == "complete"
    assert model.requests[0]["tools"] == ["stock", "broken"]


def test_the_web_is_searched_only_with_research_on_and_its_pages_can_be_quoted():
    def search(query):
        return [{"url": "https://example.com/wal", "content": "Readers never block writers."}]

    def either(query):
        return search(query) if query == "wal" else pages_for(query)

    said = quoting(None, "Readers never block writers")
    result, _ = explore(once(("search_web", {"query": "wal"})), said, research=True, search=either)
    assert result.turns[0].evidence[0].location == "https://example.com/wal"
    _, model = explore(search=search)
    assert model.requests[0]["tools"] == OWN


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"model": ScriptedModel()}, "cannot call tools"),
        ({"model": "local"}, "cannot call tools"),
        (
            {"model": "host", "store": True, "tools": [tool("mine", description="Mine.")(lambda a: a)]},
            "host cannot",
        ),
        ({"explore": "nowhere"}, "not a folder or a file"),
        ({"explore": ".env"}, "secrets"),
        ({"tools": ["read_file"]}, "give LangChain tools"),
        ({"tools": [tool("read_file", description="Mine.")(lambda path: path)]}, "already a tool"),
        ({"max_lookups": 0}, "max_lookups"),
    ],
)
def test_bad_input_is_refused_before_any_call(arguments, words):
    write(".env", "A=1")
    model = LookingModel()
    with pytest.raises(CouncilInputError, match=words):
        convene(QUESTION, **{"model": model, "explore": "shop", **arguments})
    assert not model.requests


@pytest.mark.parametrize("file", ["shop/checkout.py", "./checkout.py", "shop/checkout.py:3"])
def test_a_quote_is_checked_in_its_file(file):
    result, model = explore(script=quoting(file))
    for item in (result.turns[0].evidence[0], result.findings[0].evidence[0], result.verdict.evidence[0]):
        assert (item.check, item.file, item.location) == ("quoted", "shop/checkout.py", "shop/checkout.py:3")
    assert "shop/checkout.py:3" in result.to_markdown()
    assert f'At shop/checkout.py:3: "{CALLER}"' in model.asked("moderate")[0].prompt


def test_a_quote_deep_in_a_long_file_has_its_true_line():
    write("shop/long.py", "pass  # a line to make the file long\n" * 90_000 + f"{CALLER}\n")
    result, _ = explore(script=quoting("shop/long.py"))
    assert result.turns[0].evidence[0].location == "shop/long.py:90001"


@pytest.mark.parametrize("file", ["shop/pricing.py", "shop/gone.py", "outside.py", "shop/.env"])
def test_a_quote_that_is_not_there_or_may_not_be_read_is_not_found(file):
    write("outside.py", f"{CALLER}\nunquoted-text")
    write("shop/.env", f"{CALLER}\nunquoted-text")
    result, _ = explore(script=quoting(file), store=True)
    assert result.turns[0].evidence[0].check == "not_found"
    assert not any(b"unquoted-text" in path.read_bytes() for path in Path(".council").rglob("*.sqlite*"))


def test_a_follow_up_stays_true_after_the_file_changes_and_a_revisit_reads_it_anew():
    result, _ = explore(script=quoting("shop/checkout.py"), store=True)
    write("shop/checkout.py", "total = apply_discount(price, rate=0.15)\n")
    model = LookingModel(
        quoting("shop/checkout.py"), looks=lambda step, member, results: not results and [READ]
    )
    answer = followup(result, "Which caller?", model=model).followups[-1]
    assert answer.evidence[0].location == "shop/checkout.py:3" and len(answer.lookups) == 1
    assert "rate=0.15" in model.calls[0].prompt and CALLER in model.calls[0].prompt
    assert revisit(result, "It is fixed.", model=model).turns[0].evidence[0].check == "not_found"


def test_a_failure_repeats_no_finished_turn():
    def fails(call):
        if call.step == "moderate":
            raise RuntimeError("down")

    with pytest.raises(CouncilRunError) as raised:
        explore(once(READ), fails, store=True)
    model = LookingModel(looks=once(READ))
    result = resume(raised.value.result, model=model)
    assert [(request["step"], request["tools"]) for request in model.requests] == [("moderate", OWN)]
    assert len(result.turns[0].lookups) == 1


def test_a_strangers_run_cannot_choose_what_is_read(tmp_path, monkeypatch):
    result, _ = explore(script=quoting("shop/checkout.py"), store=True)
    shutil.copytree(".", tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    manifest = Path(f".council/runs/{result.run_id}/run.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"explore": ["."]}))
    model, events = LookingModel(quoting("shop/checkout.py")), []
    answer = followup(result, "Why?", model=model, on_event=events.append).followups[-1]
    assert model.requests[0]["tools"] == [] and answer.evidence[0].check == "quoted"
    assert any("Pass --explore again" in event.get("text", "") for event in events)
    followup(result, "Why?", model=model, explore="shop")
    assert model.requests[-1]["tools"] == OWN


def test_a_folder_that_has_become_a_link_is_no_longer_explored(tmp_path):
    result, model = explore(store=True)
    shutil.rmtree("shop")
    Path("shop").symlink_to(tmp_path)
    followup(result, "Why?", model=model)
    assert model.requests[-1]["tools"] == []


def test_a_projects_settings_cannot_choose_it_either(council):
    write("council.toml", 'explore = ["."]')
    assert "Unknown setting 'explore'" in council(QUESTION, "--dry-run").err


def test_on_a_graph_only_its_owner_chooses():
    model = LookingModel(quoting("shop/checkout.py"), looks=once(READ))
    graph = build_graph(model=model, explore="shop")
    turn = graph.invoke({"question": QUESTION, "council": ALONE})["council_result"]["turns"][0]
    assert turn["lookups"] and turn["evidence"][0]["check"] == "quoted"
    with pytest.raises(CouncilInputError, match="explore"):
        graph.invoke({"question": QUESTION, "council": {"explore": "."}})


@pytest.mark.parametrize("flags", [[], ["--lightweight"]])
def test_the_host_is_told_where_to_look_and_its_quotes_are_checked(council, monkeypatch, flags):
    monkeypatch.setenv("HOME", str(write("a-file", "").resolve()))  # so that nothing can be noted there
    cited = quoting("shop/checkout.py")(None)
    whole = {
        **cited,
        "architect": {**cited, "argument": "No.", "stance": "REJECT", "confidence": 7, "crux": "A"},
    }
    result, stops = hosted(council, QUESTION, *VOTE, *flags, "--explore", "shop", script=lambda call: whole)
    assert result["turns"][0]["evidence"][0]["location"] == "shop/checkout.py:3"
    for call in (call for stop in stops for call in stop):
        assert (
            str(Path("shop").resolve()) in call.prompt and "what it says that you may explore" in call.prompt
        )
