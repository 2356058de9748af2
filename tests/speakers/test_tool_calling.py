"""Look-ups through each provider's real client, against a server that keeps that provider's rules."""

import json
from functools import partial

import pytest
import tool_servers
from debating import QUESTION, write
from endpoint import Reply, completion
from langchain_openai import ChatOpenAI
from looking import ALONE, shop
from reliability_support import always, error, first, start_process
from tool_servers import keeping_rules

from council_graph import convene

FLAGS = [QUESTION, "-m", "vote", "--members", "architect", "--explore", "shop", "--max-lookups", 3, "--json"]
PLAYED = {
    "openai:m": tool_servers.openai,
    "anthropic:m": tool_servers.anthropic,
    "google:gemini-3-pro": tool_servers.google,
    "deepseek:m": partial(tool_servers.openai, extras={"reasoning_content": "Look first."}),
    "openrouter:m": partial(tool_servers.openai, extras={"reasoning_details": [{"data": "sealed"}]}),
    "ollama:m": partial(
        tool_servers.openai, extras={"extra_content": {"google": {"thought_signature": "s"}}}
    ),
}


@pytest.fixture(autouse=True)
def project_and_keys(monkeypatch):
    shop()
    monkeypatch.setenv("COUNCIL_API_KEY", "test-key")


def tools_used(result):
    return [lookup["tool"] for lookup in result["turns"][0]["lookups"]]


@pytest.mark.parametrize("sources", [[], ["-f", "long.md"]], ids=["short", "cached"])
@pytest.mark.parametrize("model", PLAYED)
def test_parallel_calls_a_second_look_and_the_limit_break_no_rule(council, homes, model, sources):
    write("long.md", "A paragraph of the plan.\n" * 1000)
    homes.intercept = keeping_rules(PLAYED[model])
    ran = council(*FLAGS, *sources, "--model", model)
    assert homes.intercept.refusals == [] and ran.json["status"] == "complete"
    assert tools_used(ran.json) == ["search_files", "read_file", "read_file"]
    assert ran.json["usage"]["calls"] == len(homes.requests) == 9
    assert "architect: read shop/checkout.py" in ran.err


@pytest.mark.parametrize("model", list(PLAYED)[:3])
def test_a_repair_and_a_retry_amid_look_ups_break_none_either(council, homes, model):
    def flawed(received):
        reply = PLAYED[model](received)
        if "Correction needed" not in json.dumps(received.body):
            reply.body = json.loads(
                json.dumps(reply.body).replace('\\"confidence\\": 7', '\\"confidence\\": 70')
            )
        return error(503, "Busy", code=503) if len(homes.requests) == 2 else reply

    homes.intercept = keeping_rules(flawed)
    result = council(*FLAGS, "--model", model).json
    assert homes.intercept.refusals == [] and result["status"] == "complete"
    assert (len(tools_used(result)), result["usage"]["calls"]) == (3, 11)


def test_a_reasoning_model_is_moved_once_to_the_api_that_takes_tools(council, homes):
    homes.intercept = keeping_rules(tool_servers.openai_reasoning)
    result = council(*FLAGS, "--model", "openai:gpt-5.6-luna").json
    assert (result["status"], len(tools_used(result)), len(homes.intercept.refusals)) == ("complete", 3, 1)
    assert all(request.body["store"] is False for request in homes.requests[1:])


def test_the_callers_own_model_keeps_what_was_bound_to_it(endpoint):
    endpoint.intercept = keeping_rules(tool_servers.openai)
    model = ChatOpenAI(model="m", base_url=endpoint.url, api_key="k").bind(seed=4).with_retry()
    assert convene(QUESTION, model=model, explore="shop", max_lookups=2, **ALONE).turns[0].lookups
    assert {request.body["seed"] for request in endpoint.requests} == {4}


def test_arguments_that_are_not_json_are_answered_like_any_call(council, homes):
    call = {"id": "c", "type": "function", "function": {"name": "read_file", "arguments": '{"path": '}}
    broken = first(1, Reply(200, completion("", finish_reason="tool_calls", tool_calls=[call])))
    played = keeping_rules(tool_servers.openai)
    homes.intercept = lambda received: broken(received) or played(received)
    assert council(*FLAGS, "--model", "openai:m").json["status"] == "complete" and played.refusals == []
    assert "not a JSON object" in homes.requests[1].body["messages"][-1]["content"]


@pytest.mark.parametrize(
    "reply",
    [
        error(400, "library/gemma3:1b does not support tools"),
        error(404, "No endpoints found that support tool use."),
        error(500, "tools param requires --jinja flag"),
        error(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        error(400, "Function calling is not enabled for this model"),
        error(400, "Unsupported parameter: 'tools' is not supported with this model."),
    ],
)
def test_a_model_that_cannot_call_tools_says_so_at_once(council, homes, reply):
    homes.intercept = always(reply)
    ran = council(*FLAGS, "--model", "ollama:m")
    assert (ran.status, len(homes.requests)) == (1, 1) and "cannot call tools" in ran.json["error"]


def test_results_that_overflow_the_context_cost_only_themselves(council, homes):
    def small(received):
        if "tools" not in received.body:
            return None
        too_long = len(received.body["messages"]) > 4
        return (
            error(400, "No.", code="context_length_exceeded") if too_long else tool_servers.openai(received)
        )

    homes.intercept = small
    result = council(*FLAGS, "--model", "openai:m").json
    assert result["status"] == "complete" and "cut short" in result["warnings"][0]
    assert "percent=15" in homes.requests[-1].prompt


def test_a_killed_run_repeats_no_finished_turn_and_goes_on_looking(council, endpoint):
    def killing(received):
        if "You are the moderator. " in json.dumps(received.body) and process.poll() is None:
            process.kill()
            return False
        return tool_servers.openai(received)

    endpoint.intercept = killing
    process = start_process(*FLAGS, *endpoint.flags)
    process.communicate()
    endpoint.requests.clear()
    result = council("resume", "last", *endpoint.flags, "--json").json
    assert (len(endpoint.requests), len(tools_used(result)), len(result["verdict"]["lookups"])) == (3, 3, 6)
