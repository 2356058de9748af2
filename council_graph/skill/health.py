"""What `council doctor` says about the skill."""

import json
import os
import shlex
import shutil
from pathlib import Path

from council_graph.skill import bootstrap, sealed
from council_graph.skill.contents import is_clone, is_taken, pinned_python, skill_files, skill_text
from council_graph.skill.harnesses import SKILL_NAME, Harness, harnesses, readers


def installs() -> list[tuple[str, Path, str | None]]:
    """Each copy of the skill, then each harness that has none: its readers, its folder, and any problem."""
    known = harnesses()
    found: dict[Path, tuple[list[str], str | None]] = {}
    for project in (False, True):
        for harness in known.values():
            for folder in harness.skill_folders(project):
                if folder not in found and any(
                    sealed.ownership(path) != "absent" for path in skill_files(folder)
                ):
                    found[folder] = (
                        readers(folder, project),
                        _problem(folder, _renewal(harness, folder, project)),
                    )
    for folder in _plugin_folders(known["claude-code"]):
        found[folder] = ["claude-code"], _set_up_problem(folder)
    rows = [(", ".join(names), folder, problem) for folder, (names, problem) in found.items()]
    served = {name for names, _ in found.values() for name in names}
    for name, harness in known.items():
        if name not in served and harness.is_present():
            fix = f"Not installed. Run: council skill install --harness {name}"
            rows.append((name, harness.skill_folders(project=False)[0], fix))
    return rows


def _renewal(harness: Harness, folder: Path, project: bool) -> str:
    if folder != harness.skill_folders(project)[0]:
        return f"council skill install --dir {shlex.quote(str(folder.parent))}"
    return f"council skill install --harness {harness.name}" + (" --project" if project else "")


def _problem(folder: Path, renewal: str) -> str | None:
    if is_clone(folder):
        return _set_up_problem(folder)
    if is_taken(folder):
        return f"Something else has the name {SKILL_NAME!r}. Move it away, then run: {renewal}"
    skill, launcher = skill_files(folder)
    if not (skill.exists() and launcher.exists()):
        return f"A file is missing. Run: {renewal}"
    if sealed.ownership(launcher) == "ours":
        # A checkout can change either of these, and the checksum sees neither.
        if b"\r\n" in launcher.read_bytes() or not os.access(launcher, os.X_OK):
            return f"Its script cannot run: it has Windows line ends, or is not executable. Run: {renewal}"
        if (python := pinned_python(launcher)) and not python.exists() and not shutil.which("council"):
            return f"The Python that installed it is gone. Run: {renewal}"
    if sealed.ownership(skill) == "ours" and not sealed.holds(skill, skill_text()):
        return f"It comes from another version. Run: {renewal}"
    return None


def _set_up_problem(clone: Path) -> str | None:
    if bootstrap.is_ready(clone):
        return None
    return (
        f"Not set up yet. Run once, with the network: {shlex.quote(str(clone / bootstrap.LAUNCHER))} doctor"
    )


def _plugin_folders(claude: Harness) -> list[Path]:
    try:
        plugins = json.loads((claude.home / "plugins/installed_plugins.json").read_bytes())["plugins"]
        ours = [copies for name, copies in plugins.items() if name.startswith(f"{SKILL_NAME}@")]
        folders = [Path(copy["installPath"]) for copies in ours for copy in copies]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        # The file is Claude Code's own: it may be absent, or change its shape.
        return []
    return [folder for folder in folders if is_clone(folder)]
