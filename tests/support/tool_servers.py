"""OpenAI, Anthropic and Gemini as far as tools go: each refuses a request that breaks its rules.

Every turn asks for `WANTED` together, then for the last of them again while it may, and then answers.
"""

import json
import re

from endpoint import Reply, completion
from scripted import Call, schema_in

WANTED = [("search_files", {"pattern": "apply_discount"}), ("read_file", {"path": "shop/checkout.py"})]
SIGNATURE = "c2lnbmVk"


class Broken(Exception):
    pass


def rule(kept, message):
    if not kept:
        raise Broken(message)


def keeping_rules(play):
    def intercept(received):
        try:
            return play(received)
        except Broken as broken:
            said = {"message": str(broken), "type": "invalid_request_error", "status": "INVALID_ARGUMENT"}
            intercept.refusals.append(str(broken))
            return Reply(400, {"type": "error", "error": {**said, "code": 400}})

    intercept.refusals = []
    return intercept


def next_move(prompt, results, may_call):
    """The calls to make with their ids, or else the answer."""
    if may_call:
        return [(f"call_{len(results) + n}", *call) for n, call in enumerate(WANTED[bool(results) :])], None
    rule(any("percent=15" in result for result in results), "the file never reached the model")
    return [], Call(prompt, schema_in(prompt)).answer(None)


def check_tools(tools, schema_key):
    for tool in tools:
        rule(re.fullmatch(r"[\w-]{1,64}", tool["name"]), "bad tool name")
        rule(tool[schema_key]["type"].lower() == "object", "a tool's schema must be an object")


def text_of(content):
    return content if isinstance(content, str) else "\n\n".join(part.get("text", "") for part in content)


def openai(received, extras=None):
    """`extras` are fields that the server adds to a message with calls, and wants back unchanged."""
    body, owed, results = received.body, [], []
    rule(
        "tools" in body or "tool_choice" not in body,
        "'tool_choice' is only allowed when 'tools' are specified",
    )
    check_tools([tool["function"] for tool in body["tools"]], "parameters")
    for message in body["messages"]:
        if message["role"] == "tool":
            rule(message["tool_call_id"] in owed, "a tool message must answer a preceding tool call")
            owed.remove(message["tool_call_id"])
            results.append(message["content"])
            continue
        rule(not owed, "each tool_call_id must be answered by a tool message")
        owed = [call["id"] for call in message.get("tool_calls", [])]
        for key, value in (extras or {}).items() if owed else []:
            holder = message["tool_calls"][0] if key == "extra_content" else message
            rule(holder.get(key) == value, f"Missing {key} in the assistant message")
    rule(not owed, "each tool_call_id must be answered by a tool message")
    calls, text = next_move(
        text_of(body["messages"][0]["content"]), results, body.get("tool_choice") != "none"
    )
    if text:
        return Reply(200, completion(text))
    made = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for id, name, given in calls
    ]
    more = dict(extras or {})
    made[0] |= {"extra_content": more.pop("extra_content")} if "extra_content" in more else {}
    return Reply(200, completion("", finish_reason="tool_calls", content=None, tool_calls=made, **more))


def openai_reasoning(received):
    body = received.body
    rule(
        received.path.endswith("/responses"),
        "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. "
        "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
    )
    rule("max_tokens" not in body and "messages" not in body, "Unknown parameter")
    check_tools(body["tools"], "parameters")
    kinds = {}
    for item in body["input"]:
        kinds.setdefault(item.get("type"), []).append(item)
    asked, answered = kinds.get("function_call", []), kinds.get("function_call_output", [])
    rule([c["call_id"] for c in asked] == [c["call_id"] for c in answered], "No tool output found for a call")
    rule(not asked or kinds.get("reasoning"), "a function_call was provided without its reasoning item")
    for item in kinds.get("reasoning", []):
        rule(body.get("store") or item.get("encrypted_content") == SIGNATURE, "Items are not persisted")
    results = [item["output"] for item in answered]
    calls, text = next_move(text_of(body["input"][0]["content"]), results, body.get("tool_choice") != "none")
    sealed = (
        {"encrypted_content": SIGNATURE} if "reasoning.encrypted_content" in body.get("include", []) else {}
    )
    output = [{"type": "reasoning", "id": f"rs_{len(results)}", "summary": [], **sealed}]
    output += [
        {
            "type": "function_call",
            "id": f"fc_{id}",
            "call_id": id,
            "name": name,
            "arguments": json.dumps(given),
        }
        for id, name, given in calls
    ]
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    head = {"id": "resp_1", "object": "response", "created_at": 0, "model": "m", "status": "completed"}
    return Reply(200, {**head, "output": output, "usage": usage})


