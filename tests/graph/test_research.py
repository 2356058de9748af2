import asyncio
import json
import re
import threading
from datetime import date
from pathlib import Path

import pytest
from endpoint import Endpoint, Reply
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import StructuredTool, ToolException
from scripted import ScriptedModel, fill

from council_graph import CouncilInputError, CouncilRunError, convene, resume

QUESTION = "Should we raise prices?"
QUERIES = ["rival prices", "churn after a rise", "price rises that failed"]
KEY = "tvly-test-0123456789"
PASSAGE = "Rivals charge $12 a seat"
PAGE = {"title": "Survey", "url": "https://example.com/survey", "content": f"{PASSAGE} on average."}
BRIEF = {
    "findings": [{"text": "Twelve dollars is usual.", "source": "W1"}],
    "contested": ["Whether churn follows."],
    "unknown": ["Enterprise discounts."],
}


def script(call):
    if "queries" in call.schema["properties"]:
        return {"queries": QUERIES}
    if "contested" in call.schema["properties"]:
        return BRIEF
    return {"evidence": [{"claim": "We are cheap.", "source": "W1", "quote": PASSAGE}]}


def debate(model=None, **arguments):
    return convene(
        QUESTION, model=model or ScriptedModel(script), **{"mode": "vote", "research": True} | arguments
    )


def found(query, *results):
    """The body of Tavily's reply, with every field of its API reference."""
    results = [{"score": 0.81, "raw_content": None, "favicon": None, **result} for result in results]
    extras = {"answer": None, "follow_up_questions": None, "images": [], "response_time": 1.67}
    return Reply(200, {"query": query, "results": results, "request_id": "123e4567", **extras})


def refusal(status, message):
    return Reply(status, {"detail": {"error": message}})


@pytest.fixture
def tavily(monkeypatch):
    def answer(request):
        dated = request.body.get("include_published_date")
        return found(
            request.body["query"],
            PAGE | ({"published_date": "Tue, 11 Mar 2025 17:00:00 GMT"} if dated else {}),
        )

    monkeypatch.setattr("council_graph.asking.retry._FIRST_WAIT", 0.001)
    with Endpoint(intercept=answer) as server:
        monkeypatch.setenv("TAVILY_API_KEY", KEY)
        monkeypatch.setenv("COUNCIL_TAVILY_URL", f"http://127.0.0.1:{server.server_port}/")
        yield server


def test_tavilys_results_become_sources_a_dated_brief_and_checked_evidence(tavily):
    result = debate()
    assert sorted(request.body["query"] for request in tavily.requests) == sorted(QUERIES)
    assert {(r.path, r.headers["authorization"]) for r in tavily.requests} == {("/search", f"Bearer {KEY}")}
    assert (result.status, result.warnings) == ("complete", [])
    assert [(s.id, s.name, s.url) for s in result.sources] == [("W1", "Survey", PAGE["url"])]
    assert [(f.source, f.date) for f in result.brief.findings] == [("W1", "2025-03-11")]
    assert {(turn.evidence[0].check, turn.evidence[0].location) for turn in result.turns} == {
        ("quoted", PAGE["url"])
    }


def test_queries_are_searched_at_the_same_time(tavily):
    together, answer = threading.Barrier(len(QUERIES), timeout=20), tavily.intercept
    tavily.intercept = lambda request: (together.wait(), answer(request))[1]
    assert debate().status == "complete"
    assert len(tavily.requests) == len(QUERIES)


@pytest.mark.parametrize("mode", ["deliberate", "review", "examine", "roundtable"])
def test_every_member_reads_the_brief_and_the_pages_before_speaking(mode):
    model = ScriptedModel(script)
    result = debate(model, mode=mode, search=lambda query: [PAGE])
    openings = [model.asked(member=member.id)[0].prompt for member in result.members]
    assert len(openings) >= 5
    for text in (PAGE["content"], BRIEF["findings"][0]["text"], *BRIEF["contested"], *BRIEF["unknown"]):
        assert all(text in prompt for prompt in openings)


