"""The asker's side: questions, notes, follow-ups that undermine, outcomes, recall and sharing."""

from datetime import date

import pytest
from debating import write
from mcp_client import SMALL, Refused, connected, reply_to, run_of, status_of

QUESTIONS = [{"text": "How many writes a second?", "assumption": "Under fifty."}]
DECISION = SMALL | {"question": "Should the billing service move from SQLite to Postgres this quarter?"}


@pytest.fixture
def call():
    with connected() as connection:
        yield connection


@pytest.mark.parametrize(
    ("reply", "seen"),
    [({"note": "Nine hundred."}, "Nine hundred."), ({"skip": ["questions"]}, "Under fifty.")],
)
def test_the_council_asks_the_user_first(call, reply, seen):
    run = run_of(call("convene", **SMALL, ask=True))
    asked = call("answer", run=run, answers=[reply_to(run, "map-1", questions=QUESTIONS)])
    assert "1. How many writes a second?" in asked and "Under fifty." in asked and "Do not guess" in asked
    assert call("result", run=run) == asked
    prompt = call("answer", run=run, **reply)
    assert seen in prompt and status_of(call.finish(prompt)) == "complete"


def test_a_note_and_a_file_reach_the_waiting_prompt(call, tmp_path):
    run = run_of(call("convene", **SMALL))
    call("answer", run=run, answers=[reply_to(run, "map-1")])
    with pytest.raises(Refused, match="no file or folder"):
        call("answer", run=run, files=[str(write(tmp_path / "outside.txt", "Plums."))])
    prompt = call("answer", run=run, note="We hired.", files=[str(write("load.txt", "Writes doubled."))])
    assert "We hired." in prompt and "Writes doubled." in prompt
    call.finish(prompt)
    with pytest.raises(Refused, match="already has its verdict"):
        call("answer", run=run, note="Too late.")


def test_a_follow_up_that_undermines_the_verdict_says_so_above_it(call):
    call.finish(call("convene", **SMALL), lambda asked: {"advice": "Stay."})
    answer = call.finish(call("followup", run="last", text="Why?"), lambda asked: {"affects_verdict": True})
    assert "This undermines the verdict." in answer and "the tool revisit" in answer
    assert "undermines this verdict" in call("result", run="last").partition("Stay.")[0]


def test_a_decision_falls_due_gets_its_outcome_and_is_recalled_only_when_asked(call, council):
    assert call("list_decisions") == "There is no such run."
    run = run_of(call.finish(call("convene", **DECISION), lambda asked: {"review_on": str(date.today())}))
    assert run in call("list_decisions", due=True) and run in call("list_decisions", words="billing")
    assert run not in call("list_decisions", words="plums")
    assert "went badly" in call("outcome", run=run, text="We lost a day of invoices.", went="badly")
    assert call("list_decisions", due=True) == "No decision is waiting for its outcome."
    assert call("list_decisions", record=True) == council("list", "--record").out
    assert call("result", run=run, format="adr") == council("show", run, "--format", "adr").out
    assert (
        call("result", run=run, format="markdown", verdict_only=True)
        == council("show", run, "--verdict-only").out
    )
    assert council("show", run, "--json").json["outcomes"][0]["text"] == "We lost a day of invoices."
    unasked = call("convene", **DECISION)
    assert f"past runs {run} look related" in unasked and "invoices" not in unasked
    assert run not in call("convene", **DECISION, recall=False)
    assert "We lost a day of invoices." in call("convene", **DECISION, recall=True)
