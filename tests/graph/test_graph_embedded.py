"""The council inside someone else's graph or agent."""

import asyncio
import json
from dataclasses import dataclass

import pytest
from graph_support import QUESTION, THREAD, AwaitingModel, Outage, parent_of, said, vote
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from scripted import ScriptedModel

from council_graph import CouncilInputError, CouncilRunError, as_tool, build_graph


class WithResult(MessagesState):
    question: str
    council: dict
    council_result: dict


def run(graph, given, asynchronous, config=None, **how):
    async def collect():
        return [chunk async for chunk in graph.astream(given, config, **how)]

    return asyncio.run(collect()) if asynchronous else list(graph.stream(given, config, **how))


both_ways = pytest.mark.parametrize("asynchronous", [False, True])


def test_a_parent_gains_exactly_one_message_a_debate():
    parent = parent_of(build_graph(model=ScriptedModel()), checkpointer=InMemorySaver())
    parent.invoke(said("Tea or coffee?"), THREAD)
    output = parent.invoke(said(), THREAD)
    assert list(output) == ["messages"]
    assert [message.type for message in output["messages"]] == ["human", "ai", "human", "ai"]
    assert QUESTION in output["messages"][-1].text and "Tea" not in output["messages"][-1].text


@both_ways
@pytest.mark.parametrize("subgraphs", [False, True])
def test_only_the_report_reaches_a_parents_token_stream(endpoint, asynchronous, subgraphs):
    council = build_graph(model="openai:scripted", base_url=endpoint.url, moderator_model=ScriptedModel())
    chunks = run(parent_of(council), said(), asynchronous, stream_mode="messages", subgraphs=subgraphs)
    [message] = [(chunk[1] if subgraphs else chunk)[0] for chunk in chunks]
    assert endpoint.requests
    assert message.name == "council" and '"stance"' not in message.text


@both_ways
def test_a_parent_hears_the_events(asynchronous):
    parent = parent_of(build_graph(model=ScriptedModel()), WithResult)
    chunks = run(parent, vote(), asynchronous, stream_mode="custom", subgraphs=True)
    assert [event["type"] for _, event in chunks].count("council.turn") == 3


def test_two_councils_run_at_once_in_one_parent():
    both = asyncio.Barrier(2)

    async def meet(step):
        if step in ("map_domain", "moderate"):
            await both.wait()

    builder = StateGraph(MessagesState)
    for name in ("left", "right"):
        builder.add_node(name, build_graph(model=AwaitingModel(before=meet))).add_edge(START, name)
    output = asyncio.run(builder.compile(InMemorySaver()).ainvoke(said(), THREAD))
    assert [message.type for message in output["messages"]] == ["human", "ai", "ai"]


def test_two_councils_in_a_row_both_take_the_question():
    builder = StateGraph(MessagesState).add_sequence(
        [(name, build_graph(model=ScriptedModel())) for name in ("first", "second")]
    )
    output = builder.add_edge(START, "first").compile().invoke(said())
    assert [QUESTION in message.text for message in output["messages"]] == [True] * 3


def test_debates_at_once_on_one_graph_do_not_mix():
    both = asyncio.Barrier(2)

    async def meet(step):
        if step == "moderate":
            await both.wait()

    graph = build_graph(model=AwaitingModel(before=meet))
    outputs = asyncio.run(graph.abatch([vote("Tea?", members=["pm"]), vote("Rent?", members=["coach"])]))
    results = [output["council_result"] for output in outputs]
    assert [(r["question"], [turn["member"] for turn in r["turns"]]) for r in results] == [
        ("Tea?", ["pm"]),
        ("Rent?", ["coach"]),
    ]


@dataclass
class Tenant:
    model: str
    token_budget: int


@pytest.mark.parametrize("schema", [Tenant, None])
def test_a_parent_keeps_its_own_state_and_its_context_is_ignored(schema):
    class Own(WithResult):
        plan: str
        turns: int
        sources: list

    own = {"plan": "premium", "turns": 4, "sources": ["the parent's"]}
    parent = parent_of(build_graph(model=ScriptedModel()), Own, schema)
    output = parent.invoke(vote() | own, context={"model": "openai:the-parents", "token_budget": 1})
    assert {key: output[key] for key in own} == own
    assert (output["council_result"]["status"], output["council_result"]["sources"]) == ("complete", [])
    assert output["council_result"]["moderator_model"] == "ScriptedModel"


