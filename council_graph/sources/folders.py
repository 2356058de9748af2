"""Which files of a folder are read, and why the others are not."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from council_graph.errors import CouncilInputError
from council_graph.paths import is_repository
from council_graph.sources.secrets import SECRET_FOLDERS, has_secret_name
from council_graph.sources.text import decode

SECRET = "possible secrets"
_NEVER_READ = frozenset({".git", ".council"})
_LOCK_FILES = (
    *("*.lock", "*.lockfile", "*.lock.json", "*.lock.hcl", "*-lock.json", "*-lock.yaml", "pylock*.toml"),
    *("npm-shrinkwrap.json", "go.sum", "go.work.sum", "Package.resolved"),
)
_MAX_IGNORE_BYTES = 1_000_000
# Git matches a pattern against the path itself, pathspec against its parents too, so "!docs/" would bring
# back ignored files under docs. A last segment that no real name can have pins a pattern to the path's end.
_FILE_END, _FOLDER_END, _ANY_END = "/\0f", "/\0d", "/\0?"
_NO_NAME = "\1"

# Each ignore file's patterns with the folder they are relative to, outermost first.
_Rules = list[tuple[Path, GitIgnoreSpec]]


def walk(folder: Path) -> Iterator[tuple[Path, str | None]]:
    """Each file under `folder`, relative to it, with None or the reason it is left out.

    A subfolder that is left out comes once, and is not entered.
    """
    root = folder.resolve()
    pending = [(root, _inherited_rules(root))]
    while pending:
        here, rules = pending.pop()
        try:
            entries = sorted(here.iterdir())
        except OSError:
            yield here.relative_to(root), "unreadable"
            continue
        rules = rules + _own_rules(here)
        subfolders = []
        for path in entries:
            if path.name in _NEVER_READ:
                continue
            try:
                reason = _reason_to_skip(path, root, rules)
            except OSError:
                reason = "unreadable"
            if reason is None and path.is_dir():
                subfolders.append((path, rules))
            else:
                yield path.relative_to(root), reason
        pending.extend(reversed(subfolders))


class Filter:
    """What `walk` would say of single paths, for a folder too large to walk."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._rules: dict[Path, _Rules] = {}
        self._reasons: dict[Path, str | None] = {root: None}

    def reason(self, path: Path) -> str | None:
        """Why `path`, which is under the root, is left out: for its own sake, or for a folder above it."""
        if path not in self._reasons:
            self._reasons[path] = self.reason(path.parent) or (
                "the council's or git's own files"
                if path.name.lower() in _NEVER_READ
                else _reason_to_skip(path, self._root, self._rules_in(path.parent))
            )
        return self._reasons[path]

    def _rules_in(self, folder: Path) -> _Rules:
        if folder not in self._rules:
            outer = _inherited_rules(folder) if folder == self._root else self._rules_in(folder.parent)
            self._rules[folder] = outer + _own_rules(folder)
        return self._rules[folder]


def _reason_to_skip(path: Path, root: Path, rules: _Rules) -> str | None:
    # No link is followed: a target inside the folder is read, or left out, under its own name.
    is_link = path.is_symlink()
    is_folder = not is_link and path.is_dir()
    if _is_ignored(path, is_folder, rules):
        return "ignored by git"
    if is_link:
        inside = Path(os.path.realpath(path)).is_relative_to(root)
        return "links within the folder" if inside else "links that lead outside"
    if is_folder:
        return SECRET if path.name in SECRET_FOLDERS else None
    return reason_by_name(path) or (None if path.is_file() else "pipes, sockets or devices")


def reason_by_name(name: PurePath | str) -> str | None:
    """Why a file of this name is left out of a folder, a diff or a mail."""
    path = PurePath(name)
    if has_secret_name(path):
        return SECRET
    return "lock files" if any(path.match(pattern) for pattern in _LOCK_FILES) else None


def _is_ignored(path: Path, is_folder: bool, rules: _Rules) -> bool:
    end = _FOLDER_END if is_folder else _FILE_END
    for base, spec in reversed(rules):
        ignored = spec.check_file(path.relative_to(base).as_posix() + end).include
        if ignored is not None:
            return ignored
    return False


def _inherited_rules(root: Path) -> _Rules:
    """The rules of the folders from the git root down to `root`'s parent."""
    git_root = next((folder for folder in (root, *root.parents) if is_repository(folder)), root)
    rules: _Rules = []
    for parent in reversed(root.parents):
        if parent.is_relative_to(git_root):
            rules += _own_rules(parent)
    if not _is_ignored(root, True, rules):
        return rules
    # Naming an ignored folder overrides a pattern that hides all that is in it, as the store's `*` does.
    return [(base, _without_matches(spec, root.relative_to(base) / _NO_NAME)) for base, spec in rules]


def _without_matches(spec: GitIgnoreSpec, file: PurePath) -> GitIgnoreSpec:
    path = file.as_posix() + _FILE_END
    return GitIgnoreSpec([pattern for pattern in spec.patterns if not pattern.match_file(path)])


def _own_rules(folder: Path) -> _Rules:
    files = (folder / ".git" / "info" / "exclude", folder / ".gitignore")
    return [(folder, _patterns(file)) for file in files if os.path.isfile(file) and not file.is_symlink()]  # noqa: PTH113


def _patterns(file: Path) -> GitIgnoreSpec:
    # Going on without the rules would send the very files that they hide.
    try:
        if file.stat().st_size > _MAX_IGNORE_BYTES:
            raise CouncilInputError(f"{file} is over 1 MB. Shorten it, or name the files one by one.")
        lines = decode(file.read_bytes(), str(file)).split("\n")
    except OSError as error:
        raise CouncilInputError(
            f"Cannot read {file}: {error.strerror}. Fix that, or name the files one by one."
        ) from error
    patterns = []
    for line in lines:
        if line.strip("!/ ") and not line.startswith("#"):
            # Git passes over a malformed pattern.
            with suppress(ValueError, re.error):
                patterns.append(GitIgnoreSpecPattern(_pinned(line)))
    return GitIgnoreSpec(patterns)


def _pinned(line: str) -> str:
    line = line if line.endswith("\\ ") else line.rstrip(" ")
    negation = "!" if line.startswith("!") else ""
    glob = line.removeprefix("!").removesuffix("/")
    if "/" not in glob:
        glob = f"**/{glob}"
    if glob.endswith("/**"):
        glob += "/*"
    return negation + glob + (_FOLDER_END if line.endswith("/") else _ANY_END)
