"""Providers as their own documents describe them, played on loopback."""

import json
import os
import select
import socket
import socketserver
import ssl
import threading
from urllib.parse import urlsplit

import pytest
import trustme
from debating import MODES, debate
from endpoint import Endpoint, Reply, anthropic_reply, completion, google_reply
from langchain_core import exceptions
from reliability_support import QUESTION, SMALL, SMALL_CALLS, always, error, first, start_process
from scripted import Call, ScriptedModel

from council_graph import CouncilRunError, build_graph, convene, followup, resume
from council_graph.debate import planning

PLAYED = {"openai": None, "anthropic": anthropic_reply, "google": google_reply}


@pytest.fixture(autouse=True)
def keys_and_no_proxy(monkeypatch):
    for name in ("OPENAI", "OPENROUTER", "ANTHROPIC", "GOOGLE", "COUNCIL"):
        monkeypatch.setenv(f"{name}_API_KEY", "test-key")
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("SSL_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def ask(council):
    return lambda model, *flags: council(QUESTION, *SMALL, "--model", model, "--json", *flags)


def with_schema(server):
    return ["response_format" in request.body for request in server.requests]


def gemini_quota(
    quota_id, message="You exceeded your current quota, please check your plan and billing details."
):
    details = [{"violations": [{"quotaId": quota_id}]}, {"retryDelay": "0s"}]
    return error(429, message, code=429, details=details)


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        (
            "openrouter:m",
            error(402, "Add credits", code=402, metadata={"reason": "in_flight_budget_exhausted"}),
        ),
        ("openrouter:m", error(402, "Add credits", {"Retry-After": "0"})),
        ("google:m", gemini_quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier")),
        ("google:m", error(429, "The minute's token limit is reached", code=429)),
        ("anthropic:m", error(529, "Overloaded", type="overloaded_error")),
        ("anthropic:m", lambda received: anthropic_reply(received, "schema_enforcement_failed")),
        ("openai:m", error(500, "The content filter is down")),
    ],
)
def test_a_fault_that_passes_by_itself_is_retried(ask, homes, model, reply):
    faulty, usual = first(2, reply), PLAYED.get(model.partition(":")[0])
    homes.intercept = lambda received: faulty(received) or (usual and usual(received))
    assert (ask(model).json["status"], len(homes.requests)) == ("complete", 2 + SMALL_CALLS)


@pytest.mark.parametrize(
    ("model", "reply", "words"),
    [
        ("google:m", gemini_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), "daily quota"),
        ("openai:m", Reply(429, [gemini_quota("InputTokensPerModelPerDay").body]), "daily quota"),
        (
            "google:m",
            gemini_quota("RequestsPerDay", "Quota exceeded for metric: x, limit: 0"),
            "even one request",
        ),
        ("openrouter:m", error(429, "Rate limit exceeded: free-models-per-day"), "daily quota"),
        ("openrouter:m", error(402, "You can only afford 20 tokens"), "Add credit"),
        (
            "anthropic:m",
            error(429, "No.", details={"error_code": "enforced_spend_limit_reached"}),
            "spend limit",
        ),
        ("openai:m", error(429, "No.", code="project_spend_limit_exceeded"), "spend limit"),
        ("openai:m", error(429, "No.", code="credit_balance_exhausted"), "Add credit"),
        ("openai:m", error(400, "Retired.", code="model_decommissioned"), "--model"),
        ("openai:m", error(401, "Revoked under our usage policy"), "was rejected"),
    ],
)
def test_a_fault_that_no_wait_would_end_stops_at_once_and_says_so(ask, homes, model, reply, words):
    homes.intercept = always(reply)
    ran = ask(model)
    assert (ran.status, len(homes.requests)) == (1, 1) and words in ran.json["error"]


@pytest.mark.parametrize(
    ("raised", "calls", "words"),
    [
        (exceptions.ModelAuthenticationError("context length"), 1, "was rejected"),
        (exceptions.ModelPermissionDeniedError("no"), 1, "was denied"),
        (exceptions.ModelNotFoundError("no"), 1, "was not found"),
        (exceptions.ContextOverflowError("no"), 1, "overflows the context"),
        (exceptions.ModelRefusalError("not that"), 1, "refused: not that"),
        (exceptions.ModelRateLimitError("too many tokens"), 10, "tried 10 times"),
        (exceptions.ModelAPIError("the content filter is down"), 7, "tried 7 times"),
        (exceptions.ModelTimeoutError("unknown model state"), 7, "tried 7 times"),
        (exceptions.ModelConnectionError("invalid api key server"), 7, "tried 7 times"),
    ],
)
def test_langchains_typed_errors_are_judged_by_type(raised, calls, words):
    def script(call):
        raise raised

    model = ScriptedModel(script)
    with pytest.raises(CouncilRunError, match=words):
        convene(QUESTION, model=model)
    assert len(model.calls) == calls


