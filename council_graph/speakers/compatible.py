"""The HTTP client for servers that speak OpenAI's protocol, some of them loosely."""

import os
from contextlib import suppress
from typing import Any

from httpx2 import Request, Response
from openai import DefaultAsyncHttpxClient


class CompatibleClient(DefaultAsyncHttpxClient):
    def __init__(self, only_key: str | None) -> None:
        """With `only_key`, the server gets that, and nothing else of the user's account at OpenAI."""
        super().__init__()
        self._only_key = only_key

    async def send(self, request: Request, **more: Any) -> Response:
        if self._only_key:
            self._keep_only_own_key(request)
        response = await super().send(request, **more)
        if response.is_success and not more.get("stream"):
            # Any other body is left for LangChain to complain of.
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                return Response(response.status_code, json=_usual(response.json()), request=request)
        return response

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
    if not str(message.get("content") or "").strip():
        message["content"] = message.get("reasoning_content") or message.get("reasoning")
    return completion
