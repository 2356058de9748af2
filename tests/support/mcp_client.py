"""An MCP client whose model is a script that does what each reply says."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client
from scripted import Call

from council_graph.mcp.roots import settle
from council_graph.mcp.server import build_server
from council_graph.mcp.tools import Tools
from council_graph.paths import store_home

SMALL = {"question": "Postgres or SQLite?", "mode": "vote", "members": ["architect", "sentinel"]}


class Refused(Exception):
    """A tool's error, as the client's model would read it."""


class Connection:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client
        self.progress, self.calls = [], []

    def content(self, tool, **arguments):
        async def hear(progress, total, message):
            self.progress.append(message)

        self.calls.append(tool)
        reply = self.portal.call(self.client.call_tool, tool, arguments, None, hear)
        (content,) = reply.content
        if reply.is_error:
            raise Refused(content.text)
        return content

    def __call__(self, tool, **arguments):
        return self.content(tool, **arguments).text

    def whole(self, text):
        """Every page of what `text` is the first page of, without the lines that lead on."""
        pages = []
        while more := re.search(
            r"\n\n\[Page \d+ of \d+\. Read on with result\((.*), page=(\d+)\)\.\]$", text
        ):
            pages.append(text[: more.start()])
            text = self("result", page=int(more[2]), **dict(re.findall(r'(\w+)="(.*?)"', more[1])))
        return [*pages, text]

    def finish(self, text, script=None):
        moves, heard = obeying(text, script), None
        try:
            while True:
                tool, arguments = moves.send(heard)
                heard = self(tool, **arguments)
        except StopIteration as end:
            return end.value


@contextmanager
def connected(*roots):
    """To a server in this process, which is much quicker than starting one."""
    tools = Tools(settle([Path(root) for root in roots]))
    with start_blocking_portal() as portal:
        with portal.wrap_async_context_manager(Client(build_server(tools))) as client:
            yield Connection(portal, client)
        portal.call(tools.jobs.stop)


def run_of(text):
    return re.search(r"Run ([0-9a-f]{8}): ", text)[1]


def status_of(text):
    return re.search(r"Run [0-9a-f]{8}: (\w+)", text)[1]


def delegated(text):
    return re.findall(r"^- ([a-z0-9-]+) \(", text, re.M)


def reply_to(run, request, script=None, **changes):
    """A real model reads the fields in the prompt. This one takes them from the schema beside it."""
    host = store_home() / "runs" / run / "host"
    schema = json.loads((host / f"{request}.schema.json").read_text(encoding="utf-8"))
    reply = json.loads(Call(request, schema, request.split("-")[0]).answer(script))
    return {"request": request, "reply": reply | changes}


def obeying(text, script=None):
    """Yields each tool and its arguments, is sent the reply, and returns the last."""
    for _ in range(2000):
        run, status = run_of(text), status_of(text)
        if status == "running":
            text = yield "result", {"run": run}
        elif status != "waiting":
            return text
        elif inline := re.findall(r"^===== Request (\S+)", text, re.M):
            text = yield "answer", {"run": run, "answers": [reply_to(run, one, script) for one in inline]}
        else:
            assert delegated(text), text
            for request in delegated(text):
                assert f'"request": "{request}"' in (yield "result", {"run": run, "part": request})
                yield "answer", {"run": run, "answers": [reply_to(run, request, script)]}
            text = yield "result", {"run": run}
    raise AssertionError(f"The run never ends: {text}")
