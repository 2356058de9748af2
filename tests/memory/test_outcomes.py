"""A verdict's date, what is due, and what came of it."""

import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest
from debating import QUESTION, debate, saying
from remembering import SMALL, copy_of, decide, folder_of
from scripted import ScriptedModel

from council_graph import (
    CouncilInputError,
    CouncilRunError,
    followup,
    list_decisions,
    outcome,
    resume,
    revisit,
)

PAST = "2020-03-01"


def due():
    return [row["run_id"] for row in list_decisions(due=True)]


def journal(folder=".council/memory"):
    return "".join(page.read_text(encoding="utf-8") for page in Path(folder).glob("*.md"))


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("2999-03-01", "2999-03-01"),
        ("By 2999/3/1, at the latest", "2999-03-01"),
        (PAST, PAST),
        *((bad, None) for bad in ("2999-02-30", "in a month", "", None, 30, {"days": 3})),
    ],
)
def test_no_date_costs_the_verdict_or_a_call(written, kept):
    result, model = debate(saying({"moderate": {"review_on": written}}), **SMALL)
    assert (result.status, result.verdict.review_on) == ("complete", kept)
    (call,) = model.asked("moderate")
    assert f"Today is {result.created[:10]}" in call.prompt


def test_a_person_is_reminded_of_what_is_due_and_a_script_is_not(council, monkeypatch):
    decide(QUESTION, review_on=date.today().isoformat())
    assert council("Adopt a dog?", "--dry-run").err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True, raising=False)
    assert "outcome: 1. See: council list --due" in council("Adopt a dog?", "--dry-run").err


def test_a_decision_is_due_from_its_date_until_it_has_an_outcome(council):
    today = decide(QUESTION, review_on=date.today().isoformat()).run_id
    overdue = copy_of(today, "Hire a second designer?", review_on=PAST)
    copy_of(today, review_on="2999-01-01"), copy_of(today, review_on=None)
    assert due() == [overdue, today]
    assert [row["run_id"] for row in council("list", "--due", "designer", "--json").json] == [overdue]
    assert f"review on {PAST}\n  Hire a second designer?" in council("list", "--due").out

    assert council("outcome", overdue[:6], "She left.", "--went", "badly").status == 0
    assert due() == [today]
    assert "went badly" in council("list", "she", "left").out
    shutil.rmtree(folder_of(today))
    assert council("list", "--due").out == "No decision is waiting for its outcome.\n"


def test_a_revisit_takes_over_its_decision():
    first = decide(QUESTION, review_on=PAST)
    outcome(first, "It stalled.", went="badly")
    second = revisit(first, "It stalled.", model=ScriptedModel(saying({"moderate": {"review_on": PAST}})))
    third = revisit(second, "Again.", model=ScriptedModel(saying({"moderate": {"review_on": PAST}})))
    assert due() == [third.run_id]
    outcome(first, "It held in the end.", went="well")
    assert due() == []


def test_outcomes_are_kept_in_order_through_follow_ups_and_a_rebuilt_result(council):
    run = decide(QUESTION)
    council("outcome", "last", "-", "--went", "mixed", "--not-followed", stdin="We waited.\r\n# 很好 <b>")
    outcome(run, "Then it fell over.", went="badly")
    kept = [("mixed", False, "We waited.\n# 很好 <b>"), ("badly", True, "Then it fell over.")]

    asked = followup(run, "Why?", model=ScriptedModel())
    (folder_of(run.run_id) / "result.json").unlink()
    for result in (asked, resume(run, model=ScriptedModel()), resume(run)):
        assert [(each.went, each.followed, each.text) for each in result.outcomes] == kept
    assert "not followed. It had a mixed result. We waited. # 很好 &lt;b>" in journal()
    assert journal().count("## Council outcome:") == 2


def test_an_outcome_goes_to_the_runs_own_journal_without_secrets(council):
    run, _ = debate(store=True, journal="decisions", **SMALL)
    key = "sk-" + "Ab1" * 12
    ran = council("outcome", run.run_id, f"We leaked {key}.", "--went", "badly", "--json")
    assert ran.json["outcomes"][0]["text"] == "We leaked [masked secret]."
    assert "Masked" in ran.err
    outcome(run, "Off the record.", went="well", no_journal=True)
    assert "We leaked" in journal("decisions") and "Off the record" not in journal("decisions")
    assert journal() == ""


def test_a_bad_outcome_is_refused_and_nothing_is_kept(council):
    run = decide(QUESTION)
    with pytest.raises(CouncilRunError) as failed:
        debate(saying({"moderate": "no"}), store=True, **SMALL)
    for arguments, message in [
        ((run, " \n", "well"), "is empty"),
        ((run, "x" * 10_001, "well"), "over the limit"),
        ((run, "Fine.", "good"), "well, badly, mixed"),
        (("../x", "Fine.", "well"), "No run"),
        ((failed.value.result, "Fine.", "well"), "unfinished"),
    ]:
        with pytest.raises(CouncilInputError, match=message):
            outcome(*arguments[:2], went=arguments[2])
    assert "--went" in council("outcome", run.run_id, "Fine.").err
    assert resume(run).outcomes == []


def test_damaged_outcomes_hide_no_verdict_and_are_not_written_over(council):
    run = decide(QUESTION)
    file = folder_of(run.run_id) / "outcomes.json"
    file.write_text('{"format_version": 1, "outcomes": [{"text": "Half of')
    shown = council("show", "last", "--json").json
    assert shown["verdict"] and "outcomes.json cannot be read" in shown["warnings"][0]
    assert council("outcome", "last", "Fine.", "--went", "well").status == 2
    assert "Half of" in file.read_text()


def test_two_processes_recording_at_once_lose_nothing():
    run = decide(QUESTION, review_on=PAST)
    program = (
        "import sys; from council_graph import list_decisions, outcome; print(flush=True); input()\n"
        "for n in range(25):\n"
        "    outcome('last', f'note {sys.argv[1]}{n}.', went='well'); assert not list_decisions(due=True)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": {"HOME": str(Path.home())}}
    writers = [subprocess.Popen([sys.executable, "-c", program, name], **pipes) for name in "ab"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n"), writer.stdin.flush()
    for writer in writers:
        writer.communicate()
        assert writer.returncode == 0
    notes = sorted(f"note {name}{n}." for name in "ab" for n in range(25))
    assert sorted(each.text for each in resume(run).outcomes) == notes
    assert all(journal().count(note) == 1 for note in notes)
