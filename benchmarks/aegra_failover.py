"""Hold many debates at once on Aegra with two workers, kill one worker, and count what is asked for twice.

scripts/aegra/serve install && python benchmarks/aegra_failover.py
"""

import argparse
import asyncio
import json
import os
import random
import re
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from langgraph_sdk import get_client

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests/support"))

from endpoint import Endpoint  # noqa: E402

CALLS_A_DEBATE = 17
PATIENCE = 600


@dataclass
class Asked:
    prompt: str
    arrived: float
    argument: str
    answered: float | None = None


class SlowModel:
    """Words every reply differently, so that a turn in the result can be traced to its request."""

    def __init__(self, seconds):
        self.seconds, self.calls = seconds, []

    def __call__(self, call):
        asked = Asked(call.prompt, time.monotonic(), secrets.token_hex(16))
        self.calls.append(asked)
        time.sleep(random.uniform(0.5, 1.5) * self.seconds)
        asked.answered = time.monotonic()
        return {"argument": asked.argument}


def free_ports():
    """Two in a row for the workers, then PostgreSQL's and Redis's."""
    while True:
        first = random.randrange(20_000, 30_000)
        try:
            with ExitStack() as held:
                for port in range(first, first + 4):
                    held.enter_context(socket.create_server(("127.0.0.1", port)))
            return first, first + 2, first + 3
        except OSError:
            continue


@contextmanager
def aegra(model_url, debates):
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o755)
        data, (port, postgres, redis) = Path(home, "data"), free_ports()
        environment = {name: os.environ[name] for name in ("PATH", "AEGRA_TOOLS") if name in os.environ}
        environment |= {"HOME": home, "AEGRA_DATA": data, "N_JOBS_PER_WORKER": -(-debates // 2)}
        environment |= {"PORT": port, "POSTGRES_PORT": postgres, "REDIS_PORT": redis}
        environment |= {"COUNCIL_MODEL": "openai:scripted", "COUNCIL_BASE_URL": model_url}
        environment = {name: str(value) for name, value in environment.items()}
        script = ROOT / "scripts/aegra/serve"
        with subprocess.Popen(
            [script], cwd=home, env=environment, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                if "Ready.\n" not in server.stdout:
                    sys.exit("Aegra did not start.")
                headers = {"Authorization": f"Bearer {(data / 'token').read_text().strip()}"}
                yield get_client(url=f"http://127.0.0.1:{port}", api_key=None, headers=headers), data
            finally:
                server.terminate()


async def measure(client, data, model, debates, kill_at):
    async def start(number):
        thread = (await client.threads.create())["thread_id"]
        run = await client.runs.create(thread, "council", input={"question": f"Flat {number}: rent or buy?"})
        return thread, run["run_id"]

    async def states():
        return [(await client.threads.get_state(thread))["values"] for thread, _ in runs]

    began = time.monotonic()
    runs = await asyncio.gather(*map(start, range(debates)))
    async with asyncio.timeout(PATIENCE):
        while len(model.calls) < kill_at * debates * CALLS_A_DEBATE:
            await asyncio.sleep(0.01)
        os.kill(int((data / "worker-2.pid").read_text()), signal.SIGKILL)
        killed = time.monotonic()
        under_way = {re.search(r"Flat \d+", call.prompt)[0] for call in model.calls}
        # The dead worker's threads stand still until its leases run out.
        finished = {turn["argument"] for state in await states() for turn in state.get("turns", [])}
        statuses = []
        for run in runs:
            while (status := (await client.runs.get(*run))["status"]) in ("pending", "running"):
                await asyncio.sleep(0.5)
            statuses.append(status)
    ended = time.monotonic()

    final = await states()
    results = [state.get("council_result") or {"turns": [], "status": None, "usage": {}} for state in final]
    kept = {turn["argument"] for result in results for turn in result["turns"]}
    last_asked = {call.prompt: call for call in model.calls}
    repeated = [call for call in model.calls if last_asked[call.prompt] is not call]
    unsaved = [killed - call.answered for call in repeated if call.answered < killed]
    needed = sum(result["usage"].get("calls", 0) for result in results)
    return {
        "debates": debates,
        "under_way_at_kill": len(under_way),
        "runs": Counter(statuses),
        "complete": sum(result["status"] == "complete" for result in results),
        "reports": sum(len(state.get("messages", [])) for state in final),
        "seconds_to_kill": round(killed - began, 1),
        "seconds_to_resume": min(
            (round(last_asked[c.prompt].arrived - killed, 1) for c in repeated), default=None
        ),
        "seconds": round(ended - began, 1),
        "calls_needed": needed,
        "calls_made": len(model.calls),
        "finished_turns_checked": len(finished),
        "finished_turns_asked_again": len((finished - kept) | (finished & {c.argument for c in repeated})),
        "repeated_in_flight": len(repeated) - len(unsaved),
        "repeated_sent_but_unsaved": len(unsaved),
        "oldest_unsaved_seconds": round(max(unsaved, default=0), 2),
        "repeated_otherwise": len(model.calls) - needed - len(repeated),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--debates", type=int, default=50)
    parser.add_argument("--reply-seconds", type=float, default=10, help="the model's mean time to reply")
    parser.add_argument("--kill-at", type=float, default=0.5, help="the share of calls made before the kill")
    options = parser.parse_args()
    model = SlowModel(options.reply_seconds)
    with Endpoint(model) as endpoint, aegra(endpoint.url, options.debates) as (client, data):
        figures = asyncio.run(measure(client, data, model, options.debates, options.kill_at))
    print(json.dumps(figures, indent=2))
    interrupted = figures["calls_made"] > figures["calls_needed"]
    repeats = figures["finished_turns_asked_again"] + figures["repeated_otherwise"]
    sys.exit(
        not (figures["complete"] == figures["reports"] == options.debates and interrupted and not repeats)
    )


if __name__ == "__main__":
    main()
