"""The user's own agent as a speaker: any LangChain Runnable, or a LangGraph agent that takes messages."""

from collections.abc import Iterable
from functools import reduce
from itertools import takewhile
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.messages.ai import UsageMetadata, add_usage
from langchain_core.outputs import LLMResult
from langchain_core.runnables import Runnable
from langchain_core.runnables.config import merge_configs
from langgraph.errors import GraphBubbleUp
from langgraph.pregel import Pregel
from pydantic_core import to_json

from council_graph.prompting.conversation import Conversation
from council_graph.speakers.base import CallInfo, Fault, Response, Speaker
from council_graph.speakers.chat import traced
from council_graph.speakers.complaints import complaint_in
from council_graph.speakers.faults import Service, as_fault, diagnose
from council_graph.speakers.responses import response_of


class RunnableSpeaker(Speaker):
    has_own_tools = True

    def __init__(self, agent: Runnable[Any, Any], can_pause: bool) -> None:
        self._agent, self._can_pause = agent, can_pause
        self.label = self.identity = f"agent:{agent.get_name()}"
        # Any other Runnable is given plain text.
        self.sees = isinstance(agent, Pregel)

    async def speak(self, conversation: Conversation, call: CallInfo) -> Response:
        is_graph, seen = isinstance(self._agent, Pregel), _Observer()
        asked = conversation.illustrated(conversation.messages(whole_schema=True))
        given = {"messages": asked} if is_graph else conversation.text()
        try:
            reply = await self._agent.ainvoke(given, merge_configs(traced(call), {"callbacks": [seen]}))
        except GraphBubbleUp:
            if self._can_pause:
                raise
            fix = "Seat it in build_graph(checkpointer=…), which can pause"
            raise Fault(
                f"{self.label} called interrupt(), which nobody can answer here. {fix}", "turn"
            ) from None
        except Exception as error:
            raise (
                diagnose(complaint_in(error), Service(self.label))
                if seen.blames_model(error)
                else as_fault(error)
            ) from error
        returned = [reply]
        if isinstance(reply, dict) and (messages := reply.get("messages")):
            returned = list(takewhile(lambda said: not isinstance(said, HumanMessage), reversed(messages)))
            reply = reply.get("structured_response") or messages[-1]
        if not isinstance(reply, AIMessage):
            reply = AIMessage(reply if isinstance(reply, str) else to_json(reply, fallback=str).decode())
        # Calls made before an interrupt are only among those returned; those made by a tool, only among those seen.
        usage = max(_total(seen.replies), _total(returned), key=lambda usage: usage["total_tokens"])
        return response_of(reply.model_copy(update={"usage_metadata": usage}))


class _Observer(BaseCallbackHandler):
    """What the models and tools inside an agent did."""

    run_inline = True

    def __init__(self) -> None:
        self.replies: list[object] = []
        self._model_errors: list[BaseException] = []
        self._tool_errors: list[BaseException] = []

    def on_llm_end(self, response: LLMResult, **more: Any) -> None:
        self.replies += [getattr(choices[0], "message", None) for choices in response.generations if choices]

    def on_llm_error(self, error: BaseException, **more: Any) -> None:
        self._model_errors.append(error)

    def on_tool_error(self, error: BaseException, **more: Any) -> None:
        self._tool_errors.append(error)

    def blames_model(self, error: Exception) -> bool:
        """A provider's client that is used without LangChain is known by the status on its errors."""
        return error in self._model_errors or (
            hasattr(error, "status_code") and error not in self._tool_errors
        )


def _total(replies: Iterable[object]) -> UsageMetadata:
    usages = (reply.usage_metadata for reply in replies if isinstance(reply, AIMessage))
    return reduce(add_usage, usages, add_usage(None, None))
