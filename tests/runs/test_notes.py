"""What the asker adds to an unfinished run, and a follow-up that undermines a finished one."""

from pathlib import Path

import pytest
from debating import QUESTION, debate, saying, write
from reliability_support import answer
from scripted import ScriptedModel

from council_graph import CouncilInputError, CouncilRunError, followup, resume
from council_graph.runs.store import Run

NOTE = "The only database administrator leaves in March."
PAIR = {"members": "realist,skeptic", "one_round": True, "store": True}


def failed_in(*silent):
    with pytest.raises(CouncilRunError) as failure:
        debate(saying(dict.fromkeys(silent, "no")), **PAIR)
    return failure.value.result


def test_a_note_and_a_file_reach_every_later_step_and_the_report_says_when():
    quoting = {
        "evidence": [{"claim": "Nobody can run it.", "source": "S1", "quote": NOTE}],
        "advice": "Stay.",
    }
    model, file = ScriptedModel(lambda call: quoting), write("load.txt", "It stalled at 70 writes.")
    result = resume(failed_in("realist", "skeptic"), note=NOTE, files=[file], model=model)
    assert {call.member for call in model.calls} == {"realist", "skeptic", None}
    assert all(NOTE in call.prompt and "stalled at 70" in call.prompt for call in model.calls)
    assert result.verdict.evidence[0].check == "quoted"
    assert [(note.sources, note.when[:14]) for note in result.notes] == [(["S1", "S2"], "during round 1")]
    for report in (result.to_markdown(), result.to_html(), " ".join(result.to_discord())):
        assert "During round 1" in report and "load.txt" in report
    followup(result, "Why?", model=model)
    assert model.calls[-1].prompt.count("stalled at 70") == 1


@pytest.mark.parametrize("again", [None, NOTE])
def test_a_note_outlives_a_resume_that_fails_and_is_kept_once(again):
    run, model = failed_in("moderate"), ScriptedModel()
    with pytest.raises(CouncilRunError):
        resume(run, note=NOTE, model=ScriptedModel(lambda call: "no"))
    result = resume(run, note=again, model=model)
    assert model.calls[0].prompt.count(NOTE) == 1
    assert [note.when[:13] for note in result.notes] == ["after round 1"]


def test_a_later_note_can_settle_an_assumption():
    questions = [{"text": text, "assumption": "No."} for text in ("Is it busy?", "Is anyone leaving?")]
    waiting, _ = debate(lambda call: {"questions": questions}, ask=True, **PAIR)
    with pytest.raises(CouncilRunError):
        resume(waiting, skip="questions", model=ScriptedModel(saying({"moderate": "no"})))
    result = resume(waiting, note=NOTE, model=ScriptedModel(lambda call: {"unanswered": ["Q1"]}))
    assert [asked.answered for asked in result.questions] == [False, True]


def test_a_note_reaches_requests_that_already_wait(council):
    def resumed(*flags):
        return council("resume", "last", "--json", *flags).json

    flags = ["--members", "realist,skeptic", "--one-round", "--model", "host", "--json"]
    answer(council(QUESTION, *flags).json["requests"][0])
    first, second = resumed()["requests"]
    answer(first)
    assert resumed("--note", NOTE)["requests"] == [second]
    assert NOTE in Path(second["prompt_file"]).read_text()
    assert NOTE in council("show", "last").out
    answer(second)
    [verdict] = resumed()["requests"]
    answer(verdict)

    [again] = resumed("-f", write("load.txt", "It stalled at 70 writes."))["requests"]
    assert again["id"] != verdict["id"] and "stalled at 70" in Path(again["prompt_file"]).read_text()
    answer(again)
    assert resumed()["status"] == "complete"
    late = council("resume", "last", "--note", "More.")
    assert late.status == 2 and "council revisit" in late.err


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"note": " "}, "note is empty"),
        ({"note": ["Yes."]}, "must be text"),
        ({"note": NOTE, "files": ["gone.txt"]}, "gone.txt"),
        ({"note": "long " * 100, "max_source_chars": 400}, "over the limit"),
    ],
)
def test_a_bad_note_is_refused_and_changes_nothing(given, complaint):
    run, model = failed_in("moderate"), ScriptedModel()
    with pytest.raises(CouncilInputError, match=complaint):
        resume(run, model=model, **given)
    assert not model.calls and resume(run, model=model).notes == []


def test_a_run_that_is_still_going_says_how_to_give_it_a_note(workspace):
    run = failed_in("moderate")
    with Run(workspace / ".council", run.run_id).locked(), pytest.raises(CouncilInputError, match="Ctrl-C"):
        resume(run, note=NOTE, model=ScriptedModel())


def test_a_key_in_a_note_is_neither_sent_nor_stored(workspace):
    key, model = "a-private-key-0123456789", ScriptedModel()
    result = resume(failed_in("moderate"), note=f"The key is {key}.", model=model, api_key=key)
    assert key not in model.calls[0].prompt and "the note" in result.warnings[0]
    assert not any(key.encode() in file.read_bytes() for file in workspace.rglob("*") if file.is_file())


@pytest.mark.parametrize("memo", ["", "Move now."])
def test_a_followup_that_undermines_the_verdict_says_so_above_it(council, endpoint, workspace, memo):
    endpoint.script = lambda call: {
        "advice": memo,
        "summary": "Move now.",
        "affects_verdict": NOTE in call.prompt,
    }
    run = council(QUESTION, "--one-round", "--json", *endpoint.flags).json["run_id"]
    assert "undermine" not in council("followup", run, "Why?", *endpoint.flags).out + council("show", run).out
    assert f"council revisit {run}" in council("followup", run, NOTE, *endpoint.flags).out
    asked = council("show", run, "--json").json["followups"]
    assert [each["affects_verdict"] for each in asked] == [False, True]
    assert council("show", "last", "--json").json["undermined"] is True
    shown = [council("show", run, "--format", form).out for form in ("markdown", "html", "discord")]
    for report in (*shown, (workspace / f".council/runs/{run}/report.md").read_text()):
        assert (
            report.index("Follow-up 2 undermines")
            < report.index("council revisit")
            < report.index("Move now.")
        )
    assert "undermined" in council("list").out
