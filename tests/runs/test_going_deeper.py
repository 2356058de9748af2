"""Follow-ups and revisits, from the command, a host, Python and the graph."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from report_debates import CRUXES, FACTS, QUESTION, Script, arguments_for, cited, debate
from scripted import Call, ScriptedModel

from council_graph import CouncilInputError, CouncilRunError, build_graph, convene, followup, revisit
from council_graph.cli import run


def in_new_process(*argv):
    done = subprocess.run(
        [sys.executable, *argv], env={"HOME": os.environ["HOME"]}, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def saved(run_id):
    return [Path(".council/runs", run_id, name).read_bytes() for name in ("result.json", "report.md")]


def as_host(council, step):
    while step["status"] == "waiting":
        for request in step["requests"]:
            schema = json.loads(Path(request["schema_file"]).read_text())
            call = Call(Path(request["prompt_file"]).read_text(), schema)
            Path(request["answer_file"]).write_text(call.answer(None))
        step = council("resume", step["run_id"], "--json").json
    return step


def test_new_processes_follow_up_and_revisit_and_leave_the_original_alone(council, endpoint, workspace):
    first = council(QUESTION, "--json", *endpoint.flags).json
    before = saved(first["run_id"])
    (workspace / "load.txt").write_text("p99 latency reached four seconds")
    endpoint.script = lambda call: {"argument": "Two days.", "stands": True, "what_changed": "Only the date."}

    command = ("-m", "council_graph")
    answer = in_new_process(*command, "followup", "last", "How long?", "--member", "realist", *endpoint.flags)
    again = json.loads(
        in_new_process(
            *command, "revisit", first["run_id"], FACTS, "-f", "load.txt", "--json", *endpoint.flags
        )
    )

    assert "(The Realist):** How long?\n\nTwo days." in answer
    assert (again["revisit"]["of"], again["revisit"]["stands"]) == (first["run_id"], True)
    assert all(
        words in endpoint.requests[-1].prompt
        for words in (FACTS, "four seconds", first["verdict"]["summary"])
    )
    assert saved(first["run_id"]) == before
    now = council("show", first["run_id"], "--json").json
    assert [asked["answer"] for asked in now["followups"]] == ["Two days."]
    assert now["revisited_by"] == [again["run_id"]]
    assert now | {"followups": [], "revisited_by": []} == first


def test_python_in_a_new_process_does_both(endpoint):
    first = debate(store=True)
    before = saved(first.run_id)
    program = f"""
