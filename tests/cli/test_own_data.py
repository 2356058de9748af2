"""The command replaces nothing of the user's, and says truly where a run stands."""

import json
import shlex
from pathlib import Path

import pytest
from debating import write
from reliability_support import QUESTION, SMALL, always, answer, error, start_process

PLAN = "Move in May.\n"


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("docs", "docs/plan.md"),
        (".", "docs/../docs/plan.md"),
        ("docs", "link.md"),
        ("twin.md", "docs/plan.md"),
    ],
)
def test_the_output_may_not_replace_a_source(council, endpoint, source, output):
    plan = write("docs/plan.md", PLAN)
    Path("link.md").symlink_to(plan)
    Path("twin.md").hardlink_to(plan)
    ran = council(QUESTION, "-f", source, "-o", output, *endpoint.flags)
    assert (ran.status, endpoint.requests, plan.read_text()) == (2, [], PLAN)
    assert "would replace a file that is read" in ran.err


def test_the_output_may_not_replace_standard_input():
    with write("plan.md", PLAN).open() as plan:
        process = start_process(QUESTION, "--model", "host", "-f", "-", "-o", "plan.md", stdin=plan)
        assert "would replace a file that is read" in process.communicate()[1]


def test_the_output_may_be_a_file_that_is_not_read_but_never_a_stored_runs_source(council, endpoint):
    write("docs/plan.md", PLAN), write("docs/.gitignore", "verdict.md"), write("docs/verdict.md", "Old")
    assert council(QUESTION, *SMALL, "-f", "docs", "-o", "docs/verdict.md", *endpoint.flags).status == 0
    for command in (["show", "last"], ["resume", "last"], ["followup", "last", "Why?"]):
        assert "would replace a file that is read" in council(*command, "-o", "docs/plan.md").err
    assert Path("docs/plan.md").read_text() == PLAN


def test_a_waiting_run_goes_on_after_its_project_is_renamed(council, workspace, monkeypatch):
    council(QUESTION, *SMALL, "--model", "host", "--json", "--journal", "notes", "-o", "step.json")
    folder = workspace
    while (step := json.loads(Path("step.json").read_text()))["status"] == "waiting":
        for request in step["requests"]:
            answer(request)
        folder = folder.rename(f"{folder}-new")
        monkeypatch.chdir(folder)
        assert council(*shlex.split(step["next"])[1:]).status == 0
    assert step["status"] == "complete"
    assert len(list(folder.glob("notes/*.md"))) == 1 and not workspace.exists()


def test_a_run_is_saved_though_its_project_is_renamed_during_a_call(council, endpoint, workspace):
    def rename(received):
        if len(endpoint.requests) == 1:
            workspace.rename(f"{workspace}-new")

    endpoint.intercept = rename
    result = council(QUESTION, *SMALL, "--json", *endpoint.flags).json
    assert (result["status"], result["warnings"]) == ("complete", [])
    assert council("show", "last", "--json").json["verdict"] == result["verdict"]
    assert council("followup", "last", "Why?", *endpoint.flags).status == 0
    assert list(Path(".council/memory").iterdir()) and not workspace.exists()


@pytest.mark.parametrize("word", ["false", "True", "off", ""])
def test_a_switch_in_quotes_is_not_taken_for_the_journals_folder(council, endpoint, word):
    write("council.toml", f'journal = "{word}"')
    ran = council(QUESTION, *endpoint.flags)
    assert ran.status == 2 and "council.toml: journal:" in ran.err
    assert [path.name for path in Path().iterdir()] == ["council.toml"]


def test_the_journal_can_be_a_source(council, endpoint):
    write(".git/HEAD", "ref: refs/heads/main\n")
    council(QUESTION, *SMALL, *endpoint.flags)
    assert council("And now?", *SMALL, "-f", ".council/memory", *endpoint.flags).status == 0
    assert QUESTION in endpoint.requests[-1].prompt


def test_show_never_gives_a_failure_that_the_run_has_left_behind(council, endpoint):
    endpoint.intercept = always(error(401, "Revoked"), "turn")
    council(QUESTION, *SMALL, *endpoint.flags)
    endpoint.intercept = always(error(404, "Retired"), "verdict")
    council("resume", "last", *endpoint.flags)
    shown = council("show", "last").out
    assert "Retired" in shown and "Revoked" not in shown

    process = start_process("resume", "last", *endpoint.flags)
    endpoint.intercept = lambda received: process.kill()
    process.communicate()
    assert "is unfinished" in council("show", "last").err
    endpoint.intercept = None
    assert council("resume", "last", *endpoint.flags).status == 0


@pytest.mark.parametrize("arm", ["single", "council"])
def test_an_evaluation_that_cannot_write_advises_its_own_command(council, arm):
    write("cases.jsonl", json.dumps({"id": "store", "question": QUESTION, "mode": "vote"}))
    step = council("eval", "cases.jsonl", "--arms", arm, "--model", "host").json
    prompt = Path(step["requests"][0]["prompt_file"])
    prompt.unlink()
    prompt.mkdir()
    ran = council(*shlex.split(step["next"])[1:])
    assert ran.err.endswith(f"Fix that, then run: {step['next']}\n")
