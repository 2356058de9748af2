"""Time a search of 50,000 files and a query of a million rows, beside ripgrep, and take the peak memory.

    python benchmarks/lookups.py [--rg PATH]

Each look-up is made by the tool that members call, in a fresh process that has imported the whole engine.
The files are in the page cache, and the rules that mask secrets are compiled, as they are in a run while the
model writes its first request.
"""

import argparse
import asyncio
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FOLDERS, FILES_EACH, ROWS, REPEATS = 2_000, 25, 1_000_000, 5
LOOKUPS = {
    "search, a name": ("search_files", {"pattern": r"apply_discount\("}),
    "search, a pattern": ("search_files", {"pattern": r"\w+_(discount|refund)\b"}),
    "query, a total": (
        "query_table",
        {"sql": "SELECT region, sum(amount), count(DISTINCT customer) FROM 'ledger.csv' GROUP BY 1"},
    ),
}


def build(root):
    """About 215 MB of code, with a call in one file of 5,000, and a 40 MB ledger."""
    (root / ".gitignore").write_text("".join(f"*.out{n}\nbuild{n}/\n" for n in range(25)))
    for folder in range(FOLDERS):
        (here := root / f"package{folder // 50}" / f"module{folder}").mkdir(parents=True)
        for file in range(FILES_EACH):
            code = "".join(
                f"def step_{folder}_{file}_{n}(a, b):\n    return a + b * {n}\n" for n in range(90)
            )
            call = "total = apply_discount(price_in_the_smallest_unit, 15)\n"
            (here / f"file{file}.py").write_text(code + call * (folder % 200 == 199 and file == 0))
    pick = random.Random(0)
    with (root / "ledger.csv").open("w") as ledger:
        ledger.write("id,day,region,customer,amount\n")
        for row in range(ROWS):
            region, amount = pick.choice(["north", "south", "east", "west"]), pick.randrange(100_000) / 100
            ledger.write(f"{row},2026-03-{row % 28 + 1:02},{region},C{pick.randrange(50_000)},{amount}\n")


def measure(label):
    import council_graph.api  # noqa: F401
    from council_graph.asking.tools import project_tools
    from council_graph.exploring.project import Project
    from council_graph.exploring.texts import warm_up

    name, given = LOOKUPS[label]
    tool = next(tool for tool in project_tools(Project.of([Path.cwd()])) if tool.name == name)
    warm_up().join()
    seconds = []
    for _ in range(1 + REPEATS):
        started = time.perf_counter()
        said = asyncio.run(tool.run(given, {}))
        seconds.append(time.perf_counter() - started)
    unit = 1e6 if sys.platform == "darwin" else 1e3
    own, child = (
        resource.getrusage(who).ru_maxrss / unit for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    print(json.dumps([seconds, own + child, said]))


def run(command, root):
    return subprocess.run(
        command, cwd=root, env={"HOME": str(root)}, capture_output=True, text=True, check=True
    ).stdout


def main(rg):
    with tempfile.TemporaryDirectory() as folder:
        build(root := Path(folder))
        os.sync()  # or the first search would wait for the disk to take these files
        print("| Look-up | First | Later (median) | ripgrep | Peak memory |\n|---|---|---|---|---|")
        for label, (_, given) in LOOKUPS.items():
            run([rg, "--count", "north|return", "."], root)  # fills the page cache
            (first, *later), megabytes, said = json.loads(
                run([sys.executable, str(Path(__file__).resolve()), "--measure", label], root)
            )
            beside = ""
            if "pattern" in given:
                times = []
                for _ in range(REPEATS):
                    started = time.perf_counter()
                    found = run([rg, "--smart-case", "-n", given["pattern"], "."], root)
                    times.append(time.perf_counter() - started)
                assert _places(said) == _places(found) != set(), "the two searches disagree"
                beside = f"{statistics.median(times):.2f} s"
            else:
                assert len(said.splitlines()) == 5, said
            print(
                f"| {label} | {first:.2f} s | {statistics.median(later):.2f} s | {beside} | {megabytes:.0f} MB |"
            )


def _places(output):
    return {tuple(line.removeprefix("./").split(":")[:2]) for line in output.splitlines()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rg", default=shutil.which("rg"), required=not shutil.which("rg"))
    if "--measure" in sys.argv:
        measure(sys.argv[-1])
    else:
        main(parser.parse_args().rg)
