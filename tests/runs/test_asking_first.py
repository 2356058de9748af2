"""The council's questions to the asker: in Python, as a graph, and through a host."""

import json
import shlex
from pathlib import Path

import pytest
from debating import QUESTION, debate, saying, write
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from scripted import Call, ScriptedModel

from council_graph import CouncilInputError, CouncilRunError, build_graph, resume, revisit

QUESTIONS = [
    {"text": "How many writes a second at peak?", "assumption": "You peak below 50 writes a second."},
    {"text": "Who would run the server?", "assumption": "Nobody on your team has run Postgres."},
]
ANSWER = "We peak at 900 writes a second."
SMALL = {"members": "realist,skeptic", "one_round": True, "ask": True}
THREAD = {"configurable": {"thread_id": "1"}}


def asking(unanswered=(), **replies):
    def script(call):
        if "questions" in call.schema["properties"]:
            return {"questions": QUESTIONS, "options": ["Move", "Stay"]}
        if call.step == "map_domain":
            return {"unanswered": [*unanswered], "options": ["Move", "Shard"]}
        return saying(replies)(call)

    return script


def labels(result):
    return [option.label for option in result.options]


def test_nothing_to_ask_costs_no_call_and_without_ask_no_words():
    (asked, may), (_, may_not) = debate(store=True, **SMALL), debate(**SMALL | {"ask": None})
    assert asked.status == "complete" and len(may.calls) == len(may_not.calls)
    assert "ask first" in may.calls[0].prompt and "ask first" not in may_not.calls[0].prompt
    assert "questions" not in may_not.calls[0].schema["properties"]


def test_deciding_facts_written_as_a_list_cost_no_repair():
    listed = {"deciding_facts": ["The load: given.", "The runway: given."]}
    result, model = debate(lambda call: listed, store=True, **SMALL)
    assert result.status == "complete" and len(model.asked("map_domain")) == 1


def test_a_quoted_assumption_is_neither_a_fact_nor_a_misquote():
    quotes = ["below 50 writes a second", "below 60 writes a second"]
    quoting = {"evidence": [{"claim": "It is quiet.", "source": "question", "quote": q} for q in quotes]}
    result, _ = debate(asking(realist=quoting, moderate=quoting), **SMALL)
    for cited in (result.turns[0].evidence, result.verdict.evidence):
        assert [(item.check, item.source) for item in cited] == [
            ("unverified", "assumption"),
            ("not_found", "question"),
        ]


def test_a_revisit_keeps_the_assumptions_that_its_facts_leave_open():
    waiting, model = debate(asking(moderate={"unanswered": ["Q2"]}), store=True, **SMALL)
    again = revisit(resume(waiting, skip="questions", model=model), ANSWER, model=model)
    assert again.status == "complete" and [asked.answered for asked in again.questions] == [True, False]
    assert "**Assumed:** Nobody on your team" in again.to_markdown()
    assert QUESTIONS[1]["assumption"] in again.to_json(verdict_only=True)


def test_an_answer_reframes_the_debate_and_can_be_quoted():
    quoting = {"evidence": [{"claim": "It is busy.", "source": "S1", "quote": ANSWER}]}
    waiting, model = debate(asking(["Q2"], realist=quoting), store=True, **SMALL)
    [request] = waiting.model_dump()["requests"]
    assert (waiting.status, request["kind"], request["questions"]) == ("waiting", "user", QUESTIONS)
    assert resume(waiting, model=model).status == "waiting" and len(model.calls) == 1

    result = resume(waiting, note=ANSWER, model=model)
    assert result.status == "complete" and labels(result) == ["Move", "Shard"]
    assert all(ANSWER in call.prompt for call in model.calls[1:])
    assert result.turns[0].evidence[0].check == "quoted"
    assert [asked.answered for asked in result.questions] == [True, False]
    verdict = model.asked("moderate")[0].prompt
    assert QUESTIONS[1]["assumption"] in verdict and QUESTIONS[0]["assumption"] not in verdict
    assert "**Assumed:** Nobody on your team" in result.to_markdown()
    assert revisit(result, "It fell to 9.", model=model).status == "complete"


def test_an_answer_can_change_who_sits():
    def framing(call):
        return {"questions": QUESTIONS, "category": "security" if ANSWER in call.prompt else "performance"}

    waiting, model = debate(framing, mode="vote", ask=True, store=True)
    seats = [seat.id for seat in resume(waiting, note=ANSWER, model=model).members]
    assert "sentinel" in seats and "benchmarker" not in seats


def test_an_answer_left_blank_keeps_its_assumption_whatever_the_model_says():
    waiting, model = debate(asking(), store=True, **SMALL)
    with pytest.raises(CouncilInputError, match="a list of 2 texts"):
        resume(waiting, note=[ANSWER], model=model)
    result = resume(waiting, note=["", "Our DBA."], model=model)
    assert [asked.answered for asked in result.questions] == [False, True]


