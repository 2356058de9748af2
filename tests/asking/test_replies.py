"""Replies as models and servers really send them: each is read whole, or asked for again."""

import json
import re
import sys
from contextlib import suppress

import pytest
from endpoint import Reply, completion
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_openai import ChatOpenAI
from reliability_support import QUESTION, SMALL, SMALL_CALLS, always, error, first, step_of
from scripted import Call, ScriptedModel

from council_graph import convene
from council_graph.asking.reading import Unreadable, find_object
from council_graph.prompting.schemas import object_of

TEXT = {"type": "string"}
EVIDENCE = {"type": "array", "items": object_of({"claim": TEXT})}
SCHEMA = object_of({"argument": TEXT, "evidence": EVIDENCE, "stance": TEXT, "crux": TEXT})
SAID = {
    "argument": "It costs too much.",
    "evidence": [{"claim": "The quote was high.", "source": "memory"}],
    "stance": "REJECT",
    "confidence": 8,
    "crux": "A lower price.",
}
WHOLE = json.dumps(SAID)
OTHERWISE = json.dumps(SAID | {"stance": "APPROVE"})


def heard(text):
    """The turn of a member who says `text` and, if asked again, `WHOLE`; and what it was then told."""

    def script(call):
        return (WHOLE if call.is_repair else text) if call.step == "vote" else None

    model = ScriptedModel(script)
    (turn,) = convene(QUESTION, mode="vote", members="sentinel", model=model).turns
    return turn, "".join(call.prompt.partition("# Correction needed")[2] for call in model.calls)


def is_as_said(turn):
    read = (turn.argument, turn.evidence[0].claim, turn.stance, turn.confidence, turn.crux)
    return read == (SAID["argument"], "The quote was high.", "REJECT", 8, SAID["crux"])


def answer(received):
    return Call(received.prompt, received.schema).answer(None)


@pytest.fixture
def debate(council, endpoint):
    return lambda *flags: council(QUESTION, *SMALL, *endpoint.flags, "--json", *flags)


@pytest.mark.parametrize("latex", [r"3 \times 4", r"\frac{1}{2} \text{ a year}", r"2 \times 3 \approx 6"])
def test_latex_with_single_backslashes_is_read_as_written(latex):
    turn, correction = heard(WHOLE.replace(SAID["argument"], rf"{latex}\n\ttimes = 2"))
    assert (turn.argument, correction) == (f"{latex}\n\ttimes = 2", "")


WRAPPINGS = [
    "```json\n%s\n```",
    '<think>Perhaps {"stance": "APPROVE", "confidence": 1}? No. {</think>\n%s',
    '[THINK]Perhaps {"stance": "APPROVE"}?[/THINK]%s',
    "The template opened my thinking for me.</think>```\n%s\n```",
    'Here it is {as asked}:\n\n%s\n\nI would APPROVE anything like {"a": 1}.',
    '{"reply": %s}',
    '{"type": "object", "properties": %s}',
    '{"name": "reply", "arguments": %s}',
    "[%s]",
    "%s}",
    f"It must follow this schema:\n{json.dumps(SCHEMA)}\n%s",
]
ENVELOPES = [
    '{"type": "result", "subtype": "success", "is_error": false, "result": %s, "usage": {"output_tokens": 9}}',
    '{"response": %s, "stats": {"models": {}}}',
    '{"type": "thread.started"}\n{"type": "item.completed", "item": {"type": "agent_message", "text": %s}}',
    '[{"type": "system"}, {"type": "result", "result": %s}]',
]


@pytest.mark.parametrize(
    "text",
    [
        *(wrapping % WHOLE for wrapping in WRAPPINGS),
        *(envelope % json.dumps(f"Here:\n```json\n{WHOLE}\n```") for envelope in ENVELOPES),
        json.dumps(WHOLE),
        f"{WHOLE}\nOnce more: {WHOLE}",
        json.dumps(SCHEMA | SAID),
        WHOLE[:-1] + ",}",
        repr(SAID | {"alternative": None}),
        json.dumps(SAID | {"evidence": json.dumps(SAID["evidence"])}),
        json.dumps(SAID | {"evidence": [json.dumps(SAID["evidence"][0])]}),
        json.dumps(SAID | {"evidence": [{"properties": SAID["evidence"][0]}]}),
        *(json.dumps(SAID | {"confidence": score}) for score in ("8/10", "8 out of 10", 7.5, "8.2", " 8 ")),
    ],
)
def test_a_reply_in_an_odd_shape_is_read_without_a_repair(text):
    turn, told = heard(text)
    assert is_as_said(turn) and not told


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (WHOLE.replace("It costs", 'The screen is 27", and it costs'), "escape quotation marks"),
        (WHOLE.replace("It costs", 'The screen is 27", note: "it costs'), "escape quotation marks"),
        (WHOLE.replace("A lower price.", 'A 27"} screen at a lower price.'), "escape quotation marks"),
        (f"{WHOLE} Otherwise I would have said {OTHERWISE}", "more than one answer"),
        (f'{OTHERWISE} Correction: {{"stance": "REJECT"}}', "more than one answer"),
        (f'{OTHERWISE} No, make that "stance": "REJECT"', "after the end"),
        (f"[{WHOLE}, {OTHERWISE}]", "more than one answer"),
        (ENVELOPES[0] % json.dumps(f"{WHOLE} or {OTHERWISE}"), "more than one answer"),
        (f"{WHOLE[:-1]},}} Otherwise I would have said {OTHERWISE}", "not one valid JSON object"),
        (f"{OTHERWISE} No, rather {WHOLE[:-20]}", "stops before its end"),
        (WHOLE[:-1] + ', "stance": "APPROVE"}', "each field once"),
        *((json.dumps(SAID | {"confidence": score}), "1 to 10") for score in (0.8, "4/5", "8/100", 80, True)),
    ],
)
def test_a_reply_that_could_be_misread_is_asked_for_again(text, words):
    turn, told = heard(text)
    assert is_as_said(turn) and words in told