def claude_refusal(received):
    reply = anthropic_reply(received, "refusal", text="Half an ans")
    reply.body["stop_details"] = {"type": "refusal", "category": "cyber", "explanation": "It could do harm."}
    return reply


@pytest.mark.parametrize(
    ("model", "reply", "reason"),
    [
        ("anthropic:m", claude_refusal, "cyber: It could do harm."),
        (
            "google:m",
            Reply(200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}),
            "PROHIBITED_CONTENT",
        ),
        ("google:m", lambda received: google_reply(received, "SAFETY"), "SAFETY"),
        ("google:m", lambda received: google_reply(received, "RECITATION"), "recitation"),
        ("openai:m", Reply(200, completion("Half an ans", finish_reason="content_filter")), "content_filter"),
    ],
)
def test_a_refusal_is_shown_with_its_reason_and_not_repeated(ask, homes, model, reply, reason):
    homes.intercept = always(reply)
    assert f"the model refused: {reason}" in ask(model).json["error"]
    assert len(homes.requests) == 1


@pytest.mark.parametrize("mode", MODES)
def test_no_prompt_asks_for_the_models_reasoning(mode):
    prompts = "\n".join(call.prompt.lower() for call in debate(mode=mode)[1].calls)
    assert not [words for words in ("reasoning", "step by step", "your thinking") if words in prompts]


def test_a_schema_with_more_unions_than_claude_allows_goes_in_the_prompt(council, homes):
    homes.intercept = anthropic_reply
    assert council(QUESTION, "--lightweight", "--model", "anthropic:m").status == 0
    unions = [json.dumps(sent.body.get("output_config")).count("anyOf") for sent in homes.requests]
    assert 0 < max(unions) <= 16 < max(json.dumps(sent.schema).count("anyOf") for sent in homes.requests)


@pytest.mark.parametrize(
    ("model", "cap"), [("openrouter:m", 16_000), ("ollama:m", 16_000), ("openai:m", None)]
)
def test_output_is_capped_where_it_is_reserved_or_has_no_limit(ask, homes, model, cap):
    assert ask(model).status == 0
    assert {request.body.get("max_tokens") for request in homes.requests} == {cap}


@pytest.mark.parametrize(
    "refusal",
    [
        error(
            400,
            "This model's maximum context length is 8192 tokens. However, you requested 16000 output tokens",
        ),
        error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        error(400, "Too large", param="max_tokens"),
        error(413, "Request too large on tokens per minute, please reduce your message size"),
    ],
)
def test_a_cap_that_is_refused_is_sent_once_and_the_schema_stays(ask, endpoint, refusal):
    endpoint.intercept = lambda received: refusal if "max_tokens" in received.body else None
    assert ask("m", "--base-url", endpoint.url).json["status"] == "complete"
    assert with_schema(endpoint) == [True] * (1 + SMALL_CALLS)


@pytest.mark.parametrize("step", ["map", "verdict"])
def test_a_stray_400_leaves_schemas_on(endpoint, step):
    endpoint.intercept = first(1, error(400, "Bad request"), step)
    graph = build_graph(model="m", base_url=endpoint.url)
    for _ in range(2):
        graph.invoke({"question": QUESTION, "council": {"mode": "vote", "members": ["sentinel"]}})
    assert (len(endpoint.requests), with_schema(endpoint).count(False)) == (7, 1)


@pytest.mark.parametrize("provider", PLAYED)
@pytest.mark.parametrize("path", ["/v1", "/v1/"])
def test_a_base_urls_query_is_kept(ask, endpoint, provider, path):
    endpoint.intercept = PLAYED[provider]
    url = endpoint.url.removesuffix("/v1") + path + "?api-version=2025-04-01-preview&team=a"
    assert ask(f"{provider}:m", "--base-url", url).status == 0
    for sent in (urlsplit(request.path) for request in endpoint.requests):
        assert sent.query == "api-version=2025-04-01-preview&team=a"
        assert sent.path.endswith(("/v1/chat/completions", "/v1/messages", ":generateContent"))


def run(provider, url, **environment):
    """In a process of its own, since clients keep the certificates and proxies that they first saw."""
    environment |= {"HOME": os.environ["HOME"], "COUNCIL_API_KEY": "test-key"}
    process = start_process(QUESTION, *SMALL, "--model", f"{provider}:m", "--base-url", url, env=environment)
    _, err = process.communicate()
    assert "Traceback" not in err
    return process.returncode, err


