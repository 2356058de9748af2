"""The server with a model of its own, and as a process."""

import json
import os
import signal
import sys
import threading

import pytest
from debating import write
from mcp_client import SMALL, Refused, connected, run_of, status_of
from reliability_support import always, error, start_process, step_of

from council_graph.config import arguments
from council_graph.mcp import jobs


@pytest.fixture
def model(endpoint, monkeypatch):
    monkeypatch.setenv("COUNCIL_MODEL", "openai:scripted")
    monkeypatch.setenv("COUNCIL_BASE_URL", endpoint.url)
    return endpoint


@pytest.fixture
def gate():
    yield (event := threading.Event())
    event.set()


def holding(step, gate, reached):
    def intercept(received):
        if step_of(received) == step:
            reached.set()
            gate.wait()

    return intercept


def test_one_call_gives_the_verdict_with_progress_on_the_way(model):
    with connected() as call:
        verdict = call("convene", **SMALL)
        assert status_of(verdict) == "complete" and "not truly blind" not in verdict
        assert "sentinel: APPROVE, confidence 7/10" in call.progress
        assert "Why now?" in call("followup", run="last", text="Why now?")
        page = "".join(call.whole(call("result", run="last", format="html")))
    assert page.lower().startswith("<!doctype html") and "Why now?" in page and len(model.requests) == 5


def test_slow_reading_and_a_slow_model_give_a_run_to_poll(model, gate, monkeypatch):
    monkeypatch.setattr(jobs, "WAIT_SECONDS", 0.01)
    read, reading, reached = arguments.read_files, threading.Event(), threading.Event()
    monkeypatch.setattr(arguments, "read_files", lambda *a, **k: reading.wait() and read(*a, **k))
    model.intercept = holding("verdict", gate, reached)
    with connected() as call:
        first = call("convene", **SMALL, files=[str(write("load.txt", "Writes peak at 40 a second."))])
        reading.set()
        assert status_of(first) == "running" and reached.wait(60)
        second = call("result", run=run_of(first))
        with connected() as other:
            assert status_of(second) == status_of(other("result", run=run_of(second))) == "running"
        gate.set()
        assert status_of(call.finish(second)) == "complete"


def test_a_note_reaches_a_debate_that_is_under_way(model, gate, monkeypatch):
    monkeypatch.setattr(jobs, "WAIT_SECONDS", 0.01)
    model.intercept = holding("verdict", gate, reached := threading.Event())
    with connected() as call:
        run = run_of(call("convene", **SMALL))
        assert reached.wait(60)
        model.intercept = None
        verdict = call.finish(call("answer", run=run, note="We hired."))
        assert status_of(verdict) == "complete" and call("result", run=run_of(verdict)) == verdict
    assert "We hired." in model.requests[-1].prompt and len(model.requests) == 5


def test_an_error_between_calls_reaches_the_next(gate, monkeypatch):
    monkeypatch.setattr(jobs, "WAIT_SECONDS", 0.01)
    read = arguments.read_files
    monkeypatch.setattr(arguments, "read_files", lambda *a, **k: gate.wait() and read(*a, **k))
    with connected() as call:
        first = call("convene", **SMALL, files=[str(write("empty.txt", ""))])
        gate.set()
        with pytest.raises(Refused, match=r"empty\.txt is empty"):
            call.finish(first)


def test_a_failed_run_says_why_and_goes_on(model):
    model.intercept = always(error(401, "Bad key"), "verdict")
    with connected() as call:
        failed = call("convene", **SMALL)
        assert status_of(failed) == "failed" and "401" in failed
        with pytest.raises(Refused, match="unfinished"):
            call("followup", run="last", text="Why?")
        model.intercept = None
        assert status_of(call("answer", run=run_of(failed))) == "complete"
    assert [step_of(received) for received in model.requests].count("turn") == 2


def test_no_tool_takes_a_model_or_an_address_and_each_says_what_it_does():
    with connected() as call:
        tools = call.portal.call(call.client.list_tools).tools
    assert (
        " ".join(tool.name for tool in tools)
        == "convene answer result followup revisit list_decisions outcome"
    )
    assert [tool.name for tool in tools if tool.annotations.read_only_hint] == ["result", "list_decisions"]
    for tool in tools:
        for name, argument in tool.input_schema["properties"].items():
            assert argument["description"] and not any(word in name for word in ("model", "url", "key"))


@pytest.mark.parametrize("ending", ["closed", "terminated"])
def test_a_server_that_is_ended_mid_debate_has_lost_no_turn_and_printed_only_protocol(model, gate, ending):
    model.intercept = holding("verdict", gate, reached := threading.Event())
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    debate = {"name": "convene", "arguments": SMALL, "_meta": {"progressToken": 1}}
    env = {name: os.environ[name] for name in ("HOME", "COUNCIL_MODEL", "COUNCIL_BASE_URL")}
    with start_process("mcp", stdin=-1, env=env) as server:
        try:
            for message in (
                {"id": 1, "method": "initialize", "params": hello},
                {"method": "notifications/initialized"},
                {"id": 2, "method": "tools/call", "params": debate},
            ):
                print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            assert reached.wait(120)
            server.stdin.close() if ending == "closed" else server.send_signal(signal.SIGTERM)
            assert server.wait(60) == (0 if ending == "closed" else 130)
        finally:
            server.kill()
        assert {json.loads(line)["jsonrpc"] for line in server.stdout} == {"2.0"}
    model.intercept = None
    with connected() as call:
        assert status_of(call("result", run="last")) == "interrupted"
        assert status_of(call("answer", run="last")) == "complete"
    assert [step_of(received) for received in model.requests] == ["map", "turn", "turn", "verdict", "verdict"]


def test_without_the_extra_the_error_says_what_to_install(council, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    ran = council("mcp")
    assert (ran.status, ran.out) == (2, "") and "pip install '.[mcp]'" in ran.err