def test_quotation_marks_that_can_be_mended_keep_every_word():
    turn, told = heard(WHOLE.replace("It costs", 'They said "no" as\\nit costs'))
    assert (turn.argument, told) == ('They said "no" as\nit costs too much.', "")


def test_the_members_of_a_lightweight_reply_may_be_strings():
    def script(call):
        return (
            json.dumps({"properties": dict.fromkeys(call.schema["properties"], WHOLE)})
            if call.round
            else None
        )

    model = ScriptedModel(script)
    result = convene(QUESTION, mode="vote", members="sentinel,tracer", lightweight=True, model=model)
    assert (result.tally.final, len(model.calls)) == ({"REJECT": 2}, 3)


@given(st.text(), st.sampled_from(WRAPPINGS), st.sampled_from([None, *ENVELOPES]))
def test_any_text_survives_any_wrapping(text, wrapping, envelope):
    reply = {"argument": text, "stance": "A"}
    if envelope:
        assert find_object(envelope % json.dumps(json.dumps(reply)), SCHEMA) == reply
    assert find_object(wrapping % json.dumps(reply), SCHEMA) == reply


@given(st.text(), st.data())
def test_a_cut_reply_is_never_completed(text, data):
    whole = json.dumps({"argument": text, "evidence": [{"claim": "c"}], "stance": "A"})
    with pytest.raises(Unreadable):
        find_object(whole[: data.draw(st.integers(0, len(whole) - 1))], SCHEMA)


STRAYS = [
    " ",
    ", ",
    ": ",
    '"',
    '" ',
    ' "',
    '", ',
    '"}',
    '"]',
    "{",
    "}",
    "[",
    "]",
    "'",
    "\n",
    "\\",
    " // ",
    " # ",
    "”",
]
SLIPS = st.lists(st.sampled_from(STRAYS), min_size=1, max_size=5)


@settings(max_examples=2000)
@given(SLIPS, SLIPS, SLIPS, st.sampled_from(["", ","]))
def test_a_mended_reply_never_loses_words(argument, claim, crux, comma):
    def unescaped(name, strays):
        return name + "".join(f"{stray}{name}{number}" for number, stray in enumerate(strays))

    fields = unescaped("甲", argument), unescaped("Word", claim), unescaped("$", crux), comma
    text = '{"argument": "%s", "evidence": [{"claim": "%s"}], "stance": "A", "crux": "%s"%s}' % fields  # noqa: UP031
    with suppress(Unreadable):
        reply = find_object(text, SCHEMA)
        claims = [item.get("claim") if isinstance(item, dict) else item for item in reply.get("evidence", [])]
        kept = str([reply.get("argument"), claims, reply.get("crux")])
        word = r"(?:甲|Word|\$)\d?"
        assert re.findall(word, kept) == re.findall(word, text)


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_a_command_may_print_an_envelope(debate, workspace, envelope):
    (workspace / "agent.py").write_text(
        f"import sys\nsys.stdin.read()\nprint({envelope % json.dumps(WHOLE)!r})"
    )
    result = debate("--member-model", f"sentinel=cmd:{sys.executable} -I agent.py").json
    assert (result["tally"]["final"], result["usage"]["calls"]) == ({"APPROVE": 2, "REJECT": 1}, SMALL_CALLS)


def test_an_envelope_is_not_taken_for_a_reply_with_a_field_of_the_same_name():
    printed = '{"type": "reasoning", "text": "Hm."}\n' + ENVELOPES[2] % json.dumps('{"text": "I dissent."}')
    assert find_object(printed, object_of({"text": TEXT})) == {"text": "I dissent."}


