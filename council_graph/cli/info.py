"""The small commands: `members`, `skill` and `--version`."""

import json
from argparse import Namespace

from council_graph.report.text import one_line, printable


def members(flags: Namespace) -> int:
    from council_graph.catalog import load_catalog

    catalog = load_catalog()
    rosters = {mode.id: mode.panel.roster for mode in catalog.modes.values() if mode.panel.rule != "composed"}
    rows = [
        {
            **member.model_dump(include={"id", "name", "role", "focus"}),
            "modes": [mode for mode, roster in rosters.items() if member.id in roster],
        }
        for member in catalog.members.values()
    ]
    if flags.json:
        print(json.dumps(rows, ensure_ascii=False, indent=2))
        return 0
    groups: dict[str, list[str]] = {}
    for row in rows:
        heading = f"On the roster of {', '.join(row['modes'])}:" if row["modes"] else "Your own:"
        groups.setdefault(heading, []).append(
            f"  {one_line(row['id']):<12} {one_line(row['focus'] or row['role'])}"
        )
    for heading, lines in groups.items():
        print(printable(heading), *lines, "", sep="\n")
    print("Any member can sit in any mode: --members skeptic,sentinel")
    return 0


def skill(flags: Namespace) -> int:
    from council_graph.skill import install, uninstall

    act = install if flags.action == "install" else uninstall
    lines = act(harness=flags.harness, directory=flags.dir, project=flags.project, hire=flags.hire)
    print(printable("\n".join(lines)))
    return 0


def version(flags: Namespace) -> int:
    from importlib.metadata import version

    print(f"council-graph {version('council-graph')}")
    return 0
