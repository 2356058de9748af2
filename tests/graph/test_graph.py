"""The graph on its own: the four ways to run it, its events, and a thread's life."""

import asyncio
import json
import threading
from itertools import pairwise
from typing import get_args

import pytest
from graph_support import QUESTION, THREAD, Outage, is_plain_json, pages, said, vote
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START
from langgraph.types import Send
from looking import LookingModel, once, shop
from pydantic import TypeAdapter
from scripted import ScriptedModel

from council_graph import CouncilEvent, CouncilInputError, CouncilRunError, Result, build_graph


def on_a_thread(script=None, **arguments):
    model = ScriptedModel(script)
    return build_graph(model=model, checkpointer=InMemorySaver(), **arguments), model


async def collect(stream):
    return [chunk async for chunk in stream]


WAYS = {
    "invoke": lambda graph, given: graph.invoke(given),
    "ainvoke": lambda graph, given: asyncio.run(graph.ainvoke(given)),
    "stream": lambda graph, given: list(graph.stream(given, stream_mode="values"))[-1],
    "astream": lambda graph, given: asyncio.run(collect(graph.astream(given, stream_mode="values")))[-1],
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_to_run_gives_one_report_and_the_result(way):
    output = WAYS[way](build_graph(model=ScriptedModel()), said())
    result = Result.model_validate(output["council_result"])
    assert (result.status, result.question) == ("complete", QUESTION)
    assert [message.type for message in output["messages"]] == ["human", "ai"]
    assert output["messages"][-1].text == result.to_markdown()


def test_the_output_holds_no_private_state():
    assert set(build_graph(model=ScriptedModel()).invoke(vote())) == {"messages", "council_result"}


def test_the_question_is_the_last_human_message_even_in_blocks():
    blocks = [{"type": "text", "text": "Rent or buy?"}]
    messages = [("user", "Hello"), ("user", blocks), ("ai", "Let me ask the council.")]
    output = build_graph(model=ScriptedModel()).invoke({"messages": messages})
    assert output["council_result"]["question"] == "Rent or buy?"


def test_twenty_members_speak_at_once_under_invoke():
    everyone = threading.Barrier(20, timeout=20)

    def wait_for_the_rest(call):
        if call.member:
            everyone.wait()

    personas = [{"name": f"Member {number}"} for number in range(20)]
    output = build_graph(model=ScriptedModel(wait_for_the_rest)).invoke(vote(personas=personas))
    assert [turn["status"] for turn in output["council_result"]["turns"]] == ["ok"] * 20


def test_one_graph_survives_repeated_event_loops(endpoint, caplog):
    graph = build_graph(model="openai:scripted", base_url=endpoint.url, concurrency=2)
    results = [asyncio.run(graph.ainvoke(vote()))["council_result"] for _ in range(3)]
    assert [(result["status"], result["warnings"]) for result in results] == [("complete", [])] * 3
    assert len(endpoint.requests) == sum(result["usage"]["calls"] for result in results)
    assert "Event loop is closed" not in caplog.text


def test_with_no_model_the_settings_at_first_use_choose(endpoint, monkeypatch):
    graph = build_graph()
    monkeypatch.setenv("COUNCIL_MODEL", "openai:later")
    monkeypatch.setenv("COUNCIL_BASE_URL", endpoint.url)
    assert graph.invoke(vote())["council_result"]["moderator_model"] == "openai:later"


@pytest.mark.parametrize("asynchronous", [False, True])
def test_events_are_typed_json_and_tell_every_turn(asynchronous):
    spoiled = []

    def spoil_once(call):
        if call.member and not spoiled:
            spoiled.append(call)
            return "no JSON here"
        return None

    shop()
    graph = build_graph(
        model=LookingModel(spoil_once, looks=once(("list_files", {}))), search=pages, explore="shop"
    )
    given, modes = vote(research=True), ["custom", "values"]
    stream = (graph.astream if asynchronous else graph.stream)(given, stream_mode=modes)
    chunks = asyncio.run(collect(stream)) if asynchronous else list(stream)
    events, result = [chunk for mode, chunk in chunks if mode == "custom"], chunks[-1][1]["council_result"]

    assert is_plain_json(events)
    assert TypeAdapter(list[CouncilEvent]).validate_python(events, strict=True) == events
    assert len({event["type"] for event in events}) == len(get_args(CouncilEvent))
    assert events[0]["type"] == "council.convened"
    assert {event["run_id"] for event in events} == {result["run_id"]}
    told = {event["turn"]["id"]: event["turn"] for event in events if event["type"] == "council.turn"}
    assert told == {turn["id"]: turn for turn in result["turns"]}


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"question": "  "}, "question is empty"),
        ({"question": ""}, "question is empty"),
        ({"messages": []}, "question is empty"),
        ({"question": ["a", "b"]}, "must be text"),
        (vote(mode="voet"), "Did you mean 'vote'"),
        (vote(agents=99), "agents"),
        (vote(files=["notes.md"]), "files"),
        (vote(base_url="http://127.0.0.1:1"), "base_url"),
        ({"question": QUESTION, "council": "vote"}, "Bad council setting"),
    ],
)
def test_bad_input_costs_nothing_and_leaves_the_thread_usable(given, complaint):
    graph, model = on_a_thread()
    graph.invoke(said("Tea or coffee?") | {"council": {"mode": "duel"}}, THREAD)
    model.calls.clear()
    with pytest.raises(CouncilInputError, match=complaint):
        graph.invoke(given, THREAD)
    assert model.calls == []
    result = graph.invoke(said("Rent or buy?"), THREAD)["council_result"]
    assert (result["question"], result["mode"], result["status"]) == (
        "Rent or buy?",
        "deliberate",
        "complete",
    )


