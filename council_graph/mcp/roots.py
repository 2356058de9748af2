"""The folders that a client may name, and the one that the server works in."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from council_graph.errors import CouncilInputError
from council_graph.paths import project_root
from council_graph.sources.unusable import printable


@dataclass(frozen=True)
class Roots:
    folders: Sequence[Path]

    def hold(self, path: Path) -> bool:
        try:
            return any(path.resolve().is_relative_to(folder) for folder in self.folders)
        except (OSError, RuntimeError, ValueError):  # a loop of links, or a name that no file can have
            return False

    def find(self, name: str) -> Path:
        """The error is the same whatever lies outside, so it tells nothing of what is there."""
        if not self.folders:
            raise CouncilInputError(
                "This server was started with no folder to read. Give the text in `sources`, or ask the user "
                "to add --root FOLDER to the server's arguments."
            )
        named = os.path.expanduser(name)  # noqa: PTH111 - a Path would fail on an unknown user
        for path in (base / named for base in (Path.cwd(), *self.folders)):
            if name and self.hold(path) and (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113
                return path
        raise CouncilInputError(
            f"{printable(name[:200])!r} is no file or folder under {', '.join(map(str, self.folders))}, and "
            "this server reads nothing else. Check the path, or give the text in `sources`."
        )


def settle(named: Sequence[Path]) -> Roots:
    """Desktop clients start a server in `/` or the home folder. Neither is a project, to read or to write in."""
    roots = [Path(os.path.expanduser(path)) for path in named]  # noqa: PTH111
    if missing := [path for path in roots if not path.is_dir()]:
        raise CouncilInputError(f"--root {missing[0]} is not a folder. The working folder is {Path.cwd()}.")
    roots = [path.resolve() for path in roots]
    if project := next(filter(_is_narrow, (project_root(), Path.cwd().resolve())), None):
        return Roots(roots or [project])
    workplace = next(filter(_is_narrow, roots), None) or user_data_path("council", appauthor=False)
    workplace.mkdir(parents=True, exist_ok=True)
    os.chdir(workplace)
    return Roots(roots)


def _is_narrow(folder: Path) -> bool:
    return folder != folder.parent and not Path.home().resolve().is_relative_to(folder)
