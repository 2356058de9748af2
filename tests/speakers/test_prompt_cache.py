"""Providers that charge for cache writes, played by a server that keeps the rules in their guides."""

import json
from pathlib import Path

import pytest
from endpoint import Reply, completion
from reliability_support import QUESTION, SMALL, SMALL_CALLS, error
from scripted import Call, schema_in

GPT, CLAUDE = "openai:gpt-5.6-luna", "anthropic:claude-haiku-4-5"
# Dollars for a million tokens: plain, written to the cache, read from it, and out.
RATES = {GPT: (0.2, 0.25, 0.02, 1.2), CLAUDE: (1, 1.25, 0.1, 5)}


class Provider:
    """A marked start is written once and then read, but only under the same schema."""

    def __init__(self, script=None):
        self.script, self.cache, self.tokens = script, set(), []

    def __call__(self, received):
        body, content = received.body, received.body["messages"][0]["content"]
        blocks = [{"text": content}] if isinstance(content, str) else content
        prompt, claude = received.prompt, "claude" in body["model"]
        marked = blocks[0]["text"] if {"cache_control", "prompt_cache_breakpoint"} & blocks[0].keys() else ""
        if not claude and body.get("prompt_cache_options") != {"mode": "explicit"}:
            marked = prompt
        entry = (json.dumps(schema_sent(received)), marked)
        read, written = (len(marked) // 4, 0) if entry in self.cache else (0, len(marked) // 4)
        self.cache.add(entry)
        text = Call(prompt, received.schema if schema_sent(received) else schema_in(prompt)).answer(
            self.script
        )
        plain, out = len(prompt) // 4 - read - written, len(text) // 4
        self.tokens.append((plain, written, read, out))
        if not claude:
            reply = completion(text, prompt)
            reply["usage"]["prompt_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
            return Reply(200, reply)
        usage = {
            "input_tokens": plain,
            "output_tokens": out,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "cache_creation": {"ephemeral_5m_input_tokens": written, "ephemeral_1h_input_tokens": 0},
        }
        message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "stop_reason": "end_turn"}
        return Reply(200, message | {"content": [{"type": "text", "text": text}], "usage": usage})

    def bill(self, model):
        return (
            sum(count * rate for call in self.tokens for count, rate in zip(call, RATES[model], strict=True))
            / 1e6
        )


def schema_sent(received):
    return received.body.get("response_format") or received.body.get("output_config")


@pytest.fixture(autouse=True)
def keys_and_plan(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key")
    Path("plan.md").write_text("".join(f"Step {number} of the migration.\n" for number in range(2000)))


@pytest.mark.parametrize("model", RATES)
def test_a_long_source_is_written_once_and_the_report_gives_the_whole_bill(council, homes, model):
    homes.intercept = provider = Provider()
    result = council(QUESTION, "-m", "review", "-f", "plan.md", "--model", model, "--json").json
    _, written, read, _ = zip(*provider.tokens, strict=True)
    assert written[0] > 10_000 and not any(written[1:])
    assert read[1:] == (written[0],) * 14
    assert (result["status"], result["usage"]["cached_tokens"]) == ("complete", sum(read))
    assert result["usage"]["cost_usd"] == pytest.approx(provider.bill(model), abs=1e-6)


@pytest.mark.parametrize("model", RATES)
def test_a_short_debate_pays_for_no_write_and_keeps_the_strict_schema(council, homes, model):
    homes.intercept = provider = Provider()
    assert council(QUESTION, *SMALL, "--model", model).status == 0
    assert [written for _, written, _, _ in provider.tokens] == [0] * SMALL_CALLS
    assert all(map(schema_sent, homes.requests))


@pytest.mark.parametrize("model", RATES)
def test_a_repair_gets_the_strict_schema_even_with_a_long_source(council, homes, model):
    homes.intercept = Provider(lambda call: "Prose" if len(homes.requests) == 1 else None)
    assert council(QUESTION, *SMALL, "-f", "plan.md", "--model", model).status == 0
    assert [number for number, sent in enumerate(homes.requests) if schema_sent(sent)] == [1]


def test_a_model_that_refuses_the_cache_options_is_asked_without_them(council, homes):
    refusal = error(400, "Unknown parameter: 'prompt_cache_options'")
    homes.intercept = lambda sent: refusal if "prompt_cache" in json.dumps(sent.body) else None
    assert council(QUESTION, *SMALL, "-f", "plan.md", "--model", GPT).status == 0
    assert len(homes.requests) == 1 + SMALL_CALLS


@pytest.mark.parametrize(
    ("model", "elsewhere"), [("openai:gpt-5.5", False), ("openai:gpt-4o", False), (GPT, True)]
)
def test_older_models_and_other_servers_get_no_cache_options(council, homes, endpoint, model, elsewhere):
    address = ["--base-url", endpoint.url] if elsewhere else []
    assert council(QUESTION, *SMALL, "-f", "plan.md", "--model", model, *address).status == 0
    sent = (endpoint if elsewhere else homes).requests
    assert len(sent) == SMALL_CALLS and all(map(schema_sent, sent))
    assert not any("prompt_cache" in json.dumps(request.body) for request in sent)
