"""Time the command against a loopback endpoint with a fixed delay: python benchmarks/speed.py"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from endpoint import Endpoint
from scripted import Call

COUNCIL = str(Path(sys.executable).with_name("council"))
QUESTION = "Should we move from SQLite to Postgres?"
MODES = ("deliberate", "brainstorm", "review", "vote", "roundtable", "duel", "examine")
TWENTY = (
    "strategist,skeptic,realist,customer,outsider,questioner,benchmarker,simplifier,sentinel,ergonomist,"
    "architect,operator,deployer,measurer,tracer,coach,devil,investor,creator,pm"
)
PANELS = {mode: ["-m", mode] for mode in MODES} | {"deliberate, 20 members": ["--members", TWENTY]}
# What any program pays before its first request. os._exit leaves the interpreter's shutdown out of it.
FLOOR = (
    "import langgraph.graph, os; from langchain_openai import ChatOpenAI; "
    "ChatOpenAI(model='m', api_key='k'); os._exit(0)"
)
# A child starts with its parent's peak memory, so a far smaller parent than this one has to weigh it.
WEIGH = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
)
WORDS = [f"{random.Random(n).getrandbits(24):x}" for n in range(5000)]


@dataclass
class Process:
    started: float
    seconds: float
    megabytes: int | None


@dataclass
class Debate:
    calls: int
    in_a_row: int
    prompt_characters: int
    start_up: float
    first_to_last: float
    process: Process


def run(argv: list[str], folder: Path, expected_status: int = 0, weigh: bool = False) -> Process:
    command = [sys.executable, "-S", "-c", WEIGH, *argv] if weigh else argv
    started = time.monotonic()
    child = subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True)
    seconds = time.monotonic() - started
    if child.returncode != expected_status:
        sys.exit(f"{' '.join(argv)} exited with {child.returncode}: {child.stderr.decode()}")
    bytes_a_unit = 1 if sys.platform == "darwin" else 1024
    return Process(started, seconds, round(int(child.stdout) * bytes_a_unit / 1e6) if weigh else None)


def prose(words: int, seed: object) -> str:
    chosen = random.Random(str(seed)).choices(WORDS, k=words)
    return "\n".join(" ".join(chosen[n : n + 12]) for n in range(0, words, 12))


def debate(
    flags: list[str],
    folder: Path,
    delay: float,
    quote: str = QUESTION,
    weigh: bool = False,
    command: str = COUNCIL,
) -> Debate:
    spans: list[tuple[float, float]] = []

    request = threading.local()

    def note_arrival(received: object) -> None:
        request.arrived = time.monotonic()

    def full_length_turn(call: Call) -> dict[str, object]:
        evidence = [{"claim": prose(20, request.arrived), "source": "question", "quote": quote}]
        memo = prose(700, request.arrived)
        argument = memo if "only adviser" in call.prompt else prose(150, request.arrived)
        said = {"argument": argument, "own_answer": memo, "advice": memo, "evidence": evidence}
        # The endpoint's own work is part of the delay, not of the council's overhead.
        time.sleep(max(request.arrived + delay - time.monotonic(), 0))
        spans.append((request.arrived, time.monotonic()))
        return said

    with Endpoint(full_length_turn, note_arrival) as server:
        process = run([command, QUESTION, *server.flags, *flags], folder, weigh=weigh)
    in_a_row, free_at = 0, 0.0
    for arrived, answered in sorted(spans, key=lambda span: span[1]):
        if arrived >= free_at:
            in_a_row, free_at = in_a_row + 1, answered
    first, last = min(spans)[0], max(answered for _, answered in spans)
    characters = sum(len(sent.prompt) for sent in server.requests)
    return Debate(len(spans), in_a_row, characters, first - process.started, last - first, process)


def show(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|")


def header(*titles: str) -> None:
    print()
    show(*titles)
    show(*["---"] * len(titles))


def time_modes(folder: Path, delay: float, repeats: int) -> None:
    times = ("Start-up s", "First request to last reply s", "Limit s", "Ratio", "Wall s")
    header("Debate", "Calls", "In a row", "Prompt kB", *times)
    for name, flags in PANELS.items():
        runs = sorted((debate(flags, folder, delay) for _ in range(repeats)), key=lambda d: d.first_to_last)
        held = runs[len(runs) // 2]
        limit = held.in_a_row * delay
        size = (held.calls, held.in_a_row, held.prompt_characters // 1000)
        show(
            name,
            *size,
            held.start_up,
            held.first_to_last,
            limit,
            held.first_to_last / limit,
            held.process.seconds,
        )


def time_start_up(folder: Path, repeats: int) -> None:
    probes = {
        "Import LangGraph and build a ChatOpenAI": lambda: run([sys.executable, "-c", FLOOR], folder).seconds,
        "To the first request": lambda: debate(["-m", "vote"], folder, 0).start_up,
        "`--help`": lambda: run([COUNCIL, "--help"], folder).seconds,
        "An unknown flag": lambda: run([COUNCIL, QUESTION, "--nope"], folder, 2).seconds,
        "An unknown mode": lambda: run([COUNCIL, QUESTION, "-m", "nope"], folder, 2).seconds,
        "An unknown member": lambda: run([COUNCIL, QUESTION, "--members", "nope"], folder, 2).seconds,
        "`show last`": lambda: run([COUNCIL, "show", "last"], folder).seconds,
    }
    # Interleaved, so that a slow spell on the machine falls on all alike.
    samples = [[probe() for probe in probes.values()] for _ in range(repeats)]
    medians = [median(column) for column in zip(*samples, strict=True)]
    header("Start-up", "Seconds", "Share of the first row")
    for name, seconds in zip(probes, medians, strict=True):
        show(name, seconds, seconds / medians[0])


def time_growth(folder: Path) -> None:
    header("Input", "Seconds", "Peak MB")
    for characters in (39_000, 390_000):
        text = prose(characters // 6, "source")[:characters]
        (folder / "source.txt").write_text(text)
        flags, quote = ["-m", "review", "-f", "source.txt"], text.splitlines()[-2]
        process = debate(flags, folder, 0, quote, weigh=True).process
        show(f"`review` of {characters:,} characters", process.seconds, process.megabytes)
    for stored in (100, 1000):
        project = folder / f"with-{stored}"
        project.mkdir()
        debate([], project, 0)
        (original,) = (project / ".council" / "runs").iterdir()
        for number in range(stored - 1):
            shutil.copytree(original, original.with_name(f"{number:08x}"), copy_function=os.link)
        processes = {
            "`list`": run([COUNCIL, "list"], project, weigh=True),
            "`show last`": run([COUNCIL, "show", "last"], project, weigh=True),
            "A debate": debate([], project, 0, weigh=True).process,
        }
        for name, process in processes.items():
            show(f"{name} with {stored:,} stored runs", process.seconds, process.megabytes)


def compare(folder: Path, other: str, delay: float, repeats: int) -> None:
    def held(flags: list[str]) -> Callable[[str], float]:
        return lambda command: debate(flags, folder, delay, command=command).process.seconds

    def timed(argv: list[str], status: int = 0) -> Callable[[str], float]:
        return lambda command: run([command, *argv], folder, status).seconds

    debate([], folder, 0, command=other)
    probes = {name: (held(flags), repeats) for name, flags in PANELS.items()} | {
        "`--help`": (timed(["--help"]), 5 * repeats),
        "An unknown mode": (timed([QUESTION, "-m", "nope"], 2), 5 * repeats),
        "`show last`": (timed(["show", "last"]), 5 * repeats),
    }
    header("Wall time", "The other s", "This s", "Ratio")
    for name, (probe, times) in probes.items():
        pairs = [(probe(other), probe(COUNCIL)) for _ in range(times)]
        before, now = map(median, zip(*pairs, strict=True))
        show(name, before, now, now / before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=float, default=1.0, help="seconds a call takes")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each debate; the median is shown")
    parser.add_argument("--only", choices=("modes", "start-up", "growth"))
    parser.add_argument("--against", metavar="COMMAND", help="another install's council, to alternate with")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        debate([], folder, 0)  # compiles bytecode and warms the disk cache
        if flags.against:
            compare(folder, flags.against, flags.delay, flags.repeats)
            return
        if flags.only in (None, "modes"):
            time_modes(folder, flags.delay, flags.repeats)
        if flags.only in (None, "start-up"):
            time_start_up(folder, 2 * flags.repeats + 1)
        if flags.only in (None, "growth"):
            time_growth(folder)


if __name__ == "__main__":
    main()
