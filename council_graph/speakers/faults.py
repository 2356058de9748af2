"""Read a provider's exception: is it worth retrying, and what should the user be told?"""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

from langchain_core.exceptions import ContextOverflowError

from council_graph.speakers.base import Fault

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|prompt is too long|maximum number of tokens|too many tokens|too long for",
    re.I,
)
_NO_CREDIT = re.compile(
    r"insufficient[ _](quota|balance|credits?|funds)|credit balance|billing_(hard_limit|not_active)"
    r"|credits are depleted|key limit exceeded|specified (workspace )?API usage limits",
    re.I,
)
# These come as a 429, but no wait would end them.
_OVER_ANY_QUOTA = re.compile(r"tokens must be reduced|quota exceeded for metric: \S+ limit: 0\b", re.I)
_BAD_KEY = re.compile(r"invalid[ _]api[ _]key|api key (not valid|expired)|incorrect api key", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown) model|model.{0,80}(not found|not exist)|valid model", re.I
)
_FILTERED = re.compile(r"content[ _](filter|policy|management)|was flagged|usage polic", re.I)
_ABOUT_FORMAT = re.compile(
    r"response_format|json_schema|output_config|structured.output|grammar|requested parameters", re.I
)
# A busy server's "too many tokens" is about its load, not about our prompt.
_BUSY = (429, 503, 529)
_KEY_VARIABLE = re.compile(r"_(KEY|TOKEN)$")
_NUMBER = r"\d+(?:\.\d+)?"
_SHORTEST_KEY = 6
_LONGEST_REASON = 400
_DROPPED = re.compile(r"Connect|Timeout|Protocol|ReadError|WriteError|JSONDecode|Decoding|IncompleteStream")


@dataclass(repr=False)
class Service:
    """Who was called, as far as a message about a fault needs to know."""

    label: str
    key_hint: str = "Check the key that the model was built with."
    # Only an address that the user chose.
    address: str | None = None
    secret: str | None = None
    # If so, an exception that nothing explains is the client choking on a garbled reply.
    over_http: bool = False


def quotable(text: str, secret: str | None = None) -> str:
    """Another program's words, fit to store and print: some servers echo the key that they reject."""
    keys = {
        secret or "",
        *(value.strip() for name, value in os.environ.items() if _KEY_VARIABLE.search(name)),
    }
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, "[key]")
    text, half = " ".join(text.encode(errors="replace").decode().split()), _LONGEST_REASON // 2
    return text if len(text) <= _LONGEST_REASON else f"{text[:half]} … {text[-half:]}"


def as_fault(error: Exception) -> Fault:
    """For an error in the caller's own code, which says nothing of a provider."""
    return error if isinstance(error, Fault) else Fault(quotable(f"{type(error).__name__}: {error}"), "turn")


