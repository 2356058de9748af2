"""With no model of its own, the council hands its prompts to the client."""

import base64
import io
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from debating import pages_for, write
from hypothesis import given
from hypothesis import strategies as st
from mcp_client import SMALL, Refused, connected, delegated, reply_to, run_of, status_of
from PIL import Image

from council_graph.mcp import paging


@pytest.fixture
def call():
    with connected() as connection:
        yield connection


@pytest.fixture
def openings(call):
    """The run, and the requests for its members' sub-agents."""
    run = run_of(call("convene", **SMALL, sub_agents=True))
    call("answer", run=run, answers=[reply_to(run, "map-1")])
    return run, delegated(call("result", run=run))


def test_one_context_debates_in_a_call_a_step_and_the_report_says_that_it_was_not_blind(call, council):
    first = call("convene", **SMALL, sources=[{"name": "load", "text": "Writes peak at 40 a second."}])
    assert "Postgres or SQLite?" in first and "Writes peak at 40 a second." in first
    assert ".council" not in first and " file" not in first
    verdict = call.finish(first, lambda asked: {"advice": "Stay on **SQLite**."})
    assert call.calls == ["convene", "answer", "answer", "answer"]
    assert status_of(verdict) == "complete" and "Stay on **SQLite**." in verdict
    assert "not truly blind" in verdict and "not truly blind" in council("show", run_of(verdict)).out
    assert call("result", run="last") == verdict


def test_sub_agents_see_only_their_own_prompts(call, openings, council):
    run, (first, second) = openings
    taken = call("answer", run=run, answers=[reply_to(run, first, argument="Plums decide it.")])
    assert second not in taken and '"done"' in taken
    prompt = call("result", run=run, part=second)
    assert "Sentinel" in prompt and "Plums" not in prompt and ".council" not in prompt
    verdict = call.finish(call("result", run=run))
    assert "not truly blind" not in verdict
    assert "separate contexts" in council("show", run).out


def test_sub_agents_may_answer_at_once_each_through_a_server_of_its_own(call, openings):
    run, requests = openings
    with connected() as other, ThreadPoolExecutor() as pool:
        replies = pool.map(
            lambda server, request: server("answer", run=run, answers=[reply_to(run, request)]),
            (call, other),
            requests,
        )
        assert all("taken" in reply for reply in replies)
    assert delegated(call("result", run=run)) == ["verdict-1"]


def test_a_bad_reply_goes_back_to_whoever_gave_it(call, openings):
    run, (first, second) = openings
    again = call("answer", run=run, answers=[{"request": first, "reply": "I approve."}])
    assert "# Correction needed" in again and f'"request": "{first[:-1]}2"' in again and second not in again
    with pytest.raises(Refused, match="not a waiting request"):
        call("answer", run=run, answers=[reply_to(run, first)])


@pytest.mark.parametrize("name", ["t9-1", "map-1", "../run", "", "t1-1.schema.json"])
def test_an_answer_to_no_waiting_request_changes_nothing(call, openings, name):
    run, requests = openings
    with pytest.raises(Refused, match="not a waiting request"):
        call("answer", run=run, answers=[reply_to(run, requests[0]), {"request": name, "reply": "{}"}])
    assert delegated(call("result", run=run)) == requests


def test_a_repeated_call_does_no_harm(call):
    run = run_of(call("convene", **SMALL))
    answers = [reply_to(run, "map-1")]
    assert call("answer", run=run, answers=answers) == call("answer", run=run, answers=answers)


def test_a_client_that_quits_goes_on_where_it_was(council):
    with connected() as call:
        run = run_of(call("convene", **SMALL))
        waiting = call("answer", run=run, answers=[reply_to(run, "map-1", domain="plum storage")])
    with connected() as call:
        assert call("result", run=run[:4]) == waiting
        call.finish(waiting)
    assert council("show", run, "--json").json["domain"] == "plum storage"


