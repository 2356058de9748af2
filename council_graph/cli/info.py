"""The small commands: `members`, `skill` and `--version`."""

import json
from argparse import Namespace
from importlib import metadata

from council_graph.config.catalog import load_catalog
from council_graph.report.text import one_line, printable
from council_graph.skill import install, uninstall


def members(flags: Namespace) -> int:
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
    groups: dict[tuple[str, ...], list[str]] = {}
    for mode, roster in rosters.items():
        # A duel's pair is listed with the advisors whom it is drawn from.
        widest = max((other for other in rosters.values() if set(roster) <= set(other)), key=len)
        groups.setdefault(tuple(widest), []).append(mode)
    sections = {f"In {', '.join(modes)}:": list(ids) for ids, modes in groups.items()}
    if own := [row["id"] for row in rows if not row["modes"]]:
        sections["Your own:"] = own
    for heading, ids in sections.items():
        seats = [catalog.members[member_id] for member_id in ids]
        lines = [f"  {one_line(seat.id):<12} {one_line(seat.focus or seat.role)}" for seat in seats]
        print(printable(heading), *lines, "", sep="\n")
    print("Any member can sit in any mode: --members skeptic,sentinel")
    return 0


def skill(flags: Namespace) -> int:
    act = install if flags.action == "install" else uninstall
    lines = act(harness=flags.harness, directory=flags.dir, project=flags.project, hire=flags.hire)
    print(printable("\n".join(lines)))
    return 0


def version(flags: Namespace) -> int:
    print(f"council-graph {metadata.version('council-graph')}")
    return 0
