"""What a provider said when a call failed, from whichever client's exception carries it."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

_CODE_KEYS = ("code", "type", "status", "reason", "error_code", "error_type", "quotaId", "param", "loc")
# OpenRouter's own message may be only "Provider returned error", with the provider's under `raw`.
_MESSAGE_KEYS = ("message", "msg", "error", "detail", "raw")
# These hold the model's words or the user's, which must decide nothing.
_ECHO_KEYS = {"failed_generation", "flagged_input", "input", "body"}
_NUMBER = r"\d+(?:\.\d+)?"


@dataclass(frozen=True)
class Complaint:
    # The exception, then what caused it.
    errors: list[BaseException]
    status: int | None
    # Every name that is meant for programs, such as `insufficient_quota`, with spaces between.
    codes: str
    message: str
    wait: float | None
    streamed: bool


def complaint_in(error: Exception) -> Complaint:
    errors = list(_causes(error))
    responses = (getattr(cause, "response", None) for cause in errors)
    response: Any = next((response for response in responses if response is not None), None)
    headers = getattr(response, "headers", {})
    body = getattr(error, "body", None) or (error.args[0] if error.args else None)
    # The text that a client choked on. Google's leaves it on a JSONDecodeError, Anthropic's on an AttributeError.
    unread = getattr(error, "doc", None) or getattr(error, "obj", None)
    with suppress(Exception):
        unread = response.text if response.is_success else None
        body = response.json()
    said: dict[str, list[Any]] = defaultdict(list)
    for key, value in _leaves(body if isinstance(body, dict | list) else {}):
        said[key].append(value)

    numbers = [getattr(cause, name, None) for cause in errors for name in ("status_code", "code")]
    numbers += [getattr(response, "status_code", None), *said["code"]]
    statuses = [number for number in numbers if type(number) is int and 200 <= number < 600]
    # Some gateways answer 200, and put the real status in the body.
    status = next(
        (number for number in statuses if number != 200), 200 if statuses or said["message"] else None
    )
    message = ": ".join(str(part) for key in _MESSAGE_KEYS for part in said[key] if part)
    if not message and status == 200:
        message = "the server's reply was cut short, or --base-url is not a chat API's"
    message = message or str(error) or type(error).__name__
    return Complaint(
        errors,
        status,
        codes=" ".join(code for key in _CODE_KEYS for code in said[key] if isinstance(code, str)),
        message=re.sub(r"<[^<>]*>", " ", message) if "<html" in message.lower() else message,
        wait=_wait_named(headers, said),
        streamed=isinstance(unread, str) and unread.lstrip().startswith(("data:", "event:", ":")),
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if key == "raw" and isinstance(value, str):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, dict):
        for name, item in value.items():
            yield from () if name in _ECHO_KEYS else _leaves(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, key)
    else:
        yield key, value


def _wait_named(headers: Any, said: dict[str, list[Any]]) -> float | None:
    """Google and OpenRouter name theirs in the body."""
    if re.fullmatch(_NUMBER, milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    for wait in map(str, (headers.get("retry-after", ""), *said["retryDelay"], *said["Retry-After"])):
        if re.fullmatch(f"{_NUMBER}s?", wait):
            return float(wait.removesuffix("s"))
        with suppress(ValueError, OverflowError):
            date = parsedate_to_datetime(wait)
            return max(date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time(), 0)
    return None
