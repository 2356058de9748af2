"""The user's own agent in a seat."""

import asyncio

import httpx
import pytest
from graph_support import QUESTION, THREAD, Refused, vote
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from pydantic import Field
from scripted import Call, ScriptedModel, schema_in

from council_graph import CouncilRunError, build_graph, convene

MEMBERS = ["architect", "sentinel", "simplifier"]
USAGE = {"input_tokens": 50_000, "output_tokens": 400, "total_tokens": 50_400}


class Looker(BaseChatModel):
    """Calls its tool `lookups` times, and then argues with what the tool last said."""

    lookups: int = 1
    script: object = None
    heard: list = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "looker"

    def bind_tools(self, tools, **more):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        self.heard.append(messages)
        found = [message.text for message in messages if message.type == "tool"]
        if len(found) < self.lookups:
            reply = AIMessage("", tool_calls=[{"name": "look", "id": str(len(found)), "args": {}}])
        else:
            prompt = [message.text for message in messages if message.type == "human"][-1]
            script = self.script or (lambda call: {"argument": f"I found: {found[-1:]}"})
            reply = AIMessage(Call(prompt, schema_in(prompt)).answer(script))
        reply.usage_metadata = USAGE
        return ChatResult(generations=[ChatGeneration(message=reply)])


def agent(look, model=None):
    return create_agent(model or Looker(), tools=[tool("look", description="Look.")(lambda: look())])


def seated(sentinel, **more):
    """The result, and the tokens in and out that were not the other seats'."""
    model = ScriptedModel()
    result = convene(
        QUESTION, mode="vote", members=MEMBERS, model=model, member_models={"sentinel": sentinel}, **more
    )
    return result, result.usage.input_tokens - sum(len(call.prompt) // 4 for call in model.calls)


def sentinels_turn(result):
    return next(turn for turn in result.turns if turn.member == "sentinel")


def test_an_agent_is_counted_for_every_model_call():
    result, tokens = seated(agent(lambda: "nothing", Looker(lookups=3)))
    assert (result.status, tokens) == ("complete", 200_000)


def test_a_model_call_that_leaves_no_message_is_counted_too():
    helper = Looker(lookups=9)
    assert seated(agent(lambda: helper.invoke("Look.").text))[1] == 150_000
    assert seated(Looker(lookups=0) | StrOutputParser())[1] == 50_000


def test_the_callers_callbacks_still_see_inside_an_agent():
    class Count(BaseCallbackHandler):
        def on_chat_model_start(self, serialized, messages, *, metadata, **more):
            members.append(metadata["council_member"])

    members = []
    graph = build_graph(model=ScriptedModel(), member_models={"sentinel": agent(lambda: "nothing")})
    graph.invoke(vote(members=MEMBERS), {"callbacks": [Count()]})
    assert members.count("sentinel") == 2


GONE = httpx.Response(404, request=httpx.Request("GET", "http://127.0.0.1/page"))


@pytest.mark.parametrize("as_tool", [True, False])
@pytest.mark.parametrize(
    "failure",
    [
        FileNotFoundError("model.yaml was not found"),
        ValueError("invalid api key for the CRM"),
        ConnectionRefusedError("the database is down"),
        httpx.HTTPStatusError("no such page", request=GONE.request, response=GONE),
    ],
)
def test_an_agents_own_failure_costs_its_turn_and_is_not_blamed_on_the_model(failure, as_tool):
    def fail(*given):
        raise failure

    result, _ = seated(agent(fail) if as_tool else RunnableLambda(fail))
    assert (result.status, sentinels_turn(result).error) == (
        "partial",
        f"{type(failure).__name__}: {failure}",
    )


def test_a_rejected_key_stops_the_run_only_if_it_is_the_models():
    def refuse(*given):
        raise Refused("revoked")

    assert seated(agent(refuse))[0].status == "partial"
    for refused in (agent(lambda: "nothing", Looker(script=refuse)), RunnableLambda(refuse)):
        with pytest.raises(CouncilRunError, match="API key for agent:"):
            seated(refused)


def test_an_agent_is_sent_its_reply_back_as_a_turn():
    model = Looker(lookups=0, script=lambda call: None if call.is_repair else "I approve.")
    assert seated(agent(lambda: "", model))[0].status == "complete"
    assert [message.type for message in model.heard[-1]] == ["human", "ai", "human"]
    assert model.heard[-1][1].text == "I approve."


@pytest.mark.parametrize("asynchronous", [False, True])
def test_an_interrupt_pauses_the_graph_and_no_call_is_made_or_counted_twice(asynchronous):
    def invoke(given):
        return asyncio.run(graph.ainvoke(given, THREAD)) if asynchronous else graph.invoke(given, THREAD)

    model, looker = ScriptedModel(), Looker()
    seats = {"sentinel": agent(lambda: interrupt("May I look?"), looker)}
    graph = build_graph(model=model, member_models=seats, checkpointer=InMemorySaver())
    assert [asked.value for asked in invoke(vote(members=MEMBERS))["__interrupt__"]] == ["May I look?"]
    result = invoke(Command(resume="a walrus"))["council_result"]
    assert result["status"] == "complete" and "a walrus" in result["turns"][1]["argument"]
    assert (len(model.calls), len(looker.heard)) == (4, 2)
    assert result["usage"]["input_tokens"] == 100_000 + sum(len(call.prompt) // 4 for call in model.calls)


def test_an_agent_may_interrupt_again_during_a_repair():
    looker = Looker(script=lambda call: None if call.is_repair else "I approve.")
    seats = {"sentinel": agent(lambda: interrupt("May I look?"), looker)}
    graph = build_graph(model=ScriptedModel(), member_models=seats, checkpointer=InMemorySaver())
    graph.invoke(vote(members=MEMBERS), THREAD)
    assert graph.invoke(Command(resume="yes"), THREAD)["__interrupt__"]
    assert graph.invoke(Command(resume="yes"), THREAD)["council_result"]["status"] == "complete"
    assert len(looker.heard) == 4


@pytest.mark.parametrize("store", [False, True])
def test_where_nobody_can_answer_an_interrupt_it_costs_that_turn_and_says_what_to_do(store):
    result, _ = seated(agent(lambda: interrupt("May I look?")), store=store)
    assert (result.status, result.tally.no_response) == ("partial", ["sentinel"])
    assert "interrupt()" in sentinels_turn(result).error and "build_graph" in sentinels_turn(result).error