def test_a_parents_checkpointer_keeps_finished_turns():
    outage = Outage(lambda call: call.step == "moderate")
    model = ScriptedModel(outage)
    parent = parent_of(build_graph(model=model), WithResult, checkpointer=InMemorySaver())
    with pytest.raises(CouncilRunError):
        parent.invoke(vote(), THREAD)
    outage.over = True
    model.calls.clear()
    assert parent.invoke(None, THREAD)["council_result"]["status"] == "complete"
    assert [call.step for call in model.calls] == ["moderate"]


@pytest.mark.parametrize("own_memory", [None, True])
def test_a_subgraph_paused_in_a_turn_goes_on_with_a_blocking_checkpointer(own_memory):
    model = ScriptedModel()
    careful = RunnableLambda(lambda prompt: interrupt("May I?") and model.invoke(prompt))
    council = build_graph(model=model, member_models={"pm": careful}, checkpointer=own_memory)
    with SqliteSaver.from_conn_string(":memory:") as saver:
        parent = parent_of(council, WithResult, checkpointer=saver)
        assert parent.invoke(vote(members=["pm", "coach"]), THREAD)["__interrupt__"]
        result = parent.invoke(Command(resume="Yes"), THREAD)["council_result"]
    assert (result["status"], len(model.calls)) == ("complete", 4)


def test_a_subgraph_with_its_own_memory_takes_followups():
    council = build_graph(model=ScriptedModel(), checkpointer=True)
    parent = parent_of(council, WithResult, checkpointer=InMemorySaver())
    parent.invoke(said(), THREAD)
    output = parent.invoke(said("Why?") | {"council": {"action": "followup"}}, THREAD)
    assert [asked["question"] for asked in output["council_result"]["followups"]] == ["Why?"]
    assert [message.type for message in output["messages"]] == ["human", "ai", "human", "ai"]


class Trace(BaseCallbackHandler):
    def __init__(self):
        self.calls = []

    def on_chat_model_start(self, serialized, messages, *, name=None, metadata=None, **more):
        self.calls.append((name, metadata.get("council_member"), metadata.get("council_round")))


@both_ways
def test_a_parents_callbacks_see_each_call_by_member_and_round(asynchronous):
    trace, model = Trace(), ScriptedModel()
    parent = parent_of(build_graph(model=model), WithResult)
    run(parent, vote(mode="duel"), asynchronous, {"callbacks": [trace]})
    assert len(trace.calls) == len(model.calls)
    assert ("devil, rebuttal, round 2", "devil", 2) in trace.calls


class Caller(FakeMessagesListChatModel):
    def bind_tools(self, tools, **more):
        return self


def agent_with(tool, checkpointer=None, **arguments):
    call = {"name": "council", "id": "1", "args": {"question": QUESTION, **arguments}}
    replies = [AIMessage("", tool_calls=[call]), AIMessage("Here is the advice.")]
    return create_agent(Caller(responses=replies), tools=[tool], checkpointer=checkpointer)


EMBEDDINGS = {
    "subgraph": lambda model: parent_of(build_graph(model=model)),
    "tool": lambda model: agent_with(as_tool(model=model)),
}


@pytest.mark.parametrize("embedding", EMBEDDINGS)
def test_cancelling_a_parent_cancels_the_calls_in_flight(embedding):
    async def scenario():
        speaking, cancelled = asyncio.Barrier(6), []

        async def hang(step):
            if step != "map_domain":
                try:
                    await speaking.wait()
                    await asyncio.Event().wait()
                except asyncio.CancelledError:
                    cancelled.append(step)
                    raise

        task = asyncio.create_task(EMBEDDINGS[embedding](AwaitingModel(before=hang)).ainvoke(said()))
        await asyncio.wait_for(speaking.wait(), 20)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return len(cancelled)

    assert asyncio.run(scenario()) == 5


