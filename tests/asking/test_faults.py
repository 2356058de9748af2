import asyncio
import json
import threading
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from endpoint import Reply, completion
from reliability_support import QUESTION, SMALL, SMALL_CALLS, always, error, first, step_of
from scripted import Call, ScriptedModel

from council_graph import CouncilRunError, convene, resume
from council_graph.asking import retry


@pytest.fixture
def debate(council, endpoint):
    return lambda *flags: council(QUESTION, *SMALL, *endpoint.flags, *flags)


@pytest.fixture
def waits(monkeypatch):
    """The real back-off, recorded and not slept."""
    asked = []

    async def wait(futures, timeout):
        asked.append(timeout)

    monkeypatch.setattr(retry, "_FIRST_WAIT", 0.25)
    monkeypatch.setattr(retry, "asyncio", SimpleNamespace(**vars(asyncio) | {"wait": wait}))
    return asked


PASSING = {
    "429": error(429, "Rate limit reached: too many tokens"),
    "500": error(500, "oops"),
    "502 page": Reply(502, b"<html><h1>Bad Gateway</h1></html>", {"Content-Type": "text/html"}),
    "503": error(503, "The model was not found on this replica yet"),
    "503 busy": error(503, "Server busy: too many tokens in flight"),
    "dropped": False,
    "cut body": Reply(200, b'{"id": "x", "choi', {"Content-Length": 500}),
    "cut JSON": Reply(200, b'{"id": "x", "choi'),
    "empty body": Reply(200, b""),
    "200 with an error": error(200, "upstream failed", code=502),
    "200 with a bare error": Reply(200, {"error": "upstream failed"}),
    "200 with no choice": Reply(200, completion("") | {"choices": []}),
    "200 page": Reply(200, b"<html>Hello</html>", {"Content-Type": "text/html"}),
    "broken off": Reply(200, completion('{"argu', finish_reason="error")),
}


@pytest.mark.parametrize("takes_format", [True, False])
@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried_and_uses_up_no_repair(debate, endpoint, fault, takes_format):
    faulty = first(4, PASSING[fault], "verdict")
    refusal = None if takes_format else error(400, "no response_format here")
    endpoint.intercept = lambda r: ("response_format" in r.body and refusal) or faulty(r)
    ran = debate("--json")
    assert (ran.json["status"], ran.json["usage"]["calls"]) == ("complete", SMALL_CALLS)
    assert ran.err.count("trying again") == 4


def test_retry_after_is_followed_in_seconds_or_as_a_date(debate, endpoint, waits):
    named = iter(["7", formatdate(time.time() + 300, usegmt=True), "soon"])
    endpoint.intercept = first(3, lambda received: error(429, "wait", {"Retry-After": next(named)}))
    assert debate().status == 0
    assert waits[0] == 7 and 200 < waits[1] <= 300 and waits[2] < 2


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        (error(429, "wait", {"retry-after-ms": "1500", "Retry-After": "2"}), 1.5),
        (error(503, "wait", {"Retry-After": "4"}), 4),
        (Reply(429, [{"error": {"code": 429, "message": "wait", "details": [{"retryDelay": "34s"}]}}]), 34),
        (error(429, "wait", {"Retry-After": "Fri, 31 Dec 99999999999999999999 23:59:59 GMT"}), 0.25),
    ],
)
def test_a_wait_is_read_wherever_the_provider_names_it(debate, endpoint, waits, reply, wait):
    endpoint.intercept = first(1, reply)
    assert debate().status == 0 and waits == [pytest.approx(wait, abs=0.15)]


def test_a_wait_past_the_deadline_is_not_sat_out(debate, endpoint, waits):
    endpoint.intercept = always(error(429, "come back tomorrow", {"Retry-After": "86400"}))
    ran = debate()
    assert (ran.status, waits) == (1, [])
    assert all(words in ran.err for words in ("come back tomorrow", "86,400 s", "--timeout"))


def test_a_rate_limit_that_names_no_wait_is_given_about_a_minute(debate, endpoint, waits):
    endpoint.intercept = always(error(429, "slow down"))
    assert debate().status == 1
    assert 53 < sum(waits) < 90


def hang(received):
    received.handler.rfile.read(1)  # until the client hangs up
    return False


def trickle(received):
    received.handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
    while True:
        received.handler.wfile.write(b" ")
        time.sleep(0.02)


@pytest.mark.parametrize("stall", [hang, trickle])
def test_one_stalled_call_is_survived(debate, endpoint, stall):
    debate()  # so that no import falls within the short deadline
    endpoint.intercept = first(1, stall, "verdict")
    ran = debate("--timeout", "3", "--json")
    assert ran.json["status"] == "complete"
    assert "timed out: no reply in 1.8 s; trying again" in ran.err