def test_skipping_keeps_the_framing_and_code_states_what_the_memo_does_not():
    memo = {"advice": "Stay. I assume that *you peak below 50 writes a second*."}
    waiting, model = debate(asking(moderate=memo), store=True, **SMALL)
    result = resume(waiting, skip="questions", model=model)
    assert len(model.asked("map_domain")) == 1 and labels(result) == ["Move", "Stay"]
    assert "**Assumed:** Nobody on your team has run Postgres.\n" in result.to_markdown()
    assert all("Nobody on your team" in text for text in (result.to_html(), result.to_discord()[0]))


def test_no_more_than_three_distinct_questions_are_put():
    many = [{"text": f"Fact {n}?", "assumption": "None."} for n in (1, 1, 2, 3, 4)]
    waiting, _ = debate(saying({"map_domain": {"questions": many}}), store=True, **SMALL)
    assert [question.text for question in waiting.requests[0].questions] == ["Fact 1?", "Fact 2?", "Fact 3?"]


def test_an_answer_outlives_a_failed_reframing():
    waiting, model = debate(asking(), store=True, **SMALL)
    with pytest.raises(CouncilRunError):
        resume(waiting, note=ANSWER, model=ScriptedModel(lambda call: "no"))
    result = resume(waiting, model=model)
    assert result.status == "complete" and [note.text for note in result.notes] == [ANSWER]
    assert all(asked.answered for asked in result.questions)


def test_a_run_that_cannot_wait_goes_on_its_assumptions_and_says_so():
    graph = build_graph(model=ScriptedModel(asking()))
    from_graph = graph.invoke({"question": QUESTION, "council": SMALL})["council_result"]
    for result in (debate(asking(), **SMALL)[0].model_dump(), from_graph):
        assert result["status"] == "complete" and "went on its assumptions" in result["warnings"][0]
        assert [asked["answered"] for asked in result["questions"]] == [False, False]


@pytest.mark.parametrize("embedded", [False, True])
def test_a_graph_interrupts_and_a_bad_answer_does_not_block_its_thread(embedded):
    model = ScriptedModel(asking())
    graph = build_graph(model=model, checkpointer=None if embedded else InMemorySaver(), max_source_chars=900)
    if embedded:
        state = type("Parent", (MessagesState,), {"__annotations__": {"council": dict}})
        parent = StateGraph(state).add_node("advise", graph).add_edge(START, "advise")
        graph = parent.compile(InMemorySaver())
    [stop] = graph.invoke({"messages": [QUESTION], "council": SMALL}, THREAD)["__interrupt__"]
    assert stop.value == {"id": "questions", "kind": "user", "questions": QUESTIONS}
    [stop] = graph.invoke(Command(resume="long " * 200), THREAD)["__interrupt__"]
    assert "over the limit" in stop.value["error"]
    assert ANSWER in graph.invoke(Command(resume=ANSWER), THREAD)["messages"][-1].text
    assert len(model.asked("map_domain")) == 2

    graph.invoke({"messages": ["And Redis?"], "council": SMALL}, THREAD)
    report = graph.invoke(Command(resume=""), THREAD)["messages"][-1].text
    assert "You peak below 50" in report and ANSWER not in report


def test_a_host_relays_the_questions(council):
    def answered(step):
        for request in step["requests"]:
            schema = json.loads(Path(request["schema_file"]).read_text())
            write(request["answer_file"], Call("", schema, request["step"]).answer(asking()))
        return council(*shlex.split(step["next"])[1:]).json

    step = answered(council(QUESTION, "--ask", "--model", "host", "--json").json)
    assert [(r["id"], r["kind"], r["questions"]) for r in step["requests"]] == [
        ("questions", "user", QUESTIONS)
    ]
    text = council("resume", "last").out
    assert QUESTIONS[0]["text"] in text and "--note" in text and "--skip questions" in text
    step = council("resume", "last", "--json", "--note", "-", stdin=ANSWER).json
    assert [request["id"] for request in step["requests"]] == ["map-n1-1"]
    assert {request["step"] for request in answered(step)["requests"]} <= {"opening", "premortem"}


def test_a_script_is_not_asked_unless_it_says_so(council, workspace):
    write(workspace / "council.toml", "ask = true")
    plain, asked = (council(QUESTION, "--dry-run", "--json", *flag).json["calls"] for flag in ([], ["--ask"]))
    assert asked == {"least": plain["least"], "most": plain["most"] + 1}
    assert debate(asking(), store=True, **SMALL | {"ask": None})[0].status == "complete"
