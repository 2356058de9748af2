"""Web search: Tavily, the host's own tool, or any function."""

import inspect
import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError

from council_graph.concurrency import in_thread
from council_graph.errors import describe
from council_graph.prompting.schemas import object_of
from council_graph.speakers.asking import MOST_CALLS
from council_graph.speakers.base import Cue, Fault
from council_graph.speakers.faults import diagnose
from council_graph.speakers.host import HostSpeaker
from council_graph.speakers.reading import Unreadable, find_object
from council_graph.speakers.retry import Deadline, persist

RESULTS_PER_QUERY = 5
LONGEST_QUERY = 400
_SEARCH_SECONDS = 60

_TEXT = {"type": "string"}
_PAGE = object_of(
    {"title": _TEXT, "url": _TEXT, "content": _TEXT, "published_date": {"type": ["string", "null"]}}
)
_RESULTS = object_of({"results": {"type": "array", "items": _PAGE}})


class Page(BaseModel):
    title: str | None = None
    url: str
    content: str | None = None
    published_date: str | None = None


class _Found(BaseModel):
    results: list[Page]


Searcher = Callable[[str, Cue], Awaitable[list[Page]]]


def choose_searcher(
    function: Callable[[str], Any] | None, host: HostSpeaker | None, timeout: float
) -> Searcher | None:
    if function:
        return _persistent(lambda query: _call(function, query), timeout)
    if host:
        return lambda query, cue: _ask_host(host, query, cue)
    # With no key Tavily's client would still send the query, anonymously.
    if key := os.environ.get("TAVILY_API_KEY", "").strip():
        url = os.environ.get("COUNCIL_TAVILY_URL") or None
        return _persistent(lambda query: in_thread(lambda: _tavily(query, key, url)), timeout)
    return None


def _persistent(fetch: Callable[[str], Awaitable[Any]], timeout: float) -> Searcher:
    async def search(query: str, cue: Cue) -> list[Page]:
        found = await persist(
            lambda: fetch(query), Deadline(min(timeout, _SEARCH_SECONDS)), lambda note: None
        )
        try:
            return _Found.model_validate({"results": found} if isinstance(found, list) else found).results
        except ValidationError as error:
            raise Fault(f"its results could not be read ({describe(error)})", "turn") from None

    return search


async def _call(function: Callable[[str], Any], query: str) -> Any:
    try:
        found = await in_thread(lambda: function(query))
        return await found if inspect.isawaitable(found) else found
    except Exception as error:
        raise Fault(f"{type(error).__name__}: {error}", "turn") from error


def _tavily(query: str, key: str, url: str | None) -> Any:
    from tavily import TavilyClient, errors

    try:
        with TavilyClient(api_key=key, api_base_url=url) as client:
            return client.search(query, max_results=RESULTS_PER_QUERY, timeout=_SEARCH_SECONDS)
    except Exception as error:  # its errors share no base class
        reason = str(error).replace(key, "[key]")[:300]
        if isinstance(error, errors.InvalidAPIKeyError):
            raise Fault(f"Tavily rejected TAVILY_API_KEY ({reason})", "turn") from None
        if isinstance(error, errors.ForbiddenError | errors.BadRequestError):
            raise Fault(f"Tavily refused it ({reason})", "turn") from None
        if isinstance(error, errors.UsageLimitExceededError):
            raise Fault(f"Tavily's rate limit was reached ({reason})", "passing") from None
        raise Fault(f"Tavily failed ({reason})", diagnose(error, "Tavily", "", url).kind) from None


async def _ask_host(host: HostSpeaker, query: str, cue: Cue) -> list[Page]:
    error = None
    for attempt in range(1, MOST_CALLS + 1):
        again = replace(cue, id=f"{cue.id}-{attempt}")
        values = {"query": query, "most": RESULTS_PER_QUERY}
        text = await host.mailbox.ask(again, "search", error, "steps/host-search.md", _RESULTS, **values)
        try:
            return _Found.model_validate(find_object(text, ["results"])).results
        except (Unreadable, ValidationError) as problem:
            error = describe(problem) if isinstance(problem, ValidationError) else str(problem)
    raise Fault(f"its results could not be read ({error})", "turn")