@pytest.mark.parametrize(
    ("reply", "told", "retried"),
    [
        (refusal(400, "Query is too long."), "Query is too long", False),
        (refusal(401, f"Unauthorized: missing or invalid API key {KEY}."), "rejected TAVILY_API_KEY", False),
        (refusal(403, "Forbidden."), "Forbidden", False),
        (refusal(432, "This request exceeds your plan's set usage limit."), "usage limit", False),
        (refusal(433, "This request exceeds the pay-as-you-go limit."), "pay-as-you-go", False),
        (Reply(422, {"detail": [{"msg": "Invalid value"}]}), "422", False),
        (refusal(429, "Your request has been blocked due to excessive requests."), "rate limit", True),
        (refusal(500, "Internal Server Error"), "500", True),
        (Reply(200, b"<html>Sign in</html>"), "Tavily failed", True),
        (Reply(200, {"results": "none"}), "could not be read", False),
        (False, "Tavily failed", True),
    ],
)
def test_each_error_gives_one_warning_and_the_debate_goes_on(tavily, reply, told, retried):
    tavily.intercept = lambda request: reply
    result = debate()
    (warning,) = result.warnings
    assert "Every search failed" in warning
    assert told in warning
    assert KEY not in result.model_dump_json()
    assert result.status == "partial"
    assert result.verdict
    assert (len(tavily.requests) > len(QUERIES)) == retried


def test_a_rate_limit_that_passes_costs_nothing(tavily):
    answer, refusals = tavily.intercept, [refusal(429, "Slow down.")]
    tavily.intercept = lambda request: (
        refusals.pop() if request.body["query"] == QUERIES[0] and refusals else answer(request)
    )
    assert (debate().status, len(tavily.requests)) == ("complete", len(QUERIES) + 1)


def test_a_search_that_hangs_is_given_up(tavily):
    released = threading.Event()
    tavily.intercept = lambda request: released.wait(30) and False
    result = debate(timeout=2)
    released.set()
    assert "timed out" in result.warnings[0]
    assert result.verdict


def test_a_server_that_is_down_is_named(tavily):
    tavily.shutdown()
    tavily.server_close()
    assert "cannot be reached; check COUNCIL_TAVILY_URL" in debate().warnings[0]


def test_one_failed_query_is_named_and_the_rest_are_used(tavily):
    answer = tavily.intercept
    tavily.intercept = lambda r: refusal(400, "Bad query.") if r.body["query"] == QUERIES[1] else answer(r)
    result = debate()
    assert [QUERIES[1] in warning for warning in result.warnings] == [True]
    assert result.brief.findings


def test_with_no_results_no_brief_is_invented(tavily):
    tavily.intercept = lambda request: found(request.body["query"])
    model = ScriptedModel(script)
    result = debate(model)
    assert "found nothing" in result.warnings[0]
    assert (result.brief.findings, result.brief.queries, model.asked("brief")) == ([], QUERIES, [])


def test_queries_are_distinct_few_and_within_tavilys_length(tavily):
    wordy = ["price " * 200, "same", "same", *"abcdef"]
    result = debate(
        ScriptedModel(lambda call: {"queries": wordy} if call.step == "research" else script(call))
    )
    assert [len(query) for query in result.brief.queries] == [400, 4, 1, 1, 1]
    assert len(tavily.requests) == 5


@pytest.mark.parametrize("flags", [[], ["-d", "deep", "--no-research"], ["--research", "--dry-run"]])
def test_nothing_is_searched_unless_research_is_on(council, endpoint, tavily, flags):
    assert council(QUESTION, "-m", "vote", *endpoint.flags, *flags).status == 0
    assert tavily.requests == []


@pytest.mark.parametrize("key", ["", "  "])
def test_with_no_key_research_is_refused_before_any_call(council, endpoint, tavily, monkeypatch, key):
    monkeypatch.setenv("TAVILY_API_KEY", key)
    ran = council(QUESTION, "--research", *endpoint.flags)
    assert ran.status == 2
    assert "TAVILY_API_KEY" in ran.err
    assert tavily.requests == endpoint.requests == []


def test_deep_with_no_key_warns_above_the_verdict(council, endpoint, tavily, monkeypatch):
    monkeypatch.delenv("TAVILY_API_KEY")
    ran = council(QUESTION, "-m", "vote", "-d", "deep", *endpoint.flags)
    assert (ran.status, tavily.requests) == (0, [])
    assert ran.out.index("Research was skipped") < ran.out.index("Recommendation")


def test_the_command_shows_the_queries_and_the_brief_and_stores_no_key(council, endpoint, tavily, workspace):
    endpoint.script = script
    ran = council(QUESTION, "-m", "vote", "-d", "deep", *endpoint.flags)
    assert all(query in ran.err for query in QUERIES)
    assert all(text in ran.out for text in ("Twelve dollars is usual", "2025-03-11", PAGE["url"]))
    assert not any(KEY.encode() in path.read_bytes() for path in workspace.rglob("*") if path.is_file())


