"""The user's own agent as a speaker: any LangChain Runnable, or a LangGraph agent that takes messages."""

import json
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import Runnable
from langgraph.errors import GraphBubbleUp
from langgraph.pregel import Pregel
from pydantic import BaseModel

from council_graph.asking.faults import diagnose
from council_graph.prompting.prompt import Prompt
from council_graph.speakers.base import Cue, Speaker, Speech
from council_graph.speakers.chat import speech_of, traced


class RunnableSpeaker(Speaker):
    def __init__(self, agent: Runnable[Any, Any]) -> None:
        self._agent = agent
        self.label = self.identity = f"agent:{agent.get_name()}"

    async def speak(self, prompt: Prompt, cue: Cue) -> Speech:
        text = prompt.text()
        given = {"messages": [HumanMessage(text)]} if isinstance(self._agent, Pregel) else text
        try:
            reply = await self._agent.ainvoke(given, traced(cue))
        except GraphBubbleUp:
            raise
        except Exception as error:
            raise diagnose(error, self.label, "Check the key that the agent was built with.", None) from error
        if isinstance(reply, dict) and reply.get("messages"):
            reply = reply.get("structured_response") or reply["messages"][-1]
        if isinstance(reply, AIMessage):
            return speech_of(reply)
        if isinstance(reply, BaseModel):
            return Speech(reply.model_dump_json())
        return Speech(reply if isinstance(reply, str) else json.dumps(reply, default=str))
