import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from reliability_support import QUESTION, SMALL, always, error, run_folder

DAMAGE = {
    "emptied": lambda data: b"",
    "cut": lambda data: data[: len(data) // 3],
    "overwritten": lambda data: b"\xff not what it was " * 50,
    "other JSON": lambda data: b"{}",
}


def damage(path, how):
    path.write_bytes(DAMAGE[how](path.read_bytes()))


@pytest.fixture
def finished(council, endpoint):
    result = council(QUESTION, *SMALL, *endpoint.flags, "--json").json
    endpoint.requests.clear()
    return result


@pytest.fixture
def unfinished(council, endpoint, workspace):
    (workspace / "plan.txt").write_text("A line of the plan.\n" * 500)
    endpoint.intercept = always(error(402, "no credit"), "verdict")
    assert council(QUESTION, *SMALL, "-f", "plan.txt", *endpoint.flags).status == 1
    endpoint.intercept = None
    endpoint.requests.clear()
    return run_folder()


def test_a_run_keeps_its_result_and_report_as_files(council, finished):
    folder = run_folder()
    assert json.loads((folder / "result.json").read_text()) == finished
    assert (folder / "report.md").read_text().strip() == council("show", finished["run_id"][:3]).out.strip()
    assert json.loads((folder / "run.json").read_text())["format_version"] == 1


def test_resuming_a_finished_run_needs_no_model(council, endpoint, finished):
    assert council("resume", "last", "--json").json == finished
    assert not endpoint.requests


def test_a_journal_entry_that_failed_is_written_by_resume(council, endpoint, workspace):
    (workspace / "notes").write_text("a file in the way")
    ran = council(QUESTION, *SMALL, *endpoint.flags, "--journal", "notes")
    assert ran.status == 0 and "journal could not be written" in ran.out
    (workspace / "notes").unlink()
    assert council("resume", "last").status == 0
    assert QUESTION in next(workspace.glob("notes/*.md")).read_text()


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("name", ["run.json", "checkpoints.sqlite", "report.md"])
def test_a_finished_verdict_outlives_damage_to_the_other_files(council, finished, name, how):
    damage(run_folder() / name, how)
    assert council("show", "last", "--json").json == finished
    assert council("list").status == 0


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_result_is_rebuilt_from_the_checkpoints(council, endpoint, finished, how):
    damage(run_folder() / "result.json", how)
    ran = council("show", "last")
    assert ran.status == 2 and "damaged" in ran.err and "council resume" in ran.err
    assert council("resume", "last", *endpoint.flags, "--json").json == finished
    assert council("show", "last", "--json").json == finished and not endpoint.requests


def test_damaged_followups_are_rebuilt_from_the_checkpoints(council, endpoint, finished):
    council("followup", "last", "Why?", *endpoint.flags)
    whole = council("show", "last", "--json").json
    endpoint.requests.clear()
    damage(run_folder() / "followups.json", "cut")
    assert council("resume", "last", *endpoint.flags).status == 0
    assert council("show", "last", "--json").json == whole and whole["followups"] and not endpoint.requests


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("name", ["run.json", "checkpoints.sqlite", "texts/*"])
def test_a_damaged_unfinished_run_is_named_and_spares_the_others(council, endpoint, unfinished, name, how):
    damage(next(unfinished.glob(name)), how)
    ran = council("resume", "last", *endpoint.flags)
    assert (ran.status, endpoint.requests) == (2, [])
    assert f"Run {unfinished.name} is damaged" in ran.err and name.rstrip("*") in ran.err
    assert council(QUESTION, *SMALL, *endpoint.flags).status == 0


def test_a_followup_says_so_when_the_checkpoints_end_before_the_verdict(council, endpoint, finished):
    with closing(sqlite3.connect(run_folder() / "checkpoints.sqlite")) as database, database:
        (kept,) = database.execute("SELECT checkpoint_id FROM checkpoints ORDER BY 1 LIMIT 3, 1").fetchone()
        database.execute("DELETE FROM checkpoints WHERE checkpoint_id > ?", [kept])
    ran = council("followup", "last", "Why?", *endpoint.flags)
    assert (ran.status, endpoint.requests) == (2, []) and "ends before the verdict" in ran.err


def test_the_output_never_replaces_a_source(council, endpoint, workspace):
    (workspace / "plan.md").write_text("The only copy.")
    ran = council(QUESTION, "-f", "plan.md", "-o", workspace / "plan.md", *endpoint.flags)
    assert (ran.status, endpoint.requests) == (2, []) and "would replace" in ran.err
    assert (workspace / "plan.md").read_text() == "The only copy."


def test_a_newer_format_is_refused_and_left_alone(council, endpoint, unfinished):
    manifest = unfinished / "run.json"
    manifest.write_text(newer := json.dumps({"format_version": 2}))
    ran = council("resume", "last", *endpoint.flags)
    assert ran.status == 2 and "Upgrade" in ran.err and manifest.read_text() == newer


def test_a_source_is_stored_once_and_the_run_no_longer_needs_the_file(council, endpoint, unfinished):
    Path("plan.txt").unlink()
    holding = [p for p in unfinished.rglob("*") if p.is_file() and b"A line of the plan." in p.read_bytes()]
    assert [path.parent.name for path in holding] == ["texts"]
    assert council("resume", "last", *endpoint.flags).status == 0
    assert endpoint.requests[0].prompt.count("A line of the plan.") == 500


def test_a_store_that_cannot_be_made_is_reported_before_any_call(council, endpoint, workspace):
    (workspace / ".council").write_text("a file in the way")
    ran = council(QUESTION, *endpoint.flags)
    assert (ran.status, endpoint.requests) == (2, []) and "COUNCIL_HOME" in ran.err


def test_a_prompt_file_that_cannot_be_written_leaves_the_run_whole(council):
    step = council(QUESTION, *SMALL, "--model", "host", "--json").json
    prompt = Path(step["requests"][0]["prompt_file"])
    prompt.unlink()
    prompt.mkdir()
    ran = council("resume", "last")
    assert ran.status == 2 and f"council resume {step['run_id']}" in ran.err
    prompt.rmdir()
    assert council("resume", "last", "--json").json == step
