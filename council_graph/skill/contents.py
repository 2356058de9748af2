"""What an install writes, and how to tell it from what else a skill folder may hold."""

import json
import re
import shlex
import sys
from pathlib import Path

import yaml

from council_graph.config.catalog import load_catalog
from council_graph.paths import DATA_ROOT
from council_graph.skill import sealed
from council_graph.skill.bootstrap import LAUNCHER, RUN_COMMAND
from council_graph.skill.harnesses import AgentFormat

AGENT_PREFIX = "council-"

# -E and -P keep the user's project and PYTHONPATH from shadowing our imports.
_LAUNCHER = r"""#!/bin/sh
# Runs the council with the Python that installed this skill.
python={python}
case $0 in /*) self=$0 ;; *) self=$PWD/$0 ;; esac
COUNCIL_COMMAND="'$(printf %s "$self" | sed "s/'/'\"'\"'/g")'"
export COUNCIL_COMMAND
[ -x "$python" ] && exec "$python" -E -P -c {run} "$@"
# A skill committed with a project reaches machines where that Python is somewhere else.
command -v council >/dev/null && exec council "$@"
echo "$python is gone. Install Council Graph, then run: council skill install" >&2
exit 2
"""

_AGENT_DUTY = """\
You sit on a council, in this seat: {role}. When you are given a prompt file, read it and do what it says:
where it differs from the text below, it wins. When you are asked something directly, answer as this member.
"""


def skill_text() -> str:
    return (DATA_ROOT / "SKILL.md").read_text(encoding="utf-8")


def launcher_text() -> str:
    return _LAUNCHER.format(python=shlex.quote(sys.executable), run=shlex.quote(RUN_COMMAND))


def pinned_python(launcher: Path) -> Path | None:
    line = re.search(r"^python=(.+)$", launcher.read_text(encoding="utf-8"), re.MULTILINE)
    return Path(shlex.split(line[1])[0]) if line else None


def is_clone(folder: Path) -> bool:
    """A whole copy of the project, as git, `npx skills add` and the plugin leave it."""
    parts = (LAUNCHER, "council_graph/skill/bootstrap.py", "pyproject.toml", "constraints.txt")
    return all((folder / part).is_file() for part in parts)


def skill_files(folder: Path) -> tuple[Path, Path]:
    return folder / "SKILL.md", folder / LAUNCHER


def is_taken(folder: Path) -> bool:
    """Whether something that is not this skill has its name."""
    if is_clone(folder):
        return False
    return folder.is_file() or "foreign" in map(sealed.ownership, skill_files(folder))


def agent_files(agent_format: AgentFormat, project: bool) -> dict[str, str]:
    """Each member as a native sub-agent, by file name."""
    # One project's members, which a stranger may have written, must not follow the user into every other.
    members = load_catalog(project=project).members.values()
    files = {}
    for member in members:
        name = AGENT_PREFIX + member.id
        description = (
            f"Council member; use only when the council skill or the user asks for it. {member.focus}"
        )
        prompt = f"{_AGENT_DUTY.format(role=member.role)}\n{member.prompt.strip()}\n"
        if agent_format == "toml":
            fields = {"name": name, "description": description, "developer_instructions": prompt}
            # A JSON string is a TOML string, so long as it has no surrogate escapes.
            lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
            files[f"{name}.toml"] = "".join(lines)
        else:
            header = {
                "claude": {"name": name, "description": description, "tools": "Read, Grep, Glob, Write"},
                "markdown": {"name": name, "description": description},
                "opencode": {"description": description, "mode": "subagent"},
            }[agent_format]
            front = yaml.safe_dump(header, sort_keys=False, allow_unicode=True, width=sys.maxsize)
            files[f"{name}.md"] = f"---\n{front}---\n\n{prompt}\n"
    return files
