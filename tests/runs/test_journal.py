"""The journal, and finding past decisions with `list`."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from threading import Barrier

import pytest
from report_debates import CRUXES, FACTS, QUESTION, Script, arguments_for, debate
from scripted import ScriptedModel

from council_graph import CouncilRunError, convene, followup, resume, revisit
from council_graph.runs.journal import append_record
from council_graph.runs.store import Run


@pytest.fixture
def page(workspace):
    return workspace / ".council" / "memory" / f"{date.today()}.md"


def test_a_record_has_the_question_verdict_dissent_cruxes_and_run(page):
    result = debate(store=True)
    again = revisit(result, FACTS, **arguments_for(Script()))
    _, first, second = page.read_text().split("## Council decision: ")

    expected = [QUESTION, result.verdict.summary, "**Dissent:** Customer (A", *CRUXES, result.run_id]
    assert [words for words in expected if words not in first] == []
    assert again.run_id in second
    assert f"revisiting {result.run_id}" in second


def test_a_run_is_recorded_once_and_only_with_a_verdict(page):
    with pytest.raises(CouncilRunError):
        debate("duel", silent=(1, 2), store=True)
    assert not page.exists()

    model = ScriptedModel()
    result = resume("last", model=model)
    # As after a crash between writing the record and noting that it was written.
    manifest = page.parent.parent / "runs" / result.run_id / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"journaled": False}))
    resume("last", model=model)
    followup("last", "Why?", model=model)

    assert page.read_text().count(result.run_id) == 1


@pytest.mark.parametrize(
    "notes", [b"# Mine\nno last newline", b"\xef\xbb\xbf# Mine\r\nfrom Windows\r\n", b"caf\xe9 in Latin-1\n"]
)
def test_a_persons_notes_are_left_alone(notes, workspace):
    page = workspace / "memory" / f"{date.today()}.md"
    page.parent.mkdir()
    page.write_bytes(notes)
    debate("duel", journal=page.parent)
    held = page.read_bytes()

    newline = b"\r\n" if b"\r\n" in notes else b"\n"
    assert held.startswith(notes.rstrip() + 2 * newline + b"## Council decision")
    assert held.count(b"\n") == held.count(newline)


def test_concurrent_runs_each_leave_one_whole_record(page):
    together = Barrier(4, timeout=60)

    def wait_for_the_others(call):
        if "summary" in call.schema["properties"]:
            together.wait()

    def hold(number):
        return convene(
            f"Question {number}?", mode="duel", model=ScriptedModel(wait_for_the_others), store=True
        )

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(hold, range(4)))
    records = sorted(page.read_text().split("## Council decision: ")[1:])

    for record, result in zip(records, results, strict=True):
        assert record.startswith(result.question)
        assert record.strip().endswith(f"{result.run_id} (duel, complete)")


def test_writers_that_race_with_one_record_write_it_once(page, workspace):
    result, together = debate("duel"), Barrier(8, timeout=60)

    def write(_):
        together.wait()
        append_record(Run(workspace, result.run_id), page.parent, result)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert page.read_text().count(result.run_id) == 1


def test_the_journal_can_be_moved_or_turned_off(council, endpoint, workspace, page):
    council("Moved?", "-m", "duel", "--journal", "memory", *endpoint.flags)
    council("Off?", "-m", "duel", "--no-journal", *endpoint.flags)

    assert not page.exists()
    assert (workspace / "memory" / page.name).read_text().count("## Council decision") == 1


def test_a_journal_that_cannot_be_written_costs_no_verdict(workspace):
    (workspace / "memory").write_text("a file")
    result = debate("duel", journal=workspace / "memory")

    assert result.verdict
    assert "journal could not be written" in result.warnings[-1]


def test_list_finds_runs_by_all_their_words_newest_first(council):
    assert "No runs yet" in council("list").out
    first = debate(store=True)
    cafe = convene("Open a cafe\u0301 in the Straße?", mode="duel", model=ScriptedModel(), store=True)
    again = revisit(first, FACTS, **arguments_for(Script()))

    def found(*words):
        return [entry["run_id"] for entry in council("list", *words, "--json").json]

    assert found() == [again.run_id, cafe.run_id, first.run_id]
    assert found("POSTGRES", "booking") == [again.run_id, first.run_id]
    assert found("café strasse") == [cafe.run_id]
    assert found("tuesday") == [again.run_id]
    assert found("postgres", "café") == found(".*") == []
    shown = council("list", "postgres").out
    for words in (first.verdict.summary, f"revisits {first.run_id}", f"revisited in {again.run_id}"):
        assert words in shown


def test_list_names_failed_and_damaged_runs_and_shows_the_rest(council, workspace):
    damaged, _ = debate("duel", store=True), debate("duel", store=True)
    (workspace / ".council/runs" / damaged.run_id / "result.json").write_text("{")
    with pytest.raises(CouncilRunError):
        debate("duel", silent=(1, 2), store=True)

    assert [entry["status"] for entry in council("list", "--json").json] == ["failed", "complete", "damaged"]


def test_show_and_list_import_no_langgraph():
    debate("duel", store=True)
    program = """
import sys
from council_graph.cli import run
for argv in (["list"], *(["show", "last", "--format", f] for f in ("markdown", "json", "html", "discord"))):
    assert run(argv) == 0
assert not [name for name in sys.modules if name.startswith(("langgraph", "langchain"))]
"""
    done = subprocess.run(
        [sys.executable, "-c", program], env={"HOME": os.environ["HOME"]}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