from council_graph import followup, revisit
model = dict(model="openai:scripted", base_url={endpoint.url!r})
print(followup({first.run_id!r}, "Why?", member="Mei", **model).followups[-1].member)
print(revisit({first.run_id!r}, "It stalled.", **model).revisit.of)
"""
    assert in_new_process("-c", program).split() == ["realist", first.run_id]
    assert saved(first.run_id) == before


def test_a_host_follows_up_and_revisits(council):
    first = as_host(council, council(QUESTION, "-m", "vote", "--model", "host", "--json").json)
    run_id, before = first["run_id"], saved(first["run_id"])

    for question in ("How long?", "At what cost?"):
        asked = json.loads(in_new_process("-m", "council_graph", "followup", run_id, question, "--json"))
        assert [request["step"] for request in asked["requests"]] == ["followup"]
        assert as_host(council, asked)["verdict_markdown"].startswith(
            f"**Asked of the moderator:** {question}"
        )
    waiting = json.loads(in_new_process("-m", "council_graph", "revisit", run_id, FACTS, "--json"))
    again = as_host(council, waiting)

    assert "The earlier verdict stands" in again["verdict_markdown"]
    assert saved(run_id) == before
    now = council("show", run_id, "--json").json
    assert (len(now["followups"]), now["revisited_by"]) == (2, [again["run_id"]])


def test_the_graph_follows_up_and_revisits_on_its_thread():
    graph = build_graph(model=ScriptedModel(), checkpointer=InMemorySaver())

    def say(text, **council):
        return graph.invoke(
            {"messages": [("user", text)], "council": council}, {"configurable": {"thread_id": "t"}}
        )

    first = say(QUESTION, mode="duel")["council_result"]
    asked = say("Why?", action="followup", member="devil")
    again = say(FACTS, action="revisit")["council_result"]

    assert "Devil's Advocate:** Why?" in asked["messages"][-1].text
    assert asked["council_result"]["verdict"] == first["verdict"]
    assert (again["revisit"]["of"], again["revisit"]["facts"]) == (first["run_id"], FACTS)
    assert again["verdict"]["recommendation"] is None


def test_members_answer_by_id_role_or_name_and_followups_accumulate():
    result, model = debate(store=True), ScriptedModel()
    names = ["skeptic", "The Realist", "jonas berg", "Leila", "Moderator", None]
    for number, name in enumerate(names):
        result = followup(result, f"Question {number}?", member=name, model=model)

    answered_by = [asked.member for asked in result.followups]
    assert answered_by == ["skeptic", "realist", "customer", "outsider", "moderator", "moderator"]
    seen = ["120 hotels", result.verdict.summary, result.turns[-1].argument, result.followups[0].answer]
    assert all(words in model.calls[-1].prompt for words in seen)


def test_a_followups_evidence_is_checked():
    quotes = ["Peak load last August was 38 writes", "Peak load last August was 380 writes"]
    model = ScriptedModel(lambda call: {"evidence": [cited("The load.", "S1", quote) for quote in quotes]})
    (asked,) = followup(debate("duel", store=True), "How busy?", model=model).followups

    assert [(item.check, item.location) for item in asked.evidence] == [
        ("quoted", "notes.md:2"),
        ("not_found", None),
    ]
    assert asked.flags == ["quote_not_found"]


def test_a_followup_comes_out_in_every_format(council, endpoint):
    debate("duel", store=True)
    endpoint.script = lambda call: {"argument": "\n\n".join(f"Point {n}." for n in range(7))}
    out = {
        name: council("followup", "last", f"In {name}?", "--format", name, *endpoint.flags).out
        for name in ("markdown", "discord", "html", "json")
    }

    assert all(f"In {name}?" in text and "Point 6." in text for name, text in out.items())
    assert [name for name, text in out.items() if "headroom for five weeks" in text] == ["html", "json"]
    assert "Point 3.\n\nPoint 4. Point 5. Point 6." in out["discord"]


def test_a_revisit_says_which_cruxes_are_met_and_links_both_ways(council):
    first = debate(store=True)
    again = revisit(first, FACTS, **arguments_for(Script()))

    assert again.revisit.stands is False
    assert [turn.member for turn in again.turns if turn.crux_met] == ["strategist", "realist"]
    assert {turn.evidence[0].check for turn in again.turns} == {"quoted"}
    for name in ("markdown", "html", "discord"):
        report = council("show", again.run_id, "--format", name).out
        expected = ["no longer stands", first.verdict.summary, first.run_id, FACTS, "moved by new facts"]
        assert [
            words for words in (*expected, "Strategist, met:", "Skeptic, not met:") if words not in report
        ] == []
        assert f"revisited, in run {again.run_id}" in council("show", first.run_id, "--format", name).out
    assert [held.crux for held in again.revisit.earlier_cruxes] == CRUXES


def test_a_revisit_can_itself_be_followed_up_and_revisited():
    model = ScriptedModel()
    second = revisit(
        convene(QUESTION, mode="brainstorm", model=model, store=True), "First news.", model=model
    )
    third = revisit(followup(second, "Why?", model=model), "Second news.", model=model)

    assert (third.revisit.of, third.status, third.followups) == (second.run_id, "complete", [])
    assert "First news." in model.calls[-1].prompt
    assert len({source.name for source in third.sources}) == 2


def test_a_failed_followup_harms_nothing(council, endpoint):
    run_id = debate("duel", store=True).run_id
    before = saved(run_id)
    endpoint.script = lambda call: "No."
    failed = [council("followup", run_id, text, *endpoint.flags) for text in ("Dropped?", "Resumed?")]
    assert [(ran.status, ran.out) for ran in failed] == [(1, "")] * 2
    assert council("show", run_id, "--json").json["status"] == "complete"

    endpoint.script = None
    assert council("revisit", run_id, FACTS, "--json", *endpoint.flags).json["status"] == "complete"
    assert council("resume", run_id, *endpoint.flags).out.startswith("**Asked of the moderator:** Resumed?")
    assert saved(run_id) == before


@pytest.mark.parametrize(
    ("argv", "named"),
    [
        (["followup", "last", "Why?", "--member", "wizard"], "'wizard'"),
        (["followup", "last", " "], "follow-up question"),
        (["revisit", "last", " "], "new facts"),
        (["revisit", "last", "News.", "-f", "missing.md"], "missing.md"),
        (["followup", "zz", "Why?"], "'zz'"),
    ],
)
def test_bad_input_is_named_before_any_call(argv, named, council, endpoint):
    debate("duel", store=True)
    ran = council(*argv, *endpoint.flags)

    assert (ran.status, ran.out, endpoint.requests) == (2, "", [])
    assert named in ran.err
    assert len(council("list", "--json").json) == 1


@pytest.mark.parametrize("action", [followup, revisit])
def test_an_unfinished_run_is_named(action):
    with pytest.raises(CouncilRunError) as failure:
        debate("duel", silent=(1, 2), store=True)
    with pytest.raises(CouncilInputError, match=f"{failure.value.result.run_id} is unfinished"):
        action("last", "Why?", model=ScriptedModel())


def test_a_terminal_takes_followups_on_the_spot(council, endpoint, monkeypatch, capsys):
    typed = io.StringIO("@nobody why?\n@devil: why not?\nAnd overall?\n\nNever read.\n")
    monkeypatch.setattr(sys, "stdin", typed)
    for stream in (typed, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)

    assert run([QUESTION, "-m", "duel", *endpoint.flags]) == 0
    assert "Unknown member 'nobody'" in capsys.readouterr().err
    asked = council("show", "last", "--json").json["followups"]
    assert [(each["member"], each["question"]) for each in asked] == [
        ("devil", "why not?"),
        ("moderator", "And overall?"),
    ]
