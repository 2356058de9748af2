"""Read modes and members from their files: the built-in ones, then the user's, then the project's."""

import re
import tomllib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from council_graph.debate.members import ALL, MODERATOR, Member, slug
from council_graph.debate.modes import Mode
from council_graph.debate.planning import Catalog
from council_graph.errors import CouncilInputError
from council_graph.paths import PROMPTS, confined, project_root, user_config_dir
from council_graph.sources.small_files import parse, read_small_file, validate, yaml_as_text

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.S | re.M)
_MEMBER_KEYS = {"name", "role", "emoji", "focus"}


def load_catalog(*, project: bool = True) -> Catalog:
    built_in = _built_in()
    modes, members = dict(built_in.modes), dict(built_in.members)
    members.update((member.id, member) for member in map(_read_member, _own_files("members", ".md", project)))
    for path in _own_files("modes", ".toml", project):
        mode = modes[slug(path.stem)] = _read_mode(path)
        routed = {member for route in mode.panel.routes.values() for member in route}
        if missing := sorted(
            {*mode.panel.roster, *mode.panel.default} - set(members) | routed - set(mode.panel.roster)
        ):
            raise CouncilInputError(
                f"{path}: panel: {', '.join(missing)} must be a known member, on the roster."
            )
    return Catalog(modes, members, built_in.revisit)


@cache
def _built_in() -> Catalog:
    groups = ("fellows", "specialists", "advisors")
    member_files = [path for group in groups for path in sorted((PROMPTS / group).glob("*.md"))]
    members = [_read_member(path, _read_shipped) for path in member_files]
    modes = [_read_mode(path, _read_shipped) for path in sorted((PROMPTS / "modes").glob("*.toml"))]
    revisit = _read_mode(PROMPTS / "revisit.toml", _read_shipped)
    return Catalog({m.id: m for m in modes}, {m.id: m for m in members}, revisit)


def _read_shipped(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


def _own_files(kind: str, suffix: str, project: bool) -> Iterator[Path]:
    def listed(folder: Path) -> list[Path]:
        files = sorted(folder.glob(f"[!.]*{suffix}"))
        return [path for path in files if path.stem.lower() != "readme"]

    yield from listed(user_config_dir() / kind)
    if not project:
        return
    root = project_root()
    for path in listed(root / "council" / kind):
        confined(path, root)
        yield path


def _read_member(path: Path, read: Callable[[Path], str] = read_small_file) -> Member:
    if slug(path.stem) in ("", ALL, MODERATOR):
        raise CouncilInputError(f"{path}: id: {path.stem!r} cannot be a member's id. Rename the file.")
    match = _FRONT_MATTER.match(read(path))
    if not match:
        raise CouncilInputError(
            f"{path}: a member file starts with front matter between two --- lines, with a role."
        )
    fields = parse(path, yaml_as_text, match[1]) or {}
    if not isinstance(fields, dict):
        raise CouncilInputError(f"{path}: the front matter must be `key: value` lines, with a role.")
    fields = {key: value for key, value in fields.items() if value}
    if extra := sorted(map(str, set(fields) - _MEMBER_KEYS)):
        raise CouncilInputError(f"{path}: {extra[0]}: unknown field. Use {', '.join(sorted(_MEMBER_KEYS))}.")
    if not fields.get("role"):
        raise CouncilInputError(f"{path}: role: this field is required.")
    if not match[2].strip():
        raise CouncilInputError(f"{path}: prompt: write the member's duty and method below the front matter.")
    return validate(
        path, Member, {"name": fields["role"], **fields, "id": slug(path.stem), "prompt": match[2].strip()}
    )


def _read_mode(path: Path, read: Callable[[Path], str] = read_small_file) -> Mode:
    return validate(path, Mode, {**parse(path, tomllib.loads, read(path)), "id": slug(path.stem)})