def test_a_model_that_never_answers_ends_at_the_deadline():
    over = threading.Event()
    with pytest.raises(CouncilRunError, match=r"timed out.*0\.2 s that --timeout allows"):
        convene(QUESTION, model=ScriptedModel(lambda call: over.wait(30) and None), timeout=0.2)
    over.set()


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (error(401, "Incorrect API key provided"), "COUNCIL_API_KEY"),
        (error(403, "This key is disabled"), "rejected"),
        (error(404, "The model `scripted` does not exist"), "--model"),
        (error(400, "scripted is not a valid model ID"), "--model"),
        (error(402, "Insufficient Balance"), "Add credit"),
        (error(429, "You exceeded your quota", code="insufficient_quota"), "Add credit"),
        (error(200, "Top up first", code=402), "Add credit"),
        (error(429, "Your account is not active", code="billing_not_active"), "Add credit"),
        (error(429, "Your prepayment credits are depleted"), "Add credit"),
        (error(403, "Key limit exceeded (total limit)"), "raise its limit"),
        (error(400, "You have reached your specified API usage limits"), "raise its limit"),
        (error(429, "The input or output tokens must be reduced"), "even one request"),
        (error(429, "Quota exceeded for metric: free_tier_requests, limit: 0"), "even one request"),
        (error(403, "Country, region, or territory not supported"), "was denied"),
        (error(400, "Provider returned error", metadata={"raw": "API key expired"}), "rejected"),
        (error(400, "Too long by far", code="context_length_exceeded"), "fewer sources"),
        (error(500, "the request exceeds the available context size"), "fewer sources"),
        (error(413, "Request Entity Too Large"), "fewer sources"),
    ],
)
def test_a_fault_that_will_not_pass_stops_at_once_with_the_providers_reason(debate, endpoint, reply, words):
    endpoint.intercept = always(reply)
    ran = debate()
    assert (ran.status, ran.out, len(endpoint.requests)) == (1, "", 1)
    assert ran.err.count(reply.body["error"]["message"]) == 1
    assert words in ran.err and "council resume" in ran.err


def test_credit_that_runs_out_mid_step_keeps_the_turns_already_paid_for(debate, council, endpoint):
    endpoint.intercept = first(1, error(402, "Insufficient Balance"), "turn")
    failed = debate("--json").json
    assert (failed["status"], failed["verdict"]) == ("failed", None)
    endpoint.requests.clear()
    result = council("resume", "last", *endpoint.flags, "--json").json
    assert [step_of(request) for request in endpoint.requests] == ["turn", "verdict"]
    assert (result["status"], result["tally"]["final"]) == ("complete", {"APPROVE": 3})


def test_spent_credit_ends_the_waits_of_the_other_members(debate, endpoint):
    def intercept(received):
        if "You are Sentinel" in received.prompt:
            return error(402, "Insufficient Balance")
        return error(429, "wait", {"Retry-After": "300"}) if step_of(received) == "turn" else None

    endpoint.intercept = intercept
    ran = debate()
    assert (ran.status, len(endpoint.requests)) == (1, 4) and "Insufficient Balance" in ran.err


def test_spent_credit_spares_the_turns_that_are_queued(debate, council, endpoint):
    endpoint.intercept = always(error(402, "Insufficient Balance"), "turn")
    assert (debate("--concurrency", "1").status, len(endpoint.requests)) == (1, 2)
    endpoint.intercept = None
    assert council("resume", "last", *endpoint.flags, "--json").json["tally"]["final"] == {"APPROVE": 3}


def test_one_models_spent_credit_does_not_end_the_retries_of_another(debate, endpoint):
    busy = first(2, error(429, "wait", {"Retry-After": "0.2"}), "turn")
    endpoint.intercept = lambda r: error(402, "no credit") if r.body["model"] == "odd" else busy(r)
    turns = debate("--member-model", "sentinel=odd", "--json").json["turns"]
    assert [turn["member"] for turn in turns if turn["status"] == "no_response"] == ["sentinel"]


def test_a_minority_report_that_finds_no_credit_is_named_above_the_verdict(council, endpoint):
    def intercept(received):
        asked.model = received.body["model"]
        return error(402, "no credit") if set(received.schema["properties"]) == {"text"} else None

    asked = threading.local()
    endpoint.script = lambda call: {"stance": "B", "confidence": 3} if asked.model == "doubter" else None
    endpoint.intercept = intercept
    result = council(QUESTION, *endpoint.flags, "--member-model", "skeptic=doubter", "--json").json
    assert result["status"] == "partial" and result["verdict"]
    assert any("minority report of skeptic is missing" in w and "no credit" in w for w in result["warnings"])


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(200, completion("", refusal="I cannot help with that")), "refused: I cannot help with that"),
        (Reply(200, completion("", finish_reason="content_filter")), "refused"),
        (error(403, "Your input was flagged by moderation"), "content filter"),
        (Reply(200, completion('{"argument": "It', finish_reason="length")), "cut at the token limit"),
        (Reply(200, completion("I approve.")), "no JSON"),
    ],
)
def test_a_member_with_no_usable_reply_is_named_above_a_partial_verdict(
    debate, council, endpoint, reply, words
):
    endpoint.intercept = lambda received: reply if received.body["model"] == "odd" else None
    result = debate("--member-model", "sentinel=odd", "--json").json
    assert result["status"] == "partial"
    assert result["tally"] == {"blind": {"APPROVE": 2}, "final": {"APPROVE": 2}, "no_response": ["sentinel"]}
    report = council("show", "last").out
    assert report.index(words) < report.index(result["verdict"]["summary"])


