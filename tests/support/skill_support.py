"""What the skill's tests share."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "HEAD"}


def copy_project(folder):
    """The files of a clone that its launcher needs before the set-up."""
    names = (
        "SKILL.md",
        "pyproject.toml",
        "constraints.txt",
        "scripts/council",
        "council_graph/skill/bootstrap.py",
    )
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder
