"""An OpenAI-compatible server on loopback, answering as the scripted model does."""

import json
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scripted import Call, schema_in


@dataclass
class Reply:
    """What `Endpoint.intercept` returns to answer a request itself."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    path: str
    headers: dict
    body: dict
    handler: BaseHTTPRequestHandler

    @property
    def messages(self):
        """The role and the text of each, as OpenAI, Anthropic or Gemini is sent them."""
        said = []
        for message in self.body.get("contents") or self.body["messages"]:
            content = message.get("parts") or message["content"] or ""
            text = (
                content if isinstance(content, str) else "\n\n".join(part.get("text", "") for part in content)
            )
            said.append((message["role"], text))
        return said

    @property
    def prompt(self):
        return "\n\n".join(text for _, text in self.messages)

    @property
    def schema(self):
        """As OpenAI, Anthropic or Gemini is sent it, or else from the prompt."""
        body = self.body
        return (
            body.get("response_format", {}).get("json_schema", {}).get("schema")
            or body.get("output_config", {}).get("format", {}).get("schema")
            or body.get("generationConfig", {}).get("responseJsonSchema")
            or schema_in(self.prompt)
        )


def completion(text, prompt="", finish_reason="stop", **message):
    usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(text) // 4}
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": text, **message},
    }
    return {
        "id": "reply",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [choice],
        "usage": usage | {"total_tokens": sum(usage.values())},
    }


def anthropic_reply(received, stop="end_turn", text=None):
    content = [{"type": "text", "text": text or Call(received.prompt, received.schema).answer(None)}]
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": content}
    return Reply(200, message | {"stop_reason": stop, "usage": {"input_tokens": 100, "output_tokens": 10}})


def google_reply(received, stop="STOP", text=None):
    content = {
        "role": "model",
        "parts": [{"text": text or Call(received.prompt, received.schema).answer(None)}],
    }
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return Reply(200, {"candidates": [{"content": content, "finishReason": stop}], "usageMetadata": usage})


class Endpoint(ThreadingHTTPServer):
    """`script(call)` changes what is said. `intercept(received)` may return a `Reply`, or False to hang up."""

    request_queue_size = 512

    def __init__(self, script=None, intercept=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.intercept = script, intercept
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    @property
    def flags(self):
        return ["--model", "openai:scripted", "--base-url", self.url]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that time out or are killed hang up mid-reply."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        received = Received(
            self.path, {key.lower(): value for key, value in self.headers.items()}, body, self
        )
        self.server.requests.append(received)
        reply = self.server.intercept(received) if self.server.intercept else None
        if reply is False:
            return
        if reply is None:
            text = Call(received.prompt, received.schema).answer(self.server.script)
            reply = Reply(200, completion(text, received.prompt))
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **reply.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
