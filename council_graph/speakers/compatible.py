"""The HTTP client for servers that speak OpenAI's protocol, some of them loosely."""

import json
import os
from collections import OrderedDict
from contextlib import suppress
from typing import Any

from httpx2 import Request, Response
from openai import DefaultAsyncHttpxClient

# What DeepSeek, OpenRouter and Gemini add to a message that calls tools, and refuse to go on without.
_OWED_BACK = ("reasoning_content", "reasoning_details")
_MOST_REMEMBERED = 2_000


class CompatibleClient(DefaultAsyncHttpxClient):
    def __init__(self, only_key: str | None) -> None:
        """With `only_key`, the server gets that, and nothing else of the user's account at OpenAI."""
        super().__init__()
        self._only_key = only_key
        # LangChain drops those fields. By a message's first call: its own, and its calls' by their ids.
        self._dropped: OrderedDict[str, tuple[dict[str, Any], dict[str, Any]]] = OrderedDict()

    async def send(self, request: Request, **more: Any) -> Response:
        if self._only_key:
            self._keep_only_own_key(request)
        response = await super().send(self._with_what_was_dropped(request), **more)
        if response.is_success and not more.get("stream"):
            # Any other body is left for LangChain to complain of.
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                completion = _usual(response.json())
                self._remember(completion["choices"][0]["message"])
                return Response(response.status_code, json=completion, request=request)
        return response

    def _remember(self, message: Any) -> None:
        calls = message.get("tool_calls") or []
        own = {key: message[key] for key in _OWED_BACK if message.get(key) is not None}
        of_calls = {call["id"]: call["extra_content"] for call in calls if "extra_content" in call}
        if calls and (own or of_calls):
            self._dropped[calls[0]["id"]] = own, of_calls
            if len(self._dropped) > _MOST_REMEMBERED:
                self._dropped.popitem(last=False)

    def _with_what_was_dropped(self, request: Request) -> Request:
        if not self._dropped:
            return request
        body = json.loads(request.content)
        for message in body.get("messages", []):
            if calls := message.get("tool_calls"):
                own, of_calls = self._dropped.get(calls[0]["id"], ({}, {}))
                message |= own
                for call in calls:
                    call |= {"extra_content": of_calls[call["id"]]} if call["id"] in of_calls else {}
        headers = {name: value for name, value in request.headers.items() if name != "content-length"}
        return Request(request.method, request.url, headers=headers, json=body, extensions=request.extensions)

    def _keep_only_own_key(self, request: Request) -> None:
        """OpenAI's client adds the account's ids and custom headers from the environment, whoever it calls."""
        lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        for name in (
            "OpenAI-Organization",
            "OpenAI-Project",
            *(line.partition(":")[0].strip() for line in lines),
        ):
            if request.headers.pop(name, None) and name.lower() == "authorization":
                request.headers[name] = f"Bearer {self._only_key}"


def _usual(completion: Any) -> Any:
    """LangChain fails on a message with no role, and drops an answer that LM Studio files as reasoning."""
    message = completion["choices"][0]["message"]
    message["role"] = "assistant"
    if not str(message.get("content") or "").strip() and not message.get("tool_calls"):
        message["content"] = message.get("reasoning_content") or message.get("reasoning")
    return completion
