"""The authentication example that the Aegra set-up uses."""

import asyncio
import runpy
from pathlib import Path

import pytest
from langgraph_sdk import Auth

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "scripts/aegra/auth.py"))


def identify(authorization):
    return asyncio.run(EXAMPLE["authenticate"]({"authorization": authorization}))["identity"]


def test_each_token_is_its_own_identity(monkeypatch):
    monkeypatch.setenv("COUNCIL_SERVER_TOKENS", "web:abc, batch:x:y")
    assert (identify("Bearer abc"), identify("bearer x:y")) == ("web", "batch")


@pytest.mark.parametrize("tokens", ["", "web:", "web", "web:abc"])
@pytest.mark.parametrize("authorization", ["", "Bearer ", "Bearer web", "Bearer ab", "Bearer é", "Basic abc"])
def test_anything_else_is_refused(monkeypatch, tokens, authorization):
    monkeypatch.setenv("COUNCIL_SERVER_TOKENS", tokens)
    with pytest.raises(Auth.exceptions.HTTPException) as refusal:
        identify(authorization)
    assert refusal.value.status_code == 401


@pytest.mark.parametrize(
    ("handler", "allowed", "refused"),
    [
        ("refuse_state_edits", {"run_id": "to cancel"}, {"values": {"sources": []}}),
        ("refuse_commands", {"input": {}, "command": None}, {"command": {"update": {"calls": []}}}),
        ("refuse_commands", {"command": {"resume": "Yes"}}, {"command": {"resume": "Yes", "goto": "turn"}}),
        ("refuse_commands", {"params": {"input": {}}}, {"params": {"goto": "turn"}}),
    ],
)
def test_a_caller_gives_input_and_never_state(handler, allowed, refused):
    asyncio.run(EXAMPLE[handler](None, allowed))
    with pytest.raises(Auth.exceptions.HTTPException) as refusal:
        asyncio.run(EXAMPLE[handler](None, refused))
    assert refusal.value.status_code == 403
