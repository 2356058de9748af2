"""Web search: Tavily, the host's own tool, or any function."""

import inspect
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

from langchain_core.documents import Document
from langchain_core.runnables import Runnable
from pydantic import AliasChoices, BaseModel, Field, ValidationError, field_validator, model_validator

from council_graph.asking.reading import Unreadable, find_object
from council_graph.asking.retry import Retries
from council_graph.concurrency import in_thread
from council_graph.debate.budget import MOST_CALLS
from council_graph.errors import CouncilInputError, describe
from council_graph.prompting.schemas import object_of
from council_graph.speakers.base import CallInfo, Fault
from council_graph.speakers.complaints import complaint_in
from council_graph.speakers.faults import Service, as_fault, diagnose, quotable
from council_graph.speakers.host import HostSpeaker
from council_graph.speakers.network import proxy_hint, untrusted

RESULTS_PER_QUERY = 5
LONGEST_QUERY = 400
_SEARCH_SECONDS = 60

_TEXT = {"type": "string"}
_PAGE = object_of(
    {"title": _TEXT, "url": _TEXT, "content": _TEXT, "published_date": {"type": ["string", "null"]}}
)
_RESULTS = object_of({"results": {"type": "array", "items": _PAGE}})


class Page(BaseModel):
    """Tavily's names for a result's fields, or those that LangChain's tools and retrievers use."""

    title: str | None = None
    url: str | None = Field(None, validation_alias=AliasChoices("url", "link", "href", "source"))
    content: str | None = Field(validation_alias=AliasChoices("content", "snippet", "body", "text"))
    published_date: str | None = Field(None, validation_alias=AliasChoices("published_date", "date"))

    @model_validator(mode="before")
    @classmethod
    def _as_fields(cls, result: Any) -> Any:
        if isinstance(result, Document):
            return {**result.metadata, "content": result.page_content}
        return {"content": result} if isinstance(result, str) else result

    @field_validator("*", mode="before")
    @classmethod
    def _storable(cls, value: Any) -> Any:
        """A snippet cut in the middle of an emoji holds half of it, which no file or request can carry."""
        return value.encode(errors="replace").decode().strip() if isinstance(value, str) else value

    @field_validator("published_date", mode="before")
    @classmethod
    def _as_day(cls, value: Any) -> Any:
        with suppress(ValueError):
            value = parsedate_to_datetime(value) if isinstance(value, str) else value
        return f"{value:%Y-%m-%d}" if isinstance(value, date) else value


class _Found(BaseModel):
    results: list[Page]


Searcher = Callable[[str, CallInfo], Awaitable[list[Page]]]


def choose_searcher(given: object, host: HostSpeaker | None, timeout: float) -> Searcher | None:
    if given is not None:
        return partial(_search, _as_function(given), timeout)
    if host:
        return partial(_ask_host, host)
    # With no key Tavily's client would still send the query, anonymously.
    key = os.environ.get("TAVILY_API_KEY", "").strip()
    return partial(_search, partial(_tavily, key), timeout) if key else None


def _as_function(given: object) -> Callable[[str], Any]:
    if isinstance(given, BaseModel) and getattr(given, "handle_tool_error", False):
        # Such a tool returns its error as text, which would pass for a result.
        given = given.model_copy(update={"handle_tool_error": False})
    if isinstance(given, Runnable):
        return given.ainvoke
    if callable(given):
        return given
    raise CouncilInputError(
        f"search must be a function of one query, or a LangChain tool or retriever, not {type(given).__name__}. "
        "To turn research on, pass research=True."
    )


async def _search(function: Callable[[str], Any], timeout: float, query: str, call: CallInfo) -> list[Page]:
    async def fetch() -> Any:
        try:
            found = await in_thread(lambda: function(query))
            return await found if inspect.isawaitable(found) else found
        except Exception as error:
            raise as_fault(error) from error

    found = await Retries(min(timeout, _SEARCH_SECONDS)).run(fetch)
    if not isinstance(found, dict):
        found = {"results": [found] if isinstance(found, str) else found or []}
    if found.get("error") and not found.get("results"):
        raise Fault(quotable(str(found["error"])), "turn")
    try:
        return _Found.model_validate(found).results
    except ValidationError as error:
        raise Fault(f"its results could not be read ({describe(error)})", "turn") from None


def _tavily(key: str, query: str) -> Any:
    from tavily import TavilyClient, errors

    url = os.environ.get("COUNCIL_TAVILY_URL", "").strip().rstrip("/") or None
    if not (key.isascii() and key.isprintable()):
        raise Fault("TAVILY_API_KEY holds characters that no key has; copy it again", "turn")
    try:
        with TavilyClient(api_key=key, api_base_url=url) as client:
            return client.search(
                query, max_results=RESULTS_PER_QUERY, include_published_date=True, timeout=_SEARCH_SECONDS
            )
    except errors.InvalidAPIKeyError as error:
        raise Fault(quotable(f"Tavily rejected TAVILY_API_KEY ({error})"), "turn") from None
    except errors.UsageLimitExceededError as error:
        raise Fault(quotable(f"Tavily's rate limit was reached ({error})"), "passing") from None
    except Exception as error:  # its errors share no base class
        complaint = complaint_in(error)
        kind, reason = diagnose(complaint, Service("Tavily")).kind, quotable(f"Tavily failed ({error}).")
        if untrusted(complaint.errors):
            reason = "Tavily's certificate is not trusted; set REQUESTS_CA_BUNDLE to your company's PEM file."
        elif kind == "unreachable":
            reason = f"Tavily cannot be reached; check {'COUNCIL_TAVILY_URL' if url else 'your network'}."
        raise Fault((reason if complaint.status else reason + proxy_hint()).rstrip("."), kind) from None


async def _ask_host(host: HostSpeaker, query: str, call: CallInfo) -> list[Page]:
    error = None
    for attempt in range(1, MOST_CALLS + 1):
        again = replace(call, id=f"{call.id}-{attempt}")
        values = {"query": query, "most": RESULTS_PER_QUERY}
        text = await host.mailbox.ask(again, "search", error, "steps/host-search.md", _RESULTS, **values)
        try:
            return _Found.model_validate(find_object(text, _RESULTS)).results
        except (Unreadable, ValidationError) as problem:
            error = describe(problem) if isinstance(problem, ValidationError) else str(problem)
    raise Fault(f"its results could not be read ({error})", "turn")