@pytest.mark.parametrize(
    "message",
    [
        lambda text: {"content": "", "reasoning_content": text},
        lambda text: {"content": None, "reasoning": f"Let me see. {text}"},
        lambda text: {"content": text, "reasoning_content": OTHERWISE},
        lambda text: {"content": text, "role": None},
        lambda text: {"content": text, "role": "model"},
    ],
)
def test_the_answer_is_found_in_a_loosely_written_message(debate, endpoint, message):
    endpoint.intercept = always(lambda received: Reply(200, completion("", **message(answer(received)))))
    result = debate().json
    assert (result["status"], result["tally"]["final"]) == ("complete", {"APPROVE": 3})
    assert len(endpoint.requests) == SMALL_CALLS


def event_stream(received):
    text, usage = answer(received), {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    deltas = [({"role": "assistant", "content": text[:9]}, None), ({"content": text[9:]}, None), ({}, "stop")]
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": end}]} for delta, end in deltas]
    common = {"id": "r", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
    events = [*(json.dumps(common | chunk) for chunk in [*chunks, {"choices": [], "usage": usage}]), "[DONE]"]
    body = "".join(f"data: {event}\n\n" for event in events)
    return Reply(200, body.encode(), {"Content-Type": "text/event-stream"})


@pytest.mark.parametrize(
    "refusal",
    [
        None,
        error(400, "Stream must be set to true"),
        error(400, "This model only support stream mode, please enable the stream parameter"),
        error(400, "Invalid value", param="stream"),
    ],
)
def test_a_server_that_only_streams_is_read(debate, endpoint, refusal):
    endpoint.intercept = lambda received: (
        (not received.body.get("stream") and refusal) or event_stream(received)
    )
    result = debate().json
    assert (result["status"], result["usage"]["input_tokens"]) == ("complete", 100 * SMALL_CALLS)
    assert ["response_format" in request.body for request in endpoint.requests] == [True] * (1 + SMALL_CALLS)


def test_so_it_is_through_a_model_of_the_callers(endpoint):
    endpoint.intercept = event_stream
    model = ChatOpenAI(model="m", base_url=endpoint.url, api_key="k", max_retries=0)
    assert convene(QUESTION, mode="vote", members="sentinel", model=model).status == "complete"


@pytest.mark.parametrize("provider", ["anthropic", "google"])
def test_a_stream_that_another_client_cannot_read_is_named(council, homes, monkeypatch, provider):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "test-key")
    homes.intercept = event_stream
    ran = council(QUESTION, *SMALL, "--model", f"{provider}:m")
    assert (ran.status, len(homes.requests), ran.err.count("event stream")) == (1, 1, 1)


def padded(received):
    """As vLLM under a schema: white space for as long as it is allowed."""
    if "response_format" in received.body and step_of(received) == "verdict":
        return Reply(
            200, completion('{"reasons":' + " \n" * received.body["max_tokens"], finish_reason="length")
        )
    return None


def test_endless_white_space_is_capped_and_the_call_is_tried_without_the_schema(debate, endpoint):
    endpoint.intercept = padded
    assert debate().json["status"] == "complete"
    assert ["response_format" in request.body for request in endpoint.requests] == [True] * SMALL_CALLS + [
        False
    ]
    assert [request.body["max_tokens"] for request in endpoint.requests[-2:]] == [16_000, 32_000]


def test_so_it_is_when_replies_stay_blank(debate, endpoint):
    endpoint.intercept = lambda received: padded(received) and Reply(200, completion(" \n"))
    assert debate().json["status"] == "complete"


def test_so_it_is_when_the_deadline_comes_before_the_cap(debate, endpoint):
    def pad_slowly(received):
        if padded(received):
            received.handler.rfile.read(1)  # until the client hangs up
            return False
        return None

    debate()  # so that no import falls within the short deadline
    endpoint.intercept = pad_slowly
    assert debate("--timeout", "3").json["status"] == "complete"


@pytest.mark.parametrize(
    "words", ["content filter", "context length", "invalid api key", "insufficient_quota"]
)
@pytest.mark.parametrize("relayed", [False, True])
def test_a_failed_generation_is_judged_by_its_code_and_never_by_the_models_words(
    debate, endpoint, words, relayed
):
    said = {"code": "json_validate_failed", "failed_generation": f'{{"argument": "The {words} is'}
    refusal = error(400, f"Generated JSON does not match the expected schema: {words}", **said)
    if relayed:
        refusal = error(400, "Provider returned error", metadata={"raw": json.dumps(refusal.body)})
    endpoint.intercept = first(1, refusal)
    assert debate().json["status"] == "complete"
    assert ["response_format" in request.body for request in endpoint.requests[:3]] == [True, False, True]


def test_an_error_that_echoes_the_prompt_is_not_judged_by_it(debate, endpoint):
    detail = [
        {"loc": ["body", "messages"], "msg": "Bad value", "input": "our content policy and credit balance"}
    ]
    endpoint.intercept = always(Reply(422, {"detail": detail}))
    assert "refused the request (HTTP 422: Bad value)" in debate().json["error"]
