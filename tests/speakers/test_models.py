import os
import socket
import sys

import pytest
from endpoint import Endpoint, Reply, anthropic_reply, completion, google_reply
from langchain_anthropic import ChatAnthropic
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI
from reliability_support import QUESTION, SMALL, SMALL_CALLS, error, step_of
from scripted import Call, ScriptedModel

from council_graph.speakers import local
from council_graph.speakers.chat import chat_speaker


@pytest.mark.parametrize("provider", ["openai", "deepseek", "openrouter"])
def test_a_provider_is_called_at_its_own_address_with_its_own_key(council, homes, monkeypatch, provider):
    for name in ("openai", "deepseek", "openrouter"):
        monkeypatch.setenv(f"{name.upper()}_API_KEY", f"key-of-{name}")
    ran = council(QUESTION, *SMALL, "--model", f"{provider}:vendor/m:free", "--json")
    assert ran.json["status"] == "complete"
    assert {member["model"] for member in ran.json["members"]} == {f"{provider}:vendor/m:free"}
    assert {(r.path, r.headers["authorization"], r.body["model"]) for r in homes.requests} == {
        (f"/{provider}/v1/chat/completions", f"Bearer key-of-{provider}", "vendor/m:free")
    }


def test_ollama_needs_no_key_and_follows_its_own_variable(council, endpoint, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{endpoint.server_port}")
    assert council(QUESTION, *SMALL, "--model", "ollama:llama3:8b").status == 0
    assert {(r.path, r.body["model"]) for r in endpoint.requests} == {("/v1/chat/completions", "llama3:8b")}


@pytest.mark.parametrize("name", ["qwen3:8b", "gpt-5-codex"])
def test_a_bare_name_goes_to_the_base_url_as_a_plain_chat_completion(council, endpoint, name):
    assert council(QUESTION, *SMALL, "--model", name, "--base-url", endpoint.url + "/").status == 0
    for request in endpoint.requests:
        assert (request.path, request.body["model"]) == ("/v1/chat/completions", name)
        assert "temperature" not in request.body
        sent = request.body["response_format"]["json_schema"]["schema"]
        assert all(f"\n- {name}" in request.prompt for name in sent["properties"])


def test_a_bare_name_follows_openais_own_address_variable(council, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    assert council(QUESTION, *SMALL, "--model", "mine").status == 0
    assert len(endpoint.requests) == SMALL_CALLS


NATIVE = {
    "anthropic": (anthropic_reply, "x-api-key", "max_tokens"),
    "google": (google_reply, "x-goog-api-key", "MAX_TOKENS"),
}


@pytest.fixture(params=NATIVE)
def native(request, monkeypatch):
    monkeypatch.setenv(f"{request.param.upper()}_API_KEY", "native-key")
    return ["--model", f"{request.param}:some-model", "--json"], *NATIVE[request.param]


@pytest.mark.parametrize("mode", ["vote", "examine", "review"])
def test_the_real_client_holds_a_debate_with_the_schema_sent(council, homes, native, mode):
    flags, homes.intercept, key_header, _ = native
    result = council(QUESTION, "-m", mode, "-n", "2", *flags).json
    assert (result["status"], result["error"]) == ("complete", None)
    assert result["usage"]["input_tokens"] == 100 * len(homes.requests)
    for request in homes.requests:
        assert "native-key" in request.headers.get(key_header, request.headers.get("authorization"))
        assert "output_config" in request.body or "responseJsonSchema" in request.body["generationConfig"]


@pytest.mark.parametrize(
    ("reply", "calls", "words"),
    [
        (error(401, "wrong key, sorry", code=401), 1, "rejected (HTTP 401: wrong key, sorry)"),
        (error(404, "no such thing", code=404), 1, "not found"),
        (error(503, "overloaded", code=503), 7, "overloaded"),
        (error(429, "slow down", code=429), 10, "slow down"),
        (Reply(200, b'{"content": [{"ty'), 7, "tried 7 times"),
        (False, 7, "connection dropped"),
    ],
)
def test_the_real_client_obeys_our_retry_policy_alone(council, homes, native, reply, calls, words):
    homes.intercept = lambda received: reply
    ran = council(QUESTION, *SMALL, *native[0])
    assert (ran.status, len(homes.requests)) == (1, calls)
    assert words in ran.json["error"]


def test_the_real_client_names_a_reply_cut_at_the_token_limit(council, homes, native):
    flags, reply, _, cut = native
    homes.intercept = lambda received: reply(received, cut)
    assert "token limit" in council(QUESTION, *SMALL, *flags).json["error"]


def test_each_seat_can_have_its_own_model(council, endpoint):
    seats = ["--moderator-model", "chair", "--member-model", "Sentinel=guard"]
    result = council(QUESTION, *SMALL, *endpoint.flags, *seats, "--json").json
    assert sorted((step_of(r), r.body["model"]) for r in endpoint.requests) == [
        ("map", "chair"),
        ("turn", "guard"),
        ("turn", "scripted"),
        ("turn", "scripted"),
        ("verdict", "chair"),
    ]
    assert [m["id"] for m in result["members"] if m["model"] == "openai:guard"] == ["sentinel"]


def test_half_a_surrogate_pair_does_not_stop_a_run(council, endpoint):
    def intercept(received):
        text = Call(received.prompt, received.schema).answer(lambda call: {"argument": "x \ud83d"})
        return Reply(200, completion(text))

    endpoint.intercept = intercept
    assert council(QUESTION, *SMALL, *endpoint.flags, "--json").json["status"] == "complete"


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "This response_format type is unavailable now"),
        error(400, "Extra inputs are not permitted"),
        error(422, "Failed to deserialize the body"),
        error(404, "No endpoints found that can handle the requested parameters"),
        error(500, "failed to parse grammar"),
    ],
)
def test_an_endpoint_that_refuses_response_format_is_asked_with_it_once(council, endpoint, refusal):
    endpoint.intercept = lambda received: refusal if "response_format" in received.body else None
    assert council(QUESTION, *SMALL, *endpoint.flags, "--json").json["status"] == "complete"
    assert ["response_format" in r.body for r in endpoint.requests] == [True] + [False] * SMALL_CALLS


