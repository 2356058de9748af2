"""`council skill install` and `uninstall`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from council_graph.errors import CouncilInputError, unknown
from council_graph.paths import confined
from council_graph.skill import sealed
from council_graph.skill.bootstrap import LAUNCHER
from council_graph.skill.contents import (
    AGENT_PREFIX,
    agent_files,
    is_clone,
    is_taken,
    launcher_text,
    skill_files,
    skill_text,
)
from council_graph.skill.harnesses import SKILL_NAME, Harness, harnesses, readers


def install(*, harness: str | None, directory: Path | None, project: bool, hire: bool) -> list[str]:
    """Write the skill, and with `hire` the members as sub-agents. Returns the lines to print."""
    chosen = _choose(harness, directory)
    if harness is None:
        chosen = [each for each in chosen if each.is_present()]
    if not chosen and directory is None:
        raise CouncilInputError(
            f"Found no coding agent on this machine. Name one with --harness ({', '.join(harnesses())}), "
            "or give a skills folder with --dir."
        )
    with _file_errors():
        folders = _skill_folders(chosen, directory, project)
        if all(is_taken(folder) for folder in folders):
            raise CouncilInputError(" ".join(_taken_message(folder) for folder in folders))
        lines = [line for folder, names in folders.items() for line in _write_skill(folder, names)]
        if hire and directory is not None:
            lines.append(
                "Hired nobody: each harness has its own sub-agent format, so --hire needs --harness."
            )
        for each in chosen:
            if hire:
                lines += _hire(each, project)
            if project and each.project_note:
                lines.append(each.project_note)
    return [*lines, "Start a new session of your agent and ask it to convene the council."]


def uninstall(*, harness: str | None, directory: Path | None, project: bool, hire: bool) -> list[str]:
    """Remove what `install` wrote. Hired members go too, whatever `hire` says: they serve only the skill."""
    chosen = _choose(harness, directory)
    with _file_errors():
        folders = _skill_folders(chosen, directory, project)
        lines = [line for folder in folders for line in _remove_skill(folder, project)]
        for each in chosen:
            if each.agent_format:
                lines += _dismiss(each.agents_folder(project))
    hint = "" if project or directory else " For a project's copy, add --project."
    return lines or [f"Nothing to remove in {', '.join(map(str, folders))}.{hint}"]


def _choose(harness: str | None, directory: Path | None) -> list[Harness]:
    known = harnesses()
    if harness is not None and directory is not None:
        raise CouncilInputError("Give --harness or --dir, not both.")
    if harness is None:
        return [] if directory else list(known.values())
    for each in known.values():
        if harness.lower() in (each.name, each.program):
            return [each]
    raise unknown("harness", harness, known)


def _skill_folders(chosen: list[Harness], directory: Path | None, project: bool) -> dict[Path, list[str]]:
    """Each folder once, with the chosen harnesses that it serves."""
    folders: dict[Path, list[str]] = {_expanded(directory) / SKILL_NAME: []} if directory else {}
    for each in chosen:
        folders.setdefault(each.install_folder(project), []).append(each.name)
    for folder in folders:
        confined((folder / LAUNCHER).parent, folder)
    return folders


def _expanded(directory: Path) -> Path:
    try:
        return directory.expanduser().absolute()
    except RuntimeError:
        raise CouncilInputError(
            f"--dir {directory} names no home folder. For your own, start with ~/."
        ) from None


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CouncilInputError(
            f"Cannot change {error.filename}: {error.strerror}. Fix that, or name another folder with --dir."
        ) from error


def _taken_message(folder: Path) -> str:
    return f"{folder} holds something that this command did not write. Move it away, then install again."


def _kept(path: Path) -> str:
    reason = "it has been edited" if sealed.ownership(path) == "edited" else "this command did not write it"
    return f"Kept {path} as it is: {reason}."


def _write_skill(folder: Path, names: list[str]) -> list[str]:
    if is_clone(folder):
        return [f"{folder} is already a copy of the project, and stays as it is."]
    if is_taken(folder):
        return [_taken_message(folder)]
    skill, launcher = skill_files(folder)
    written = {
        launcher: sealed.write(launcher, launcher_text(), executable=True),
        skill: sealed.write(skill, skill_text()),
    }
    audience = f" for {', '.join(names)}" if names else ""
    kept = [
        f"{_kept(path)} Delete it and install again to renew it." for path in written if not written[path]
    ]
    return [f"Installed the skill{audience} in {folder}.", *kept]


def _remove_skill(folder: Path, project: bool) -> list[str]:
    if is_clone(folder) or is_taken(folder):
        return [f"Kept {folder} as it is: this command did not write it."]
    present = [path for path in skill_files(folder) if path.exists()]
    kept = [_kept(path) for path in present if not sealed.remove(path)]
    if not present:
        return []
    for emptied in ((folder / LAUNCHER).parent, folder):
        with suppress(OSError):
            emptied.rmdir()
    names = readers(folder, project)
    shared = f", which {', '.join(names)} share" if len(names) > 1 else ""
    return kept or [f"Removed the skill from {folder}{shared}."]


def _hire(harness: Harness, project: bool) -> list[str]:
    if harness.agent_format is None:
        return [f"Hired nobody for {harness.name}: the skill works there without sub-agent files."]
    folder = harness.agents_folder(project)
    files = {folder / name: text for name, text in agent_files(harness.agent_format, project).items()}
    for former in set(folder.glob(f"{AGENT_PREFIX}*")) - set(files):
        sealed.remove(former)
    kept = [_kept(path) for path, text in files.items() if not sealed.write(path, text)]
    return [f"Hired {len(files) - len(kept)} members for {harness.name} in {folder}.", *kept]


def _dismiss(folder: Path) -> list[str]:
    files = sorted(folder.glob(f"{AGENT_PREFIX}*"))
    kept = [_kept(path) for path in files if sealed.ownership(path) == "edited"]
    removed = sum(sealed.remove(path) for path in files)
    return [f"Removed {removed} members from {folder}.", *kept] if removed else kept