@both_ways
@pytest.mark.parametrize("stored", [False, True])
def test_an_agent_gets_the_verdict_and_nothing_leaks_into_its_token_stream(asynchronous, stored):
    trace, model = Trace(), ScriptedModel()
    agent = agent_with(as_tool(model=model, store=stored), InMemorySaver(), mode="vote")
    config = THREAD | {"callbacks": [trace]}
    chunks = run(agent, said(), asynchronous, config, stream_mode="messages", subgraphs=True)
    messages = [message for _, (message, _) in chunks]
    assert [message.type for message in messages] == ["ai", "tool", "ai"]
    assert messages[1].artifact["mode"] == "vote"
    assert messages[1].artifact["verdict"]["summary"] in messages[1].text
    assert len(trace.calls) == len(model.calls) + 2


@both_ways
@pytest.mark.parametrize("subgraphs", [False, True])
def test_an_agent_hears_the_tools_events_once(asynchronous, subgraphs):
    heard = []
    agent = agent_with(as_tool(model=ScriptedModel(), on_event=heard.append), mode="vote")
    chunks = run(agent, said(), asynchronous, stream_mode="custom", subgraphs=subgraphs)
    events = [chunk[1] if subgraphs else chunk for chunk in chunks]
    assert events == heard
    assert [event["type"] for event in events].count("council.turn") == 3


def test_an_agents_mistake_or_a_failed_run_comes_back_as_a_tool_error():
    mistaken = agent_with(as_tool(model=ScriptedModel()), mode="voet").invoke(said())["messages"][2]
    assert mistaken.status == "error" and "Did you mean 'vote'" in mistaken.text
    failed = agent_with(as_tool(model=ScriptedModel(Outage(lambda call: True)))).invoke(said())["messages"][2]
    assert failed.status == "error" and "revoked" in failed.text


def test_the_developers_arguments_beat_the_agents_and_an_agent_names_no_file(workspace):
    (workspace / "private.md").write_text("The walrus plan.")
    model = ScriptedModel()
    tool = as_tool(model=model, mode="duel", sources=[{"name": "policy", "text": "Spend little."}])
    asked = {"mode": "vote", "files": ["private.md"], "sources": [{"name": "notes", "text": "Ten users."}]}
    result = agent_with(tool, **asked).invoke(said())["messages"][2].artifact
    assert (result["mode"], [source["name"] for source in result["sources"]]) == ("duel", ["policy", "notes"])
    assert "walrus" not in json.dumps([call.prompt for call in model.calls])


def test_a_mistyped_tool_argument_is_refused_at_once():
    with pytest.raises(CouncilInputError, match="Did you mean 'model'"):
        as_tool(moddel="openai:x")


def test_a_tool_takes_its_own_name_and_description():
    tool = as_tool(name="design_review", description="Reviews a design.", model=ScriptedModel())
    assert (tool.name, tool.description) == ("design_review", "Reviews a design.")


@both_ways
def test_what_a_parent_still_holds_does_not_override_the_next_message(asynchronous):
    graph = build_graph(model=ScriptedModel(), checkpointer=True, mode="vote", agents=1)
    graph = parent_of(graph, WithResult, checkpointer=InMemorySaver())

    def send(given):
        result = run(graph, given, asynchronous, THREAD, stream_mode="values")[-1]["council_result"]
        return result["question"], [asked["question"] for asked in result["followups"]]

    following = {"council": {"action": "followup"}}
    assert send({"question": "Tea?"}) == ("Tea?", [])
    assert send(said("Rent?")) == ("Rent?", [])
    assert send(said("Why?") | following) == ("Rent?", ["Why?"])
    assert send(said("How?") | following) == ("Rent?", ["Why?", "How?"])
    assert send(said("Move?")) == ("Move?", [])
    assert send(said("Go on.") | {"question": "Tea?"}) == ("Tea?", [])


def test_a_question_that_a_parent_kept_for_later_is_still_the_question():
    builder = StateGraph(WithResult).add_node("council", build_graph(model=ScriptedModel(), mode="vote"))
    builder.add_conditional_edges(START, lambda state: "council" if state["messages"] else "__end__")
    parent = builder.compile(InMemorySaver())
    parent.invoke({"question": "Tea?"}, THREAD)
    assert parent.invoke(said("Yes"), THREAD)["council_result"]["question"] == "Tea?"