@pytest.mark.parametrize(("counted", "status"), [(4096, "partial"), (None, "complete"), (10, "complete")])
def test_a_prompt_that_the_server_silently_cut_is_reported(debate, endpoint, workspace, counted, status):
    def intercept(received):
        body = completion(Call(received.prompt, received.schema).answer(None), received.prompt)
        body["usage"]["prompt_tokens"] = counted or body["usage"]["prompt_tokens"]
        return Reply(200, body)

    endpoint.intercept = intercept
    (workspace / "plan.txt").write_text("One line of a long plan.\n" * 1000)
    result = debate("-f", "plan.txt", "--json").json
    assert result["status"] == status
    assert ("truncated the prompt" in json.dumps(result["warnings"])) == (status == "partial")


def test_a_chinese_source_is_not_taken_for_a_cut_prompt():
    sources = [{"name": "plan", "text": "我们的数据库每月增长百分之十。" * 1000}]
    result = convene("迁移吗?", mode="vote", model=ScriptedModel(), sources=sources)
    assert (result.status, result.warnings) == ("complete", [])


def refusing_the_sentinel(received):
    return error(400, "Invalid prompt") if "You are Sentinel" in received.prompt else None


def test_a_request_refused_for_one_member_costs_only_that_turn(debate, endpoint):
    endpoint.intercept = refusing_the_sentinel
    result = debate("--json").json
    assert (result["status"], result["tally"]["no_response"]) == ("partial", ["sentinel"])
    assert "Invalid prompt" in result["warnings"][0]


def test_so_it_does_when_that_member_is_the_first_to_speak_after_a_resume(debate, council, endpoint):
    endpoint.intercept = lambda received: refusing_the_sentinel(received) and error(402, "no credit")
    assert debate().status == 1
    endpoint.intercept = refusing_the_sentinel
    assert council("resume", "last", *endpoint.flags, "--json").json["status"] == "partial"


def test_a_refusal_from_a_model_that_has_never_answered_stops_the_run(debate, endpoint):
    endpoint.intercept = refusing_the_sentinel
    ran = debate("--member-model", "sentinel=odd")
    assert ran.status == 1 and "Invalid prompt" in ran.err


def silencing(*members, round_number=None):
    def script(call):
        if call.member in members and round_number in (None, call.round):
            raise RuntimeError("down")

    return ScriptedModel(script)


@pytest.mark.parametrize(
    ("mode", "members", "silent", "fails"),
    [
        ("vote", "architect,sentinel,tracer,operator", ["tracer", "operator"], False),
        ("vote", "architect,sentinel,tracer", ["sentinel", "tracer"], True),
        ("vote", "architect", ["architect"], True),
        ("duel", "strategist,devil", ["devil"], True),
    ],
)
def test_a_step_needs_half_of_its_speakers_and_a_duel_both(mode, members, silent, fails):
    try:
        result = convene(QUESTION, mode=mode, members=members, model=silencing(*silent))
    except CouncilRunError as failure:
        result = failure.result
    assert (result.status, result.verdict is None) == ("failed" if fails else "partial", fails)
    assert ("No quorum" in (result.error or "")) == fails
    assert sorted(turn.member for turn in result.turns if turn.status == "no_response") == sorted(silent)


def test_resuming_after_a_lost_quorum_asks_only_the_silent():
    with pytest.raises(CouncilRunError):
        convene(QUESTION, model=silencing("skeptic", "realist", "customer", round_number=3), store=True)
    model = ScriptedModel()
    result = resume("last", model=model)
    assert sorted(call.member or call.step for call in model.calls) == [
        "customer",
        "moderate",
        "realist",
        "skeptic",
    ]
    assert (result.status, len(result.turns), result.usage.calls) == ("complete", 15, 17)


def test_a_failed_moderator_leaves_the_transcript_and_resume_asks_only_it(debate, council, endpoint):
    endpoint.intercept = always(error(500, "oops"), "verdict")
    ran = debate()
    failed = council("show", "last", "--json").json
    assert (ran.status, failed["verdict"], failed["tally"]["final"]) == (1, None, {"APPROVE": 3})
    assert "no verdict" in ran.out.lower() and "## Verdict" not in ran.out
    assert all(turn["argument"] in ran.out for turn in failed["turns"])

    assert council("resume", "last", *endpoint.flags).status == 1
    endpoint.intercept = None
    endpoint.requests.clear()
    result = council(*ran.err.rpartition("To go on: council ")[2].split(), "--json").json
    assert [step_of(request) for request in endpoint.requests] == ["verdict"]
    assert (result["status"], result["turns"]) == ("complete", failed["turns"])


def test_a_server_that_goes_away_mid_debate_is_waited_for(debate, endpoint):
    def close(received):
        if step_of(received) == "map":
            endpoint.shutdown()
            endpoint.socket.shutdown(2)  # refuses connections, but the port stays ours

    endpoint.intercept = close
    assert "tried 7 times" in debate("--json").json["error"]
