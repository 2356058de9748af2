"""The real `langgraph dev`, with its detector of blocking calls on, driven as Studio drives it."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from base64 import b64encode
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import httpx
import pytest
from endpoint import Endpoint, Reply
from graph_support import QUESTION, pages, said, vote
from langgraph_sdk import get_sync_client

CHECKOUT = Path(__file__).parents[1]


def search_too(received):
    return Reply(200, {"results": pages(received.body["query"])}) if received.path == "/search" else None


@contextmanager
def dev_server(folder, endpoint):
    shutil.copy(CHECKOUT / "langgraph.json", folder)
    (folder / "council_graph").symlink_to(CHECKOUT / "council_graph")
    (folder / ".env").write_text(
        f"COUNCIL_MODEL=openai:from-dotenv\nCOUNCIL_BASE_URL={endpoint.url}/dotenv\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {
        "HOME": os.environ["HOME"],
        "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        "LANGGRAPH_NO_VERSION_CHECK": "true",
        "LANGSMITH_TRACING": "false",
        "COUNCIL_MODEL": "openai:scripted",
        "COUNCIL_BASE_URL": endpoint.url,
        "TAVILY_API_KEY": "tvly-test",
        "COUNCIL_TAVILY_URL": endpoint.url.removesuffix("/v1"),
    }
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 120
        while not is_up(url):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        with get_sync_client(url=url, api_key=None) as client:
            yield client
        assert "Blocking call" not in log.read_text()
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def is_up(url):
    try:
        return httpx.get(f"{url}/ok", trust_env=False).is_success
    except httpx.TransportError:
        return False


def test_langgraph_dev_serves_the_council(workspace):
    """One test, so that the server starts once however tests are shared out."""
    with Endpoint(intercept=search_too) as endpoint, dev_server(workspace, endpoint) as client:
        [assistant] = client.assistants.search(graph_id="council")
        check_picture(client.assistants.get_graph(assistant["assistant_id"]))
        check_forms(client.assistants.get_schemas(assistant["assistant_id"]))
        thread = client.threads.create()["thread_id"]
        check_streamed_debate(client, thread)
        check_refusals(client, thread, endpoint)
        check_second_debate(client, thread, endpoint)
        check_chat(client, endpoint)
        assert not any("dotenv" in request.path for request in endpoint.requests)


def check_picture(picture):
    edges = {(edge["source"], edge["target"]) for edge in picture["edges"]}
    path = ["__start__", "intake", "research", "search", "brief", "map_domain", "route", "turn"]
    path += ["check_convergence", "moderate", "dissent", "report", "__end__"]
    loops = {("check_convergence", "turn"), ("intake", "followup"), ("followup", "report"), ("halt", "turn")}
    assert {*pairwise(path), *loops} <= edges
    assert {source for source, target in edges if target == "__end__"} == {"report"}
    assert {node["id"] for node in picture["nodes"]} == {*path, "ask_user", "followup", "halt"}


def check_forms(schemas):
    given = schemas["input_schema"]
    assert set(given["properties"]) == {"messages", "question", "council"} and not given.get("required")
    assert set(schemas["output_schema"]["properties"]) == {"messages", "council_result"}
    assert "messages" in schemas["state_schema"]["properties"]
    context = schemas["context_schema"]["properties"]
    assert set(context) == {
        *("model", "moderator_model", "member_models"),
        *("timeout", "token_budget", "max_source_chars"),
    }
    mode, depth = (given["$defs"]["Request"]["properties"][key]["anyOf"][0] for key in ("mode", "depth"))
    assert "vote" in mode["enum"] and set(depth["enum"]) == {"quick", "standard", "deep"}
    fields = [*context.values(), *given["$defs"]["Request"]["properties"].values()]
    assert all(field["description"] for field in [*fields, given["properties"]["question"]])


def check_streamed_debate(client, thread):
    given = said("Adopt a walrus?") | {"council": {"mode": "vote", "depth": "deep"}}
    modes, context = ["custom", "values", "messages-tuple"], {"model": "openai:gpt-4o-mini"}
    parts = list(client.runs.stream(thread, "council", input=given, stream_mode=modes, context=context))
    data = {
        kind: [part.data for part in parts if part.event == kind]
        for kind in ("custom", "values", "messages", "error")
    }
    assert data["error"] == []
    result = data["values"][-1]["council_result"]
    assert (result["status"], result["moderator_model"]) == ("complete", "openai:gpt-4o-mini")
    assert result["brief"]["queries"] and result["sources"][0]["url"] == "https://example.com/walrus"
    assert [event["type"] for event in data["custom"]].count("council.turn") == len(result["turns"]) == 3
    assert [message["name"] for message, _ in data["messages"]] == ["council"]


def check_refusals(client, thread, endpoint):
    endpoint.requests.clear()
    for given, context, complaint in [
        (vote(mode="voet"), None, "Did you mean 'vote'"),
        ({"question": ""}, None, "question is empty"),
        (vote(), {"model": "cmd:true"}, "provider:model"),
    ]:
        with pytest.raises(Exception, match=complaint):
            client.runs.wait(thread, "council", input=given, context=context)
    assert endpoint.requests == []


def check_second_debate(client, thread, endpoint):
    output = client.runs.wait(thread, "council", input=said())
    result = output["council_result"]
    assert (result["question"], result["mode"], result["status"]) == (QUESTION, "deliberate", "complete")
    assert (result["moderator_model"], result["usage"]["calls"]) == (
        "openai:scripted",
        len(endpoint.requests),
    )
    assert [message["type"] for message in output["messages"]] == ["human", "ai", "human", "ai"]
    assert "walrus" not in json.dumps([result, *(request.prompt for request in endpoint.requests)])


def check_chat(client, endpoint):
    thread, sorted_as = client.threads.create()["thread_id"], {}
    questions = [{"text": "How many users?", "assumption": "About fifty."}]
    endpoint.script = lambda call: sorted_as | {"questions": questions, "unanswered": []}

    def send(content, kind, **fields):
        sorted_as.update({"kind": kind, "request": "", "uses": [], **fields})
        endpoint.requests.clear()
        given = said(content) | {"council": {"mode": "vote", "depth": "", "agents": 1}}
        return client.runs.wait(thread, "council_chat", input=given)

    file = {"type": "file", "base64": b64encode(b"40 writes a second").decode(), "mime_type": "text/plain"}
    [interrupt] = send([{"type": "text", "text": QUESTION}, file], "question")["__interrupt__"]
    assert interrupt["value"]["questions"] == questions
    verdict = client.runs.wait(thread, "council_chat", command={"resume": "9,000"})["council_result"]
    assert (verdict["status"], verdict["questions"][0]["answered"]) == ("complete", True)
    assert "9,000" in endpoint.requests[-1].prompt and "40 writes" in endpoint.requests[-1].prompt
    assert send("Why?", "followup")["council_result"]["followups"][0]["question"] == "Why?"
    assert send("We lost half of them.", "facts")["council_result"]["revisit"]["of"] == verdict["run_id"]
    messages = send("Thanks!", "small_talk", reply="Good luck.")["messages"]
    assert (messages[-1]["content"], len(endpoint.requests)) == ("Good luck.", 1)
    assert [message["type"] for message in messages] == ["human", "ai"] * 5

    assert send("Tea or coffee?", "question")["__interrupt__"]
    typed = send("Just me.", "answer")["council_result"]
    assert (typed["question"], typed["notes"][0]["text"]) == ("Tea or coffee?", "Just me.")