async def search_later(query):
    await asyncio.sleep(0)
    return {"results": [PAGE]}


def as_tool(function, **options):
    return StructuredTool.from_function(function, name="search", description="Search.", **options)


@pytest.mark.parametrize(
    ("search", "place"),
    [
        (lambda query: [PAGE | {"published_date": date(2025, 3, 11)}], PAGE["url"]),
        (search_later, PAGE["url"]),
        (as_tool(lambda query: {"results": [PAGE]}), PAGE["url"]),
        (as_tool(lambda query: [{"link": PAGE["url"], "snippet": PASSAGE}]), PAGE["url"]),
        (
            RunnableLambda(lambda query: [Document(PASSAGE, metadata={"source": "wiki/prices"})]),
            "wiki/prices",
        ),
        (lambda query: f"{PASSAGE} \ud83d", "search result:1"),
    ],
    ids=["function", "coroutine", "tool", "snippets", "retriever", "text"],
)
def test_any_search_function_serves_in_place_of_tavily(tavily, search, place):
    result = debate(search=search, store=True)
    assert (result.status, tavily.requests) == ("complete", [])
    assert result.verdict.evidence[0].location == place


def offline(query):
    raise ToolException("index is offline")


@pytest.mark.parametrize(
    ("search", "told"),
    [
        (offline, "index is offline"),
        (as_tool(offline, handle_tool_error=True), "index is offline"),
        (lambda query: {"error": ValueError("index is offline")}, "index is offline"),
        (lambda query: [{"url": PAGE["url"], "summary": PASSAGE}], "content"),
    ],
)
def test_a_search_functions_failure_is_a_warning_and_never_a_source(search, told):
    result = debate(search=search)
    assert told in result.warnings[0]
    assert (result.status, result.sources) == ("partial", [])


def test_a_search_that_is_no_function_is_refused():
    with pytest.raises(CouncilInputError, match="search"):
        debate(search=True)


def test_past_the_limit_each_query_keeps_its_best_results():
    def search(query):
        return [
            {"title": f"{query} {rank}", "content": f"{query} {rank}".ljust(1000, "x")} for rank in (1, 2)
        ]

    result = debate(search=search, max_source_chars=3500)
    assert [source.name for source in result.sources] == [f"{query} 1" for query in QUERIES]
    assert "Left out 3 of 6" in result.warnings[0]


def test_a_run_that_fails_at_the_brief_resumes_without_searching_again(tavily, endpoint):
    endpoint.script = script
    rejected = Reply(401, {"error": {"message": "Invalid API key"}})
    endpoint.intercept = lambda request: rejected if PASSAGE in request.prompt else None
    with pytest.raises(CouncilRunError) as failure:
        debate("openai:scripted", base_url=endpoint.url, store=True)
    endpoint.intercept = None
    result = resume(failure.value.result, base_url=endpoint.url, store=True)
    assert (result.status, len(result.brief.findings), len(tavily.requests)) == ("complete", 1, len(QUERIES))


def test_in_host_mode_the_host_searches(council, tavily):
    def answer(request, body):
        Path(request["answer_file"]).write_text(json.dumps(body))

    def go_on(*flags):
        return council("resume", "last", "--json", *flags).json

    (asked,) = council(QUESTION, "-m", "vote", "--research", "--model", "host", "--json").json["requests"]
    answer(asked, {"queries": QUERIES})
    searches = go_on()["requests"]
    assert [request["kind"] for request in searches] == ["search"] * 3
    assert all(q in Path(r["prompt_file"]).read_text() for q, r in zip(QUERIES, searches, strict=True))

    answer(searches[0], {"results": []})
    answer(searches[1], {"results": [{"url": PAGE["url"]}]})
    (again,) = go_on("--skip", searches[2]["id"])["requests"]
    assert again["id"] != searches[1]["id"]
    assert "content" in again["error"]
    answer(again, {"results": [PAGE | {"published_date": "2025-03-11"}]})

    while (state := go_on())["status"] == "waiting":
        for request in state["requests"]:
            assert PASSAGE in Path(request["prompt_file"]).read_text()
            usual = fill(json.loads(Path(request["schema_file"]).read_text()), request["id"])
            answer(request, BRIEF if request["step"] == "brief" else usual)
    result = council("show", "last", "--json").json
    assert result["brief"]["findings"][0]["date"] == "2025-03-11"
    assert [bool(re.search(f"{QUERIES[2]}.*skipped", warning)) for warning in result["warnings"]] == [True]
    assert tavily.requests == []
