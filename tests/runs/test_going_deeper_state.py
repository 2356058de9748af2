"""What a follow-up or a revisit leaves in the store when it fails, waits or is stopped."""

from pathlib import Path

import pytest
from reliability_support import QUESTION, SMALL, answer, error
from scripted import ScriptedModel

from council_graph import convene, followup, resume, revisit
from council_graph.graph.nodes import intake


@pytest.fixture
def finished(council, endpoint, monkeypatch):
    monkeypatch.setenv("COUNCIL_BASE_URL", endpoint.url)
    assert council(QUESTION, *SMALL, "--model", "own").status == 0
    endpoint.requests.clear()


def test_a_followups_model_holds_for_it_and_its_resume_only(council, endpoint, finished):
    endpoint.intercept = lambda r: error(404, "model not found") if r.body["model"] != "own" else None
    assert council("followup", "last", "First?", "--model", "typo").status == 1
    assert council("followup", "last", "Second?").status == 0
    assert council("followup", "last", "Third?", "--model", "other").status == 1
    endpoint.intercept = None
    assert council("resume", "last").status == 0
    assert council("followup", "last", "Fourth?").status == 0
    assert [r.body["model"] for r in endpoint.requests] == ["typo", "own", "other", "other", "own"]


def test_a_followup_that_waits_for_the_host_is_not_discarded_by_the_next(council, finished):
    (request,) = council("followup", "last", "First?", "--model", "host", "--json").json["requests"]
    refused = council("followup", "last", "Second?")
    assert refused.status == 2 and f"--skip {request['id']}" in refused.err
    answer(request)
    assert "First?" in council("resume", "last", "--json", "-q").json["verdict_markdown"]

    (request,) = council("followup", "last", "Dropped?", "--model", "host", "--json").json["requests"]
    council("resume", "last", "--skip", request["id"])
    asked = council("followup", "last", "Second?", "--json").json["followups"]
    assert [each["question"] for each in asked] == ["First?", "Second?"]


def test_a_revisit_stopped_during_intake_resumes(monkeypatch):
    def die(event):
        raise RuntimeError("killed")

    model = ScriptedModel()
    first = convene(QUESTION, mode="vote", model=model, store=True)
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="killed"):
        patch.setattr(intake, "emit", die)
        revisit(first, "It stalled.", model=model)
    again = resume("last", model=model)
    assert (again.status, again.revisit.of, again.revisit.facts) == ("complete", first.run_id, "It stalled.")
    assert again.run_id != first.run_id and Path(".council/runs", again.run_id, "result.json").exists()


@pytest.mark.parametrize("repeats", [1, 1500])
def test_a_lone_surrogate_is_stored_in_text_of_any_length(repeats):
    model, text = ScriptedModel(), "x y " * repeats + "caf\udce9"
    clean = text.replace("\udce9", "?")
    first = convene(text, mode="vote", model=model, sources=[{"name": "a", "text": text}], store=True)
    assert first.question == clean
    assert followup(first, text, model=model).followups[0].question == clean
    assert revisit(first, text, model=model).revisit.facts == clean