def test_a_second_debate_on_a_thread_is_the_same_as_on_a_new_one():
    def doubt(call):
        return (
            {"stance": "REJECT", "confidence": 2}
            if call.member == "skeptic" and "walrus" in call.prompt
            else None
        )

    graph, model = on_a_thread(doubt, search=pages)
    notes = [{"name": "walrus.md", "text": "The walrus plan."}]
    first = graph.invoke(
        vote("Adopt a walrus?", research=True, sources=notes, members=["skeptic", "pm", "coach"]), THREAD
    )
    assert first["council_result"]["brief"] and first["council_result"]["verdict"]["minority_reports"]
    graph.invoke({"question": "Why a walrus?", "council": {"action": "followup"}}, THREAD)
    model.calls.clear()

    second = said() | {"council": {"seed": 1}}
    reused = graph.invoke(second, THREAD)["council_result"]
    assert not any("walrus" in call.prompt for call in model.calls)
    fresh = graph.invoke(second, {"configurable": {"thread_id": "new"}})["council_result"]
    own = {"run_id": None, "created": None}
    assert reused | own == fresh | own


FAILURES = {
    "research": lambda call: call.step == "research",
    "brief": lambda call: call.step == "brief",
    "map_domain": lambda call: call.step == "map_domain",
    "turn": lambda call: call.member == "pm",
    "moderate": lambda call: call.step == "moderate",
}


@pytest.mark.parametrize("where", FAILURES)
def test_a_failed_graph_resumes_without_asking_for_finished_work(where):
    outage = Outage(FAILURES[where])
    graph, model = on_a_thread(outage, search=pages)
    with pytest.raises(CouncilRunError) as failure:
        graph.invoke(vote(research=True, members=["pm", "coach", "devil"]), THREAD)
    assert failure.value.result.status == "failed"
    with pytest.raises(CouncilRunError):
        graph.invoke(None, THREAD)

    outage.over = True
    output = graph.invoke(None, THREAD)
    assert output["council_result"]["status"] == "complete"
    assert output["council_result"]["run_id"] == failure.value.result.run_id
    answered = [(call.step, call.member) for call in model.calls if call.reply]
    assert len(answered) == len(set(answered)) == 7
    assert len(output["messages"]) == 1


@pytest.mark.parametrize("where", FAILURES)
def test_a_new_question_after_a_failed_run_starts_clean(where):
    outage = Outage(FAILURES[where])
    graph, model = on_a_thread(outage, search=pages)
    with pytest.raises(CouncilRunError):
        graph.invoke(vote("Adopt a walrus?", research=True, members=["pm", "coach"]), THREAD)
    outage.over = True
    model.calls.clear()
    result = graph.invoke(vote(), THREAD)["council_result"]
    assert (result["status"], result["warnings"], result["usage"]["calls"]) == (
        "complete",
        [],
        len(model.calls),
    )
    assert "walrus" not in json.dumps(result)


def test_a_followup_adds_one_answer_to_the_threads_debate():
    graph, model = on_a_thread()
    first = graph.invoke(vote(members=["pm", "coach"]), THREAD)["council_result"]
    model.calls.clear()
    output = graph.invoke(said("Why so sure?") | {"council": {"action": "followup", "member": "pm"}}, THREAD)

    [answer] = output["council_result"]["followups"]
    assert [(call.step, call.member) for call in model.calls] == [("followup", "pm")]
    assert (answer["member"], answer["question"]) == ("pm", "Why so sure?")
    assert answer["answer"] in output["messages"][-1].text
    assert output["council_result"]["verdict"] == first["verdict"]
    assert len(output["messages"]) == 3


def test_a_failed_followup_resumes():
    outage = Outage(lambda call: call.step == "followup")
    graph, _ = on_a_thread(outage)
    graph.invoke(vote(), THREAD)
    with pytest.raises(CouncilRunError):
        graph.invoke({"question": "Why?", "council": {"action": "followup"}}, THREAD)
    outage.over = True
    assert [asked["question"] for asked in graph.invoke(None, THREAD)["council_result"]["followups"]] == [
        "Why?"
    ]