def test_a_program_can_speak(council, workspace):
    program = workspace / "my agent.py"
    program.write_text(
        "import json, sys\n"
        "sys.stdin.read()\n"
        "print('log line', json.dumps({'argument': 'From a program.', 'stance': 'REJECT', 'confidence': 6,"
        " 'crux': 'c', 'evidence': [{'claim': 'c', 'source': 'memory'}]}))"
    )
    with Endpoint() as server:
        seat = f"sentinel=cmd:{sys.executable} -I '{program}'"
        result = council(QUESTION, *SMALL, *server.flags, "--member-model", seat, "--json").json
    assert result["tally"]["final"] == {"APPROVE": 2, "REJECT": 1}


def test_a_program_that_hangs_is_ended_at_the_deadline(council, workspace):
    model = "cmd:sh -c 'echo $$ >> pids; exec sleep 600'"
    ran = council(QUESTION, *SMALL, "--model", model, "--timeout", "1.5")
    assert ran.status == 1 and "timed out" in ran.err
    with pytest.raises(ProcessLookupError):
        os.kill(int((workspace / "pids").read_text().split()[0]), 0)


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["  ", "--model", "ollama:m"], ["empty"]),
        ([QUESTION, "-m", "delibrate", "--model", "ollama:m"], ["delibrate", "deliberate"]),
        ([QUESTION], ["No model is set", "OPENAI_API_KEY", "--model local"]),
        ([QUESTION, "--model", "deepseek:m"], ["No API key", "DEEPSEEK_API_KEY"]),
        ([QUESTION, "--model", "gpt-4o"], ["gpt-4o", "PROVIDER:MODEL", "--base-url"]),
        ([QUESTION, "--model", "openai:"], ["Name a model"]),
        ([QUESTION, "--model", "cmd:no-such-program"], ["no-such-program", "PATH"]),
        ([QUESTION, "--model", "m", "--base-url", "127.0.0.1/v1"], ["base URL", "http://"]),
        ([QUESTION, "--base-url", "http://127.0.0.1/v1"], ["no model", "--model"]),
        ([QUESTION, "--model", "ollama:m", "--member-model", "skeptik=ollama:m"], ["skeptik", "skeptic"]),
        ([QUESTION, "--model", "ollama:m", "--member-model", "skeptic"], ["ID=MODEL"]),
        ([QUESTION, "--model", "ollama:m", "--timeout", "nan"], ["timeout"]),
        ([QUESTION, "--model", "ollama:m", "--concurrency", "0"], ["concurrency"]),
        ([QUESTION, "--model", "ollama:m", "-o", "missing/out.md"], ["--output", "missing"]),
    ],
)
def test_bad_input_gets_one_message_before_any_call(council, homes, workspace, monkeypatch, argv, words):
    monkeypatch.setattr(local, "is_installed", lambda: False)
    ran = council(*argv)
    assert (ran.status, ran.out, ran.err.count("council: ")) == (2, "", 1)
    assert [word for word in words if word not in ran.err] == []
    assert not homes.requests and not list(workspace.iterdir())


def test_an_unreachable_url_is_named(council):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, but not listening
        url = f"http://127.0.0.1:{ours.getsockname()[1]}/v1"
        ran = council(QUESTION, "--model", "m", "--base-url", url)
    assert (ran.status, ran.out, ran.err.count("Cannot reach")) == (1, "", 1)
    assert f"Cannot reach {url}" in ran.err and "server is running" in ran.err


@pytest.mark.parametrize("said", ["I approve.", " "])
@pytest.mark.parametrize("provider", ["openai", "anthropic", "google"])
def test_a_repair_is_the_next_turn_of_the_conversation(council, homes, monkeypatch, provider, said):
    def intercept(received):
        text = said if len(homes.requests) == 1 else Call(received.prompt, received.schema).answer(None)
        return (
            NATIVE[provider][0](received, text=text) if provider in NATIVE else Reply(200, completion(text))
        )

    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "native-key")
    homes.intercept = intercept
    assert council(QUESTION, *SMALL, "--model", f"{provider}:m").status == 0
    (_, task), (role, reply), (_, correction) = homes.requests[1].messages
    assert homes.requests[0].prompt.startswith(task)
    assert role in ("assistant", "model") and reply == (said.strip() or "…")
    assert "holds no JSON object" in correction and "- domain" in correction


@pytest.mark.parametrize(
    ("model", "label"),
    [
        (lambda: ChatOpenAI(model="gpt-4o", api_key="k").bind(model="gpt-5"), "openai:gpt-5"),
        (lambda: ChatAnthropic(model="claude-x", api_key="k").with_retry(), "anthropic:claude-x"),
        (lambda: ChatGoogleGenerativeAI(model="gemini-x", api_key="k"), "google_genai:gemini-x"),
        (lambda: type("Mine", (ChatOpenAI,), {})(model="gpt-4o", api_key="k"), "openai:gpt-4o"),
        (ScriptedModel, "ScriptedModel"),
    ],
)
def test_a_model_of_the_callers_is_labelled_by_its_provider_and_name(model, label):
    assert chat_speaker(model()).label == label
