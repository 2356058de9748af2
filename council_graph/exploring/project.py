"""What may be explored: the one place where a name that a model wrote becomes a path."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path

from council_graph.errors import CouncilInputError
from council_graph.paths import project_root
from council_graph.sources.folders import Filter
from council_graph.sources.secrets import SECRET_FOLDERS, has_secret_name
from council_graph.sources.unusable import printable


class Refused(Exception):
    """A look-up that cannot be made. It says why, in words for the model that asked."""


@dataclass(frozen=True)
class Root:
    path: Path
    # What the names of its files are relative to.
    base: Path

    def name_of(self, path: Path) -> str:
        return printable(path.relative_to(self.base).as_posix())


def checked_roots(given: Sequence[str | os.PathLike[str]]) -> tuple[Path, ...]:
    roots = []
    for name in [os.fspath(path) for path in given]:
        named = Path(os.path.expanduser(name))  # noqa: PTH111 - a Path would fail on an unknown user
        if not name or not (os.path.isdir(named) or os.path.isfile(named)):  # noqa: PTH112, PTH113
            raise CouncilInputError(
                f"--explore: {printable(name)!r} is not a folder or a file. The working folder is {Path.cwd()}."
            )
        path = named.resolve()
        if path.name in SECRET_FOLDERS or (path.is_file() and any(map(has_secret_name, (named, path)))):
            raise CouncilInputError(
                f"--explore: {printable(name)} is named like a place for secrets, and what members read is "
                "sent to the model. Give a copy without the secrets, under another name."
            )
        roots.append(path)
    return tuple(dict.fromkeys(roots))


@dataclass(frozen=True)
class Project:
    roots: Sequence[Root]
    # The run's own key, to be masked wherever a file holds it.
    key: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, paths: Sequence[Path], key: str | None = None) -> "Project":
        """Names are relative to the project. Elsewhere, they start with just enough to tell the roots apart."""
        project = project_root()
        away = [path if path.is_dir() else path.parent for path in paths if not path.is_relative_to(project)]
        shared = Path(os.path.commonpath(away)) if away else project
        if len(away) < len(paths) and shared in away:
            shared = shared.parent
        return cls([Root(path, project if path.is_relative_to(project) else shared) for path in paths], key)

    def view(self) -> "View":
        return View(self.roots)


@dataclass(frozen=True)
class Entry:
    root: Root
    path: Path

    @cached_property
    def name(self) -> str:
        return self.root.name_of(self.path)


class View:
    """The project during one look-up. It remembers the ignore rules, which may change before the next."""

    def __init__(self, roots: Sequence[Root]) -> None:
        self._roots = roots
        self._filter = cache(Filter)

    def find(self, name: str) -> list[Entry]:
        """The file or folder of that name; or, for a folder above what may be explored, the roots in it."""
        name = name.strip()
        if "\0" in name:
            raise Refused("No file can have that name.")
        if name.strip("./") == "" and ".." not in name:
            return [Entry(root, root.path) for root in self._roots]
        reason = "it does not exist, or is outside what may be explored"
        for start in dict.fromkeys([*(r.base for r in self._roots), *(r.path for r in self._roots)]):
            path = Path(os.path.realpath(start / name))
            inside = [Entry(root, path) for root in self._roots if path.is_relative_to(root.path)]
            for entry in inside if os.path.exists(path) else []:  # noqa: PTH110 - a Path fails on a long name
                if not (why := self.why_hidden(entry)):
                    return [entry]
                reason = f"it is left out ({why})"
            below = [Entry(root, root.path) for root in self._roots if root.path.is_relative_to(path)]
            if below and path.is_relative_to(start):
                return below
        raise Refused(f"{name[:200]} cannot be opened: {reason}.")

    def file(self, name: str) -> Entry:
        entry, *others = self.find(name)
        if others or not entry.path.is_file():
            raise Refused(f"{name[:200]} is a folder. Use list_files.")
        return entry

    def why_hidden(self, entry: Entry) -> str | None:
        return self._filter(entry.root.path).reason(entry.path)

    def children(self, folder: Entry) -> Iterator[Entry]:
        entries = (Entry(folder.root, Path(child.path)) for child in _scan(str(folder.path)))
        return (entry for entry in entries if not self.why_hidden(entry))

    def candidates(self, name: str) -> Iterator[tuple[Root, str]]:
        """Every file under a path, or that fits a glob, in the folders that may be entered.

        The rules take longer for one file than searching it does. So the caller must ask `why_hidden` of
        each file before it shows anything of it.
        """
        is_glob = "*" in name
        for top in self.find("" if is_glob else name):
            root, pending = top.root, [str(top.path)]
            if top.path.is_file():
                yield from [(root, pending.pop())] if not is_glob or _fits(top.name, name) else []
            while pending:
                folders = []
                for child in _scan(pending.pop()):
                    if child.is_dir(follow_symlinks=False):
                        folders += [] if self.why_hidden(Entry(root, Path(child.path))) else [child.path]
                    elif child.is_file(follow_symlinks=False) and (
                        not is_glob or _fits(child.path.removeprefix(str(root.base)), name)
                    ):
                        yield root, child.path
                pending += reversed(folders)


def _scan(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


def _fits(name: str, glob: str) -> bool:
    """A `*` crosses folders, so that "*.py" finds them all."""
    return fnmatchcase(f"/{name}".replace(os.sep, "/"), "*/" + glob.removeprefix("./").replace("**/", "*"))
