"""A scripted model for the real Codex: it follows SKILL.md as a host would, through Codex's own tools."""

import json
import re
import shlex
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from scripted import fill

CONFIG = """\
model = "scripted"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "workspace-write"
allow_login_shell = false
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.scripted]
name = "scripted"
base_url = "http://127.0.0.1:{port}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def call(name, namespace=None, **arguments):
    item = {"type": "function_call", "call_id": uuid.uuid4().hex, "name": name, "namespace": namespace}
    return item | {"arguments": json.dumps(arguments)}


def say(text):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def shell(command):
    output, step = "", call("exec_command", cmd=command, yield_time_ms=30_000)
    for _ in range(3):
        header, _, text = (yield step).partition("Output:\n")
        output += text
        if not (running := re.search(r"session ID (\d+)", header)):
            assert "exited with code 0" in header, f"{command}\n{header}{output}"
            return output
        step = call("write_stdin", session_id=int(running[1]), yield_time_ms=30_000)
    raise AssertionError(f"It hangs in Codex's sandbox: {command}\n{output}")


def write_file(path, text):
    patch = "\n".join(["*** Begin Patch", f"*** Add File: {path}", f"+{text}", "*** End Patch"])
    output = yield call("exec_command", cmd=f"apply_patch <<'EOF'\n{patch}\nEOF")
    assert "Success" in output, output


def printed_object(output):
    """Codex mixes the progress lines of stderr with the JSON of stdout."""
    return json.JSONDecoder().raw_decode(output, re.search(r"^\{", output, re.MULTILINE).start())[0]


class ScriptedHost(ThreadingHTTPServer):
    """Each conversation is a generator that yields the model's next item and is sent the tool's output."""

    def __init__(self, question):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.question = question
        self.conversations, self.requests, self.contexts = {}, {}, {}
        self.printed, self.failures = [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_item(self, body):
        thread = body["client_metadata"]["thread_id"]
        if thread in self.conversations:
            outputs = [item["output"] for item in body["input"] if item["type"] == "function_call_output"]
            return self.conversations[thread].send(outputs[-1])
        context = "\n".join(part["text"] for item in body["input"] for part in item.get("content", []))
        self.conversations[thread] = self.member(context) if self.conversations else self.host(context)
        return next(self.conversations[thread])

    def host(self, context):
        path, skill = re.search(r"<name>council</name>\s*<path>(.+?)</path>(.+)", context, re.DOTALL).groups()
        launcher = shlex.quote(str(Path(path).parent / "scripts/council"))
        doctor, start = (
            line.replace("COUNCIL", launcher) for line in re.findall(r"^COUNCIL .+", skill, re.M)
        )
        sentence = re.search(r"Tell it only: `(.+?)`", skill)[1]

        assert printed_object((yield from shell(doctor)))["council_model"] is None
        yield from write_file(start.rpartition("< ")[2], self.question)
        command = start
        while True:
            self.printed.append((yield from shell(command)))
            step = printed_object(self.printed[-1])
            if step["status"] != "waiting":
                yield say(step["verdict_markdown"])
            agents = []
            for request in step["requests"]:
                self.requests[request["prompt_file"]] = request
                role = {"agent_type": f"council-{request['member']}"} if request["member"] else {}
                message = sentence.replace("PROMPT_FILE", request["prompt_file"])
                spawned = yield call("spawn_agent", "multi_agent_v1", message=message, **role)
                agents.append(json.loads(spawned)["agent_id"])
            for agent in agents:
                yield call("wait_agent", "multi_agent_v1", targets=[agent], timeout_ms=120_000)
                yield call("close_agent", "multi_agent_v1", target=agent)
            command = step["next"]

    def member(self, context):
        request = self.requests[re.search(r"Read (/.+) and do what it says", context)[1]]
        self.contexts[request["prompt_file"]] = context
        assert request["answer_file"] in (yield from shell(f"cat {shlex.quote(request['prompt_file'])}"))
        schema = json.loads(Path(request["schema_file"]).read_text())
        yield from write_file(request["answer_file"], json.dumps(fill(schema, request["id"])))
        yield say("Saved.")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            item = say("Stopped.") if self.server.failures else self.server.next_item(body)
        except Exception as error:
            self.server.failures.append(error)
            item = say("Stopped.")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in (
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": uuid.uuid4().hex}},
        ):
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
