"""Time recall and `list --due` among many stored runs: python benchmarks/memory.py"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from itertools import accumulate
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from scripted import ScriptedModel

from council_graph import convene

COUNCIL = str(Path(sys.executable).with_name("council"))
RANDOM = random.Random(0)
WORDS = ["".join(RANDOM.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(30_000)]
# Word n is used in proportion to 1/n, as in real text.
FREQUENCIES = list(accumulate(1 / n for n in range(1, len(WORDS) + 1)))
# What --recall adds to a debate, in a new process: from an admitted question to its sources.
RECALL = """
import sys, time
from council_graph.config.arguments import Arguments
from council_graph.memory.recall import past_decisions, with_recalled
from council_graph.paths import store_home
arguments = Arguments({})
admitted = arguments.admit(sys.argv[1], arguments.settings())
started = time.monotonic()
recalled = with_recalled(admitted, past_decisions(admitted, store_home())).debate.plan.recalled
print(time.monotonic() - started, *recalled)
"""


def prose(words: int) -> str:
    return " ".join(RANDOM.choices(WORDS, cum_weights=FREQUENCIES, k=words))


def fill(store: Path, runs: int) -> dict[str, str]:
    """Copies of one real debate, each with its own question, memo and date. One in ten is due."""
    first = store / "runs" / convene("Move?", model=ScriptedModel(), store=store).run_id
    manifest, result = (json.loads((first / name).read_bytes()) for name in ("run.json", "result.json"))
    questions = {f"{n:08x}": prose(30) for n in range(runs - 1)}
    for n, (run_id, question) in enumerate(questions.items()):
        review_on = date.today() + timedelta(days=30 if n % 10 else -30)
        result["verdict"] |= {"summary": prose(25), "advice": prose(700), "review_on": review_on.isoformat()}
        folder = store / "runs" / run_id
        folder.mkdir()
        (folder / "run.json").write_text(json.dumps(manifest | {"question": question}))
        (folder / "result.json").write_text(json.dumps(result | {"run_id": run_id, "question": question}))
    return questions


def timed(folder: Path, *argv: str) -> tuple[float, str]:
    started = time.monotonic()
    ran = subprocess.run(
        argv, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True, check=True
    )
    return time.monotonic() - started, ran.stdout + ran.stderr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=7)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        questions = fill(folder / ".council", flags.runs)
        time.sleep(2)  # the index reads a folder again until it is that old
        seconds = {"Building the index, once": [timed(folder, COUNCIL, "list", "--due")[0]]}
        for run_id in RANDOM.sample(sorted(questions), flags.repeats):
            question = " ".join([*questions[run_id].split()[:20], prose(10)])
            listing, due = timed(folder, COUNCIL, "list", "--due")
            planning, recalled = timed(folder, COUNCIL, question, "--dry-run", "--recall")
            recalling, *found = timed(folder, sys.executable, "-c", RECALL, question)[1].split()
            if due.count("review on") != len(range(0, len(questions), 10)):
                sys.exit("list --due gave the wrong runs.")
            if run_id not in recalled or run_id not in found:
                sys.exit(f"Run {run_id} was not recalled.")
            for row, taken in {
                "`list --due`, the whole command": listing,
                "Recall alone, in a new process": float(recalling),
                "`--dry-run --recall`, the whole command": planning,
                "`--dry-run --no-recall`": timed(folder, COUNCIL, question, "--dry-run", "--no-recall")[0],
            }.items():
                seconds.setdefault(row, []).append(taken)
    print(f"| With {flags.runs:,} stored runs | Seconds |\n| --- | --- |")
    for row, times in seconds.items():
        print(f"| {row} | {median(times):.2f} |")


if __name__ == "__main__":
    main()
