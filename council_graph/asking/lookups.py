"""Make the look-ups that a model asks for in one turn, while its count, its time and its tokens last."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.errors import GraphBubbleUp
from pydantic import ValidationError
from pydantic_core import to_json

from council_graph.asking.retry import Retries
from council_graph.asking.search import LONGEST_QUERY, Searcher
from council_graph.asking.tools import Tool, own_tool
from council_graph.debate.budget import estimate_tokens, spent
from council_graph.debate.record import Call, Excerpt
from council_graph.debate.replies import LOOKUP
from council_graph.debate.result import Lookup
from council_graph.errors import describe
from council_graph.exploring.project import Refused
from council_graph.prompting.templates import fence, wording
from council_graph.speakers.base import CallInfo
from council_graph.speakers.chat import traced
from council_graph.speakers.faults import as_fault

_MOST_CHARACTERS = 30_000
_LONGEST_INPUT = 2_000
# The rest of the turn's deadline is kept for the answer.
_SHARE_OF_TIME = 0.6
_LEAST_TOKENS = 200


@dataclass
class Lookups:
    call: CallInfo
    tools: Sequence[Tool]
    most: int
    # What the turn may use beyond one call.
    tokens: float = inf
    searcher: Searcher | None = None
    tell: Callable[[Lookup], None] = lambda lookup: None
    made: list[Lookup] = field(default_factory=list)
    # Web pages that were found, which the reply may quote.
    pages: list[Excerpt] = field(default_factory=list)
    # Whether the budget, the deadline or the model's context ended them before the count did.
    cut_short: bool = False

    def __post_init__(self) -> None:
        if self.searcher:
            self.tools = [*self.tools, own_tool("search_web", self._search_web, query=(str, ...))]

    def may_go_on(self, calls: Sequence[Call], prompt_tokens: int, retries: Retries) -> bool:
        """Whether there is room for a call that asks for more, beside the one that must answer."""
        if len(self.made) >= self.most:
            return False
        if calls:  # by the provider's count, which may be well over ours
            prompt_tokens = prompt_tokens * spent(calls[-1:]) // max(calls[-1].estimated_input, 1)
        room = self._spare(calls) - 2 * prompt_tokens if calls else self.tokens - prompt_tokens
        self.cut_short |= room < 2 * _LEAST_TOKENS or self._seconds(retries) <= 0
        return not self.cut_short

    async def answer(self, asking: AIMessage, calls: Sequence[Call], retries: Retries) -> list[ToolMessage]:
        """A result for every call in the message, as providers require, even for one that is not made."""
        results = []
        # The call that answers will read all that the last one did, and the results, which we count roughly.
        room = (self._spare(calls) - spent(calls[-1:])) / 2
        for wanted in (*asking.tool_calls, *asking.invalid_tool_calls):
            name, given = wanted["name"] or "", wanted["args"]
            self.cut_short |= room < _LEAST_TOKENS or self._seconds(retries) <= 0
            if self.cut_short or len(self.made) >= self.most:
                text = wording()["lookups"]["not_made"]
            else:
                self.made.append(_recorded(name, given))
                self.tell(self.made[-1])
                found = await self._run(name, given, self._seconds(retries))
                text = fence(_cut(found, int(min(_MOST_CHARACTERS, 4 * room))), "lookup")
                room -= estimate_tokens(text)
            results.append(ToolMessage(text, tool_call_id=wanted["id"] or "", name=name))
        return results

    def _spare(self, calls: Sequence[Call]) -> float:
        """The budget had allowed for the first call already."""
        return self.tokens - spent(calls[1:])

    def _seconds(self, retries: Retries) -> float:
        return retries.left() - (1 - _SHARE_OF_TIME) * retries.seconds

    async def _run(self, name: str, given: object, seconds: float) -> str:
        """A failure is a result too: the model can often put it right."""
        tool = next((tool for tool in self.tools if tool.name == name), None)
        if tool is None:
            return f"There is no such tool. Choose from: {', '.join(tool.name for tool in self.tools)}."
        if not isinstance(given, dict):
            return "The arguments were not a JSON object."
        try:
            async with asyncio.timeout(seconds):
                return await tool.run(given, {**traced(self.call), "run_name": name})
        except GraphBubbleUp:
            return "This tool waits for a person, which a look-up cannot."
        except TimeoutError:
            return "The look-up was stopped for time."
        except Refused as refusal:
            return str(refusal)
        except ValidationError as error:
            return f"Bad arguments: {describe(error)}."
        except Exception as error:  # a caller's tool may raise anything
            return f"The tool failed: {as_fault(error)}"

    async def _search_web(self, query: str) -> str:
        assert self.searcher
        found = [page for page in await self.searcher(query[:LONGEST_QUERY], self.call) if page.content]
        pages = [
            Excerpt(id=LOOKUP, name=page.title or "search result", text=page.content or "", url=page.url)
            for page in found
        ]
        self.pages += [page for page in pages if page.url]
        return (
            "\n\n".join(f"{page.name}\n{page.url or ''}\n{page.text}" for page in pages) or "Nothing found."
        )


def _recorded(name: str, given: Any) -> Lookup:
    def storable(value: object) -> Any:
        if isinstance(value, int | float | None):
            return value
        text = value if isinstance(value, str) else to_json(value, fallback=str).decode()
        return text.encode(errors="replace").decode()[:_LONGEST_INPUT]

    values = given if isinstance(given, dict) else {"arguments": given}
    return Lookup(
        tool=storable(name), input={storable(key): storable(value) for key, value in values.items()}
    )


def _cut(text: str, most: int) -> str:
    text = text.encode(errors="replace").decode()
    return text if len(text) <= most else f"{text[:most]}\n[Cut at {most:,} of {len(text):,} characters.]"
