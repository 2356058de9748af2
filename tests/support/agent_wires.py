"""The four streaming protocols that coding agents speak, each read into one `Chat` and written from one answer."""

import json
import uuid
from dataclasses import dataclass, field

TOKENS_IN, TOKENS_OUT = 100, 10


@dataclass
class Use:
    """A call of one of the agent's tools. Codex keeps some of them in a `namespace`."""

    name: str
    arguments: dict
    namespace: str | None = None
    id: str = field(default_factory=lambda: f"call_{uuid.uuid4().hex[:20]}")


@dataclass
class Chat:
    """One request, whatever its protocol."""

    wire: str
    model: str
    # The system prompt and each message, in order, without what tools returned.
    texts: list[str]
    # What each tool returned, by the id of its `Use`, in order.
    results: dict[str, str]
    # The names on offer; a namespace's are `namespace.name`.
    tools: list[str]
    # The form of the reply, if the protocol itself asks for one.
    schema: dict | None
    body: dict = field(repr=False)

    @property
    def prompt(self):
        return "\n\n".join(self.texts)


def _text(content):
    if isinstance(content, str):
        return content
    return "\n\n".join(part["text"] for part in content or [] if "text" in part)


def _events(*events):
    named = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
    return "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(named, events, strict=True))


def read_anthropic(body, path):
    contents = [message["content"] for message in body["messages"]]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    results = {b["tool_use_id"]: _text(b.get("content")) for b in blocks if b["type"] == "tool_result"}
    tools = {tool["name"]: tool.get("input_schema") for tool in body.get("tools", [])}
    schema = tools.get("StructuredOutput") or body.get("output_config", {}).get("format", {}).get("schema")
    texts = [*map(_text, (body.get("system"), *contents))]
    return Chat("anthropic", body["model"], texts, results, list(tools), schema, body)


def write_anthropic(text, uses):
    blocks = [
        (
            {"type": "tool_use", "id": use.id, "name": use.name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(use.arguments)},
        )
        for use in uses
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "scripted"}
    message |= {"content": [], "usage": {"input_tokens": TOKENS_IN, "output_tokens": 0}}
    events = [{"type": "message_start", "message": message}]
    for index, (block, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"stop_reason": "tool_use" if uses else "end_turn"}
    end = {"type": "message_delta", "delta": stop, "usage": {"output_tokens": TOKENS_OUT}}
    return _events(*events, end, {"type": "message_stop"})


def read_responses(body, path):
    items = body["input"]
    texts = [body.get("instructions", ""), *(_text(item.get("content")) for item in items)]
    results = {item["call_id"]: _text(item["output"]) for item in items if "output" in item}
    tools = [
        f"{tool['name']}.{inner['name']}" if inner else tool.get("name", tool["type"])
        for tool in body.get("tools", [])
        for inner in tool.get("tools", [None])
    ]
    schema = ((body.get("text") or {}).get("format") or {}).get("schema")
    return Chat("responses", body["model"], texts, results, tools, schema, body)


def write_responses(text, uses):
    items = [
        {"type": "function_call", "call_id": use.id, "name": use.name, "namespace": use.namespace}
        | {"arguments": json.dumps(use.arguments)}
        for use in uses
    ] or [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}]
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    return _events(
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": {"id": uuid.uuid4().hex, "usage": usage}},
    )


def read_chat(body, path):
    messages = body["messages"]
    texts = [_text(message.get("content")) for message in messages if message["role"] != "tool"]
    results = {m["tool_call_id"]: _text(m["content"]) for m in messages if m["role"] == "tool"}
    tools = [tool["function"]["name"] for tool in body.get("tools", [])]
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    return Chat("chat", body["model"], texts, results, tools, schema, body)


def write_chat(text, uses):
    calls = [
        {"index": index, "id": use.id, "type": "function"}
        | {"function": {"name": use.name, "arguments": json.dumps(use.arguments)}}
        for index, use in enumerate(uses)
    ]
    delta = {"role": "assistant"} | ({"tool_calls": calls} if uses else {"content": text})
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if uses else "stop"}
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT}
    return _events({"id": "reply", "choices": [choice], "usage": usage}) + "data: [DONE]\n\n"


def read_gemini(body, path):
    contents = [content["parts"] for content in (body.get("systemInstruction"), *body["contents"]) if content]
    returned = [
        part["functionResponse"] for parts in contents for part in parts if "functionResponse" in part
    ]
    # Gemini CLI puts the tool's name before the id.
    results = {
        each["id"].removeprefix(f"{each['name']}__"): "\n".join(map(str, each["response"].values()))
        for each in returned
    }
    tools = [each["name"] for tool in body.get("tools", []) for each in tool.get("functionDeclarations", [])]
    schema = body.get("generationConfig", {}).get("responseJsonSchema")
    model = path.rpartition("/")[2].partition(":")[0]
    return Chat("gemini", model, [*map(_text, contents)], results, tools, schema, body)


def gemini_reply(text, uses):
    parts = [{"functionCall": {"id": use.id, "name": use.name, "args": use.arguments}} for use in uses]
    candidate = {"content": {"role": "model", "parts": parts or [{"text": text}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
    return {"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": TOKENS_IN + TOKENS_OUT}}


# By how the request's path ends. A writer returns an event stream as text, or else a JSON object.
WIRES = {
    "/messages": (read_anthropic, write_anthropic),
    "/responses": (read_responses, write_responses),
    "/chat/completions": (read_chat, write_chat),
    ":streamGenerateContent": (read_gemini, lambda text, uses: _events(gemini_reply(text, uses))),
    ":generateContent": (read_gemini, gemini_reply),
}