def test_long_sources_come_whole_in_pages_and_pictures_as_pictures(call):
    text = "".join(f"第{n}行：每秒写入四十次，数据库有三个吉字节。\n" for n in range(1500))
    write("load.txt", text)
    Image.new("RGB", (8, 8), "red").save("chart.png")
    first = call("convene", **SMALL, files=["load.txt", "chart.png"])
    *parts, picture = re.findall(r"^- (source-\S+)$", first, re.M)
    pages = [page for part in parts for page in call.whole(call("result", run="last", part=part))]
    assert "".join(pages) == text and len(pages) > len(parts)
    shown = call.content("result", run="last", part=picture)
    assert Image.open(io.BytesIO(base64.b64decode(shown.data))).size == (8, 8)
    assert ".council" not in first


def test_a_long_prompt_comes_in_pages_and_ends_with_how_to_answer(call):
    pages = call.whole(call("convene", **SMALL | {"question": "Which of these is best? " * 3000}))
    assert len(pages) > 1 and max(map(len, pages)) < 40_000
    assert "".join(pages).count("best?") == 3000 and '"request": "map-1"' in pages[-1]
    assert "This file is long" not in pages[0]


@given(st.text("ab\n界🙂", max_size=60))
def test_pages_lose_nothing_and_keep_to_their_size(text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paging, "PAGE_BYTES", 9)
        pages = paging.pages(text)
    assert "".join(pages) == text and all(len(page.encode()) <= 9 for page in pages)


def test_the_client_searches_the_web_or_skips(call, council):
    first = call("convene", **SMALL, research=True)
    run, request = run_of(first), re.search(r"Request (\S+)", first)[1]
    searches = call("answer", run=run, answers=[reply_to(run, request, queries=["a b", "c d", "e f"])])
    found, *others = re.findall(r"Request (\S+) \(a web search\)", searches)
    assert '{"results"' in searches and ".council" not in searches and len(others) == 2
    call.finish(call("answer", run=run, answers=[{"request": found, "reply": pages_for("")}], skip=others))
    assert council("show", run, "--json").json["sources"][0]["url"] == "https://example.com/limits"


def test_a_follow_up_outlives_its_client_and_a_revisit_says_how_it_was_held(call, openings, council):
    run = run_of(call.finish(call("result", run=openings[0])))
    asked = call("followup", run=run, text="What would it cost?", member="architect")
    with connected() as later:
        assert "follow-up is still unanswered" in later("result", run=run)
        assert later("answer", run=run) == asked
        answer = later.finish(asked, lambda asked: {"argument": "Two weeks."})
    assert "Two weeks." in answer and call("result", run=run, part="followup") == answer
    write("load.txt", "Writes doubled.")
    revisited = call.finish(call("revisit", run=run, text="New figures.", files=["load.txt"]))
    result = council("show", run_of(revisited), "--json").json
    assert (result["revisit"]["of"], result["lightweight"]) == (run, True)
    assert "not truly blind" in revisited and result["sources"][-1]["name"] == "load.txt"


def test_a_key_that_happens_to_be_set_is_not_spent(call, council, homes, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "stray")
    seats = ["--moderator-model", "openai:large", "--member-model", "architect=openai:small"]
    assert council("Ship it?", "-m", "vote", "--members", "architect,sentinel", *seats).status == 0
    homes.requests.clear()
    assert status_of(call.finish(call("followup", run="last", text="Why?", member="architect"))) == "complete"
    assert status_of(call.finish(call("revisit", run="last", text="Writes doubled."))) == "complete"
    assert status_of(call("convene", **SMALL, model="openai:large")) == "waiting"
    assert not homes.requests


def test_bad_input_is_named_and_leaves_no_run(call):
    with pytest.raises(Refused, match="Did you mean 'vote'"):
        call("convene", question="Ship it?", mode="vot")
    with pytest.raises(Refused, match=r"No run 'abc'[\s\S]*list_decisions"):
        call("result", run="abc")
    assert not Path(".council").exists()