def diagnose(error: Exception, service: Service) -> Fault:
    label, address = service.label, service.address
    status, detail, everything = _what_was_said(error)
    detail = quotable(detail, service.secret)
    said = f"HTTP {status}: {detail}" if status and status != 200 else detail
    kinds = " ".join(type(cause).__name__ for cause in _causes(error))
    if (
        isinstance(error, ContextOverflowError)
        or (status not in _BUSY and _OVERFLOW.search(everything))
        or status == 413
    ):
        fix = "Give fewer sources, add --short, or use a model with a larger context."
        return Fault(f"The prompt overflows the context of {label} ({said}). {fix}", "fatal")
    if status == 402 or _NO_CREDIT.search(everything):
        fix = "Add credit or raise its limit, or change --model."
        return Fault(f"The account for {label} is out of credit ({said}). {fix}", "fatal")
    if _OVER_ANY_QUOTA.search(everything):
        fix = "Raise the account's limits, give fewer sources, or change --model."
        return Fault(f"The quota for {label} is too small for even one request ({said}). {fix}", "fatal")
    if _FILTERED.search(everything):
        return Fault(f"the provider's content filter refused the request ({said})", "turn")
    if status == 401 or _BAD_KEY.search(everything) or (status == 403 and "key" in detail.lower()):
        return Fault(f"The API key for {label} was rejected ({said}). {service.key_hint}", "fatal")
    if status == 403:
        fix = "Check that your key may use this model from here, or change --model."
        return Fault(f"Access to {label} was denied ({said}). {fix}", "fatal")
    if status != 429 and _ABOUT_FORMAT.search(everything):
        return Fault(f"{label} refused the request ({said}).", "rejected")
    if status == 404 or (status not in (429, 502, 503, 504) and _NO_MODEL.search(everything)):
        fix = "Check the name in --model" + (
            ", and --base-url: an OpenAI-style one ends in /v1." if address else "."
        )
        return Fault(f"The model {label} was not found ({said}). {fix}", "fatal")
    if status in (400, 422):
        return Fault(f"{label} refused the request ({said}).", "rejected")
    if re.search("ConnectError|ConnectTimeout|ConnectionRefused|ClientConnector", kinds):
        fix = "Check that the server is running, and check --base-url." if address else "Check your network."
        return Fault(f"Cannot reach {address or label} ({detail.rstrip('.')}). {fix}", "unreachable")
    if status == 429:
        return Fault(said, "limited", _wait_named(error, everything))
    if status in (200, 408, 409) or (status or 0) >= 500:
        return Fault(said, "passing", _wait_named(error, everything))
    if status:
        return Fault(f"{label} refused the request ({said}).", "fatal")
    if _DROPPED.search(kinds):
        return Fault(f"the connection dropped ({detail.rstrip('.')})", "passing")
    if service.over_http or getattr(error, "is_retryable", False):
        return Fault(f"the server's reply was not a chat completion ({detail})", "passing")
    return Fault(f"{type(error).__name__}: {detail}", "turn")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _response(error: Exception) -> Any:
    responses = (getattr(cause, "response", None) for cause in _causes(error))
    return next((response for response in responses if response is not None), None)


def _what_was_said(error: Exception) -> tuple[int | None, str, str]:
    """The status, the provider's own message, and all of its words for matching."""
    response = _response(error)
    codes = [getattr(cause, name, None) for cause in _causes(error) for name in ("status_code", "code")]
    status = next(
        (code for code in (*codes, getattr(response, "status_code", None)) if type(code) is int), None
    )
    body: Any = error.args[0] if error.args else None
    with contextlib.suppress(Exception):
        body = response.json()
    if isinstance(body, list) and body:  # as Google's OpenAI-style endpoint sends it
        body = body[0]
    detail = str(error) or type(error).__name__
    if isinstance(body, dict):
        problem = body.get("error", body)
        if isinstance(problem, dict):
            # Some gateways answer 200, and put the real status in the body.
            code = problem.get("code")
            status = (
                code if status in (None, 200) and type(code) is int and 400 <= code < 600 else status or 200
            )
            # OpenRouter's message may be only "Provider returned error".
            upstream = metadata.get("raw") if isinstance(metadata := problem.get("metadata"), dict) else None
            problem = ": ".join(str(part) for part in (problem.get("message"), upstream) if part)
        detail = str(problem or detail)
    elif status == 200:
        detail = "the server's reply was cut short, or --base-url is not a chat API's"
    elif "<html" in detail.lower():
        detail = re.sub(r"<[^<>]*>", " ", detail)
    return status, detail, f"{error} {body if isinstance(body, dict) else ''}"


def _wait_named(error: Exception, everything: str) -> float | None:
    headers = getattr(_response(error), "headers", {})
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(_NUMBER, headers.get(name, "")):
            return float(headers[name]) / per_second
    with contextlib.suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time(), 0)
    # Google names its wait in the body.
    in_body = re.search(rf"retryDelay\W+({_NUMBER})s", everything)
    return float(in_body[1]) if in_body else None
