"""The coding agents we know, and the folders each of them reads."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from council_graph.paths import confined, project_root

SKILL_NAME = "council"
AgentFormat = Literal["claude", "markdown", "opencode", "toml"]


@dataclass(frozen=True)
class Harness:
    name: str
    program: str
    home: Path
    agent_format: AgentFormat | None
    reads_shared_folder: bool = True
    project_note: str | None = None
    # Its folder in a project, where that is not named after the program.
    project_folder: str | None = None
    # Other folders that show it to be installed.
    traces: tuple[Path, ...] = ()

    def is_present(self) -> bool:
        return any(map(Path.is_dir, (self.home, *self.traces))) or shutil.which(self.program) is not None

    def own_folder(self, project: bool) -> Path:
        return project_root() / (self.project_folder or f".{self.program}") if project else self.home

    def skill_folders(self, project: bool) -> list[Path]:
        """Where it would find the skill. We install to the first, so that one copy serves several."""
        shared = (project_root() if project else Path.home()) / ".agents"
        bases = [shared] if self.reads_shared_folder else []
        return [base / "skills" / SKILL_NAME for base in (*bases, self.own_folder(project))]

    def install_folder(self, project: bool) -> Path:
        return _writable(self.skill_folders(project)[0], project)

    def agents_folder(self, project: bool) -> Path:
        return _writable(self.own_folder(project) / "agents", project)


def _writable(folder: Path, project: bool) -> Path:
    if project:
        confined(folder, project_root())
    return folder


def _home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def harnesses() -> dict[str, Harness]:
    known = [
        Harness(
            "claude-code",
            "claude",
            _home("CLAUDE_CONFIG_DIR", ".claude"),
            "claude",
            reads_shared_folder=False,
        ),
        Harness("cursor", "cursor", Path.home() / ".cursor", "markdown"),
        Harness("codex", "codex", _home("CODEX_HOME", ".codex"), "toml"),
        Harness("opencode", "opencode", _home("XDG_CONFIG_HOME", ".config") / "opencode", "opencode"),
        Harness("gemini-cli", "gemini", Path.home() / ".gemini", "markdown"),
        Harness(
            "antigravity",
            "agy",
            Path.home() / ".gemini/config",
            None,
            reads_shared_folder=False,
            project_folder=".agents",
            traces=(Path.home() / ".gemini/antigravity", Path.home() / ".gemini/antigravity-cli"),
        ),
        Harness("openclaw", "openclaw", Path.home() / ".openclaw", None),
        Harness(
            "hermes",
            "hermes",
            _home("HERMES_HOME", ".hermes"),
            None,
            reads_shared_folder=False,
            project_note="Hermes loads a project's skills only after you run `hermes skills trust` in it.",
        ),
    ]
    return {harness.name: harness for harness in known}


def readers(folder: Path, project: bool) -> list[str]:
    """The harnesses that find the skill in `folder`."""
    return [name for name, harness in harnesses().items() if folder in harness.skill_folders(project)]