def test_a_revisit_puts_new_facts_to_the_same_panel():
    graph, model = on_a_thread()
    first = graph.invoke(vote(members=["pm", "coach"]), THREAD)["council_result"]
    model.calls.clear()
    again = graph.invoke({"question": "Traffic tripled.", "council": {"action": "revisit"}}, THREAD)
    result = again["council_result"]
    assert result["revisit"]["of"] == first["run_id"] != result["run_id"]
    assert (result["question"], result["members"]) == (QUESTION, first["members"])
    assert model.calls and all("Traffic tripled." in call.prompt for call in model.calls)


@pytest.mark.parametrize("action", ["followup", "revisit"])
def test_going_deeper_needs_a_debate_on_the_thread(action):
    graph, _ = on_a_thread()
    with pytest.raises(CouncilInputError, match="no debate on this thread"):
        graph.invoke({"question": "Why?", "council": {"action": action}}, THREAD)


def test_every_checkpoint_is_plain_json_with_no_key_or_address(endpoint):
    saver, key = InMemorySaver(), "sk-not-a-real-key-123"
    graph = build_graph(
        model="openai:scripted", base_url=endpoint.url, api_key=key, search=pages, checkpointer=saver
    )
    graph.invoke(vote(research=True), THREAD)
    assert endpoint.requests[0].headers["authorization"] == f"Bearer {key}"

    history = list(graph.get_state_history(THREAD))
    assert history[0].values["turns"]
    for snapshot in history:
        assert is_plain_json({name: value for name, value in snapshot.values.items() if name != "messages"})
    stored = repr((saver.storage, saver.writes, saver.blobs))
    assert QUESTION in stored
    assert key not in stored and f":{endpoint.server_port}/" not in stored


def test_a_stored_send_holds_nothing_of_the_debate():
    graph, _ = on_a_thread()
    graph.invoke(vote(), THREAD)
    stored = [saved.checkpoint["channel_values"].values() for saved in graph.checkpointer.list(THREAD)]
    lists = [value for values in stored for value in values if isinstance(value, list)]
    assert [list(item.arg) for items in lists for item in items if isinstance(item, Send)] == [
        ["members"]
    ] * 3


@pytest.mark.parametrize("way", ["invoke", "ainvoke"])
@pytest.mark.parametrize("node", ["search", "turn", "dissent"])
def test_a_step_that_fans_out_can_be_replayed_from_the_history(node, way):
    def doubt(call):
        return {"stance": "REJECT", "confidence": 2} if call.member == "skeptic" else None

    graph, _ = on_a_thread(doubt, search=pages)
    first = graph.invoke(vote(research=True, members=["skeptic", "pm", "coach"]), THREAD)["council_result"]
    step = next(snapshot.config for snapshot in graph.get_state_history(THREAD) if node in snapshot.next)
    again = graph.invoke(None, step) if way == "invoke" else asyncio.run(graph.ainvoke(None, step))
    assert again["council_result"] == first


def test_the_picture_shows_every_way_that_a_debate_goes():
    def doubt(call):
        return {"stance": "REJECT", "confidence": 2} if call.member == "skeptic" else None

    graph, _ = on_a_thread(doubt, search=pages)
    taken = set()
    for given in (
        vote(research=True, members=["skeptic", "pm", "coach"]),
        vote(mode="duel"),
        vote(action="followup"),
        vote(action="revisit"),
    ):
        nodes = [node for update in graph.stream(given, THREAD) for node in update]
        taken |= {(source, target) for source, target in pairwise(nodes) if source != target}
    drawn = {(edge.source, edge.target) for edge in graph.get_graph().edges}
    assert {edge for edge in drawn - taken if not {START, END} & set(edge)} == {
        ("research", "map_domain"),
        *(("map_domain", "ask_user"), ("ask_user", "map_domain"), ("ask_user", "route")),
        ("check_convergence", "halt"),
        ("halt", "turn"),
    }
    assert taken <= drawn


def test_a_recursion_limit_that_is_too_low_is_refused_before_any_call():
    model = ScriptedModel()
    with pytest.raises(CouncilInputError, match="Raise recursion_limit from 5"):
        build_graph(model=model).invoke(vote(), {"recursion_limit": 5})
    assert model.calls == []


def test_the_longest_debate_runs_inside_a_runnable():
    graph = build_graph(model=ScriptedModel(lambda call: {"confidence": 5 + 2 * ((call.round or 0) % 2)}))
    given = {
        "question": QUESTION,
        "council": {"mode": "examine", "max_rounds": 10, "members": ["pm", "coach"]},
    }
    output = RunnableLambda(lambda given: graph.invoke(given)).invoke(given)
    assert output["council_result"]["convergence"]["stop_reason"] == "max_rounds"


def test_host_mode_is_refused_with_the_way_to_get_it():
    with pytest.raises(CouncilInputError, match="Host mode needs a stored run"):
        build_graph(model="host")