def anthropic(received):
    body, owed, results = received.body, [], []
    check_tools(body["tools"], "input_schema")
    choice = body.get("tool_choice", {"type": "auto"})["type"]
    rule(choice in ("auto", "none"), "Thinking may not be enabled when tool_choice forces tool use")
    rule(json.dumps(body).count('"cache_control"') <= 4, "A maximum of 4 blocks with cache_control")
    for number, message in enumerate(body["messages"]):
        rule(message["role"] == ("user", "assistant")[number % 2], "roles must alternate")
        blocks = (
            [{"type": "text", "text": message["content"]}]
            if isinstance(message["content"], str)
            else message["content"]
        )
        rule(all(b["text"].strip() for b in blocks if b["type"] == "text"), "text blocks must be non-empty")
        answers = [block.get("tool_use_id") for block in blocks[: len(owed)]]
        rule(answers == owed, "tool_use ids were found without tool_result blocks immediately after")
        results += [text_of(block["content"]) for block in blocks if block["type"] == "tool_result"]
        owed = [block["id"] for block in blocks if block["type"] == "tool_use"]
        rule(
            not owed or blocks[0].get("signature") == SIGNATURE,
            "Expected a thinking block, with its signature",
        )
    rule(not owed, "tool_use ids were found without tool_result blocks")
    calls, text = next_move(text_of(body["messages"][0]["content"]), results, choice != "none")
    content = [{"type": "thinking", "thinking": "Look.", "signature": SIGNATURE}]
    content += [{"type": "tool_use", "id": id, "name": name, "input": given} for id, name, given in calls]
    content += [{"type": "text", "text": text}] if text else []
    head = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": content}
    usage = {"input_tokens": 100, "output_tokens": 10}
    return Reply(200, {**head, "stop_reason": "tool_use" if calls else "end_turn", "usage": usage})


def google(received):
    body, owed, results = received.body, [], []
    declared = [function for tool in body["tools"] for function in tool["functionDeclarations"]]
    check_tools([{"parameters": f.get("parametersJsonSchema"), **f} for f in declared], "parameters")
    rule(
        "responseMimeType" not in body.get("generationConfig", {}),
        "Function calling with a response mime type: 'application/json' is unsupported",
    )
    for content in body["contents"]:
        answers = [part["functionResponse"] for part in content["parts"] if "functionResponse" in part]
        rule([a["name"] for a in answers] == owed, "function response parts must equal function call parts")
        results += [json.dumps(answer["response"]) for answer in answers]
        asked = [part for part in content["parts"] if "functionCall" in part]
        rule(not asked or asked[0].get("thoughtSignature") == SIGNATURE, "missing a thought_signature")
        owed = [part["functionCall"]["name"] for part in asked]
    rule(not owed, "a function call must be followed by its response")
    mode = body.get("toolConfig", {}).get("functionCallingConfig", {}).get("mode")
    calls, text = next_move(text_of(body["contents"][0]["parts"]), results, mode != "NONE")
    parts = [{"functionCall": {"name": name, "args": given}} for _, name, given in calls] or [{"text": text}]
    parts[0]["thoughtSignature"] = SIGNATURE
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return Reply(200, {"candidates": [candidate], "usageMetadata": usage})
