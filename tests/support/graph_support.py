"""Small parts that the tests of the graph share."""

import asyncio
import json

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph
from scripted import Call, schema_in

QUESTION = "Postgres or SQLite?"
THREAD = {"configurable": {"thread_id": "one"}}


def vote(question=QUESTION, **council):
    return {"question": question, "council": {"mode": "vote", **council}}


def said(text=QUESTION):
    return {"messages": [{"role": "user", "content": text}]}


def parent_of(council, state=MessagesState, context=None, **compiled):
    builder = StateGraph(state, context).add_node("council", council)
    return builder.add_edge(START, "council").compile(**compiled)


def pages(query):
    return [
        {"title": "Benchmarks", "url": "https://example.com/walrus", "content": "A walrus ran 900 writes."}
    ]


def is_plain_json(value):
    return json.loads(json.dumps(value)) == value


class AwaitingModel(BaseChatModel):
    """Answers as the scripted model does, once `await before(step)` returns."""

    before: object

    @property
    def _llm_type(self):
        return "awaiting"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        raise NotImplementedError

    async def _agenerate(self, messages, stop=None, run_manager=None, **kwargs):
        async with asyncio.timeout(20):
            await self.before(run_manager.metadata["council_step"])
        prompt = messages[-1].text
        return ChatResult(
            generations=[ChatGeneration(message=AIMessage(Call(prompt, schema_in(prompt)).answer(None)))]
        )


class Refused(Exception):
    """What a provider's client raises for a bad key, which halts a run at once."""

    status_code = 401


class Outage:
    """A script that fails the calls which `hits` picks, until `over` is set."""

    def __init__(self, hits):
        self.hits, self.over = hits, False

    def __call__(self, call):
        if not self.over and self.hits(call):
            raise Refused("the key was revoked")
