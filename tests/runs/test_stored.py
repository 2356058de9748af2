"""Runs that earlier releases stored still open. Never regenerate `stored/`: add to it."""

import shutil
from pathlib import Path

import pytest

FORMATS = sorted((Path(__file__).parents[1] / "stored").iterdir())


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def runs(request, council, workspace):
    shutil.copytree(request.param, workspace / ".council")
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
