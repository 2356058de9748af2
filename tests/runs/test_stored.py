"""Runs that earlier releases stored still open. Never regenerate `stored/`: add to it."""

import json
import shutil
from pathlib import Path

import pytest
from reliability_support import answer

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def runs(council, workspace):
    shutil.copytree(STORED / "format-1", workspace / ".council")
    return {entry["status"]: entry["run_id"] for entry in council("list", "--json").json}


def test_a_finished_run_opens_whole_and_can_be_taken_further(runs, council, endpoint):
    stored = council("show", runs["complete"], "--json").json
    assert (len(stored["turns"]), len(stored["followups"]), stored["tally"]["final"]) == (6, 1, {"A": 2})
    assert "Backups are untested." in council("show", runs["complete"], "--format", "html").out

    asked = council("followup", runs["complete"], "And then?", "--json", *endpoint.flags).json
    assert (asked["verdict"], len(asked["followups"])) == (stored["verdict"], 2)
    assert "Writes peak at 40 a second." in endpoint.requests[0].prompt
    revisited = council("revisit", runs["complete"], "Writes have doubled.", "--json", *endpoint.flags).json
    assert revisited["revisit"]["of"] == runs["complete"]


def test_a_failed_run_resumes_where_it_stopped(runs, council, endpoint):
    assert council("resume", runs["failed"], "--json", *endpoint.flags).json["status"] == "complete"
    assert len(endpoint.requests) == 1


@pytest.fixture
def released(council, workspace):
    """Votes of three members that commit 5d95a63 left in five states. Each question starts with its state."""
    shutil.copytree(STORED / "release-0.1", workspace / ".council")
    return {entry["question"].partition(":")[0]: entry["run_id"] for entry in council("list", "--json").json}


def holds_all_of(now, before):
    if isinstance(before, dict):
        return all(holds_all_of(now[key], value) for key, value in before.items())
    if isinstance(before, list):
        return len(now) == len(before) and all(map(holds_all_of, now, before))
    return now == before


@pytest.mark.parametrize("state", ["Finished", "Failed", "Waiting"])
def test_a_released_run_shows_whole(released, council, state):
    folder = STORED / "release-0.1/runs" / released[state]
    files = [*folder.glob("result.json"), *folder.glob("followups.json")]
    saved = {key: value for file in files for key, value in json.loads(file.read_text()).items()}
    assert holds_all_of(council("show", released[state], "--json").json, saved)
    for form in ("markdown", "html", "discord"):
        shown = council("show", released[state], "--format", form).out
        assert state in shown and all(turn["argument"] in shown for turn in saved["turns"])


def test_a_released_verdict_takes_a_followup_and_a_revisit(released, council, endpoint):
    asked = council("followup", released["Finished"], "And then?", "--json", *endpoint.flags).json
    assert [each["question"] for each in asked["followups"]] == ["What breaks first?", "And then?"]
    again = council("revisit", released["Finished"], "Writes have doubled.", "--json", *endpoint.flags).json
    assert (again["status"], again["revisit"]["of"]) == ("complete", released["Finished"])


# Failed and killed while one member spoke; cancelled after the verdict's call, with no way on stored.
@pytest.mark.parametrize(("state", "missing"), [("Failed", 2), ("Killed", 2), ("Cancelled", 1)])
def test_a_released_run_goes_on_with_only_the_missing_calls(released, council, endpoint, state, missing):
    result = council("resume", released[state], "--json", *endpoint.flags).json
    assert (result["status"], result["tally"]["final"]) == ("complete", {"APPROVE": 3})
    assert (len(endpoint.requests), result["usage"]["calls"]) == (missing, 5)
    assert all("Week 100: backups ran" in request.prompt for request in endpoint.requests)


@pytest.mark.parametrize("state", ["Failed", "Killed"])
def test_a_released_run_takes_a_note(released, council, endpoint, state):
    result = council("resume", released[state], "--note", "It is sold.", "--json", *endpoint.flags).json
    assert (result["status"], len(endpoint.requests)) == ("complete", 2)
    assert all("It is sold." in request.prompt for request in endpoint.requests)


def test_a_released_run_that_waits_for_its_host_goes_on(released, council):
    answered = []
    while (step := council("resume", released["Waiting"], "--json").json)["status"] == "waiting":
        for request in step["requests"]:
            assert request["answer_file"] in Path(request["prompt_file"]).read_text()
            answered.append(request["id"])
            answer(request)
    assert (step["status"], answered) == ("complete", ["t2-2", "t1-1", "verdict-1"])