@pytest.fixture
def behind_own_authority(workspace):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(workspace / "ca.pem")
    server = Endpoint()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url = server.url.replace("http:", "https:")
    with server:
        yield server


@pytest.mark.parametrize("provider", PLAYED)
def test_a_companys_own_authority_is_named_until_it_is_trusted(behind_own_authority, provider):
    behind_own_authority.intercept = PLAYED[provider]
    status, err = run(provider, behind_own_authority.url)
    assert (status, err.count("SSL_CERT_FILE")) == (1, 1)
    assert run(provider, behind_own_authority.url, SSL_CERT_FILE="ca.pem")[0] == 0


def test_for_search_it_is_tavilys_own_variable_that_is_named(behind_own_authority, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "test-key")
    monkeypatch.setenv("COUNCIL_TAVILY_URL", behind_own_authority.url)
    assert "REQUESTS_CA_BUNDLE" in " ".join(debate(mode="vote", research=True)[0].warnings)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("SSL_CERT_FILE", "gone.pem"),
        ("SSL_CERT_FILE", __file__),
        ("all_proxy", "socks://me:hunter2@127.0.0.1"),
    ],
)
def test_a_variable_that_no_client_can_use_is_named_before_any_call(ask, homes, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    ran = ask("openai:m")
    assert (ran.status, homes.requests, ran.err.count(variable)) == (2, [], 1) and "hunter2" not in ran.err


class Socks(socketserver.BaseRequestHandler):
    """Whatever it is asked for, it connects to the test's own endpoint."""

    def handle(self):
        for reply in (b"\5\0", b"\5\0\0\1" + bytes(6)):
            self.request.recv(512)
            self.request.sendall(reply)
        self.server.used = True
        with socket.create_connection(self.server.target) as target:
            while data := (ready := select.select([self.request, target], [], [])[0][0]).recv(65536):
                (target if ready is self.request else self.request).sendall(data)


@pytest.mark.parametrize("provider", PLAYED)
def test_a_socks_proxy_is_used(endpoint, provider):
    endpoint.intercept = PLAYED[provider]
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.target, proxy.used = endpoint.server_address, False
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        status, _ = run(provider, endpoint.url, ALL_PROXY=f"socks5://127.0.0.1:{proxy.server_address[1]}")
        proxy.shutdown()
    assert (status, proxy.used) == (0, True)


def test_a_proxy_that_is_down_is_named(endpoint):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, but not listening
        status, err = run("openai", endpoint.url, ALL_PROXY=f"socks5://127.0.0.1:{ours.getsockname()[1]}")
    assert (status, err.count("ALL_PROXY"), endpoint.requests) == (1, 1, [])


def test_a_proxy_that_wants_a_login_is_named(endpoint):
    with Endpoint(intercept=lambda received: Reply(407, b"Log in")) as proxy:
        status, err = run("openai", endpoint.url, http_proxy=proxy.url.removesuffix("/v1"))
    assert (status, err.count("http_proxy"), len(proxy.requests)) == (1, 1, 1)


def test_ollamas_context_is_mentioned_once_before_any_member_speaks(council):
    ran = council(QUESTION, *SMALL, "--model", "ollama:m")
    assert ran.err.count("OLLAMA_CONTEXT_LENGTH") == 1 and "OLLAMA" not in ran.out
    assert ran.err.index("OLLAMA_CONTEXT_LENGTH") < ran.err.index("Sentinel")


@pytest.mark.parametrize(("model", "lines"), [("ollama:m", 550), ("openai:m", 2000)])
def test_a_cut_prompt_is_told_at_the_first_call_that_is_cut(council, homes, workspace, model, lines):
    def cutting(received):
        body = completion(Call(received.prompt, received.schema).answer(None), received.prompt)
        body["usage"]["prompt_tokens"] = min(body["usage"]["prompt_tokens"], 4096)
        return Reply(200, body)

    homes.intercept = cutting
    (workspace / "plan.txt").write_text("One more line of a long plan.\n" * lines)
    ran = council(QUESTION, *SMALL, "--model", model, "-f", "plan.txt")
    assert ran.err.index("truncated the prompt") < ran.err.index("Sentinel")
    assert "truncated the prompt" in ran.out


def test_every_prompt_of_a_run_gives_the_day_on_which_it_began(monkeypatch):
    with monkeypatch.context() as past, pytest.raises(CouncilRunError):
        past.setattr(planning, "now", lambda: "2024-02-29T23:59:00+01:00")
        debate(lambda call: "Prose" if call.step == "moderate" else None, store=True)
    model = ScriptedModel()
    followup(resume("last", model=model).run_id, "Why?", model=model, store=True)
    assert [call.prompt.count("Today is 2024-02-29.") for call in model.calls] == [1, 1]
