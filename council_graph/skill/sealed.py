"""Files that say who wrote them. The last line is a checksum of the rest, so any edit shows.

No list of installed files is kept: it could go stale, or name a file that is not ours.
"""

import hashlib
import os
from pathlib import Path
from typing import Literal

_MARK = "Written by council skill install, checksum"
Ownership = Literal["absent", "ours", "edited", "foreign"]


def _seal(path: Path, body: str) -> str:
    note = f"{_MARK} {hashlib.sha256(body.encode()).hexdigest()[:16]}"
    return body + (f"<!-- {note} -->\n" if path.suffix == ".md" else f"# {note}\n")


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def ownership(path: Path) -> Ownership:
    if not os.path.lexists(path):
        return "absent"
    if path.is_symlink() or not path.is_file() or _MARK not in (text := _read(path)):
        return "foreign"
    body = text[: text.rstrip("\n").rfind("\n") + 1]
    return "ours" if text == _seal(path, body) else "edited"


def holds(path: Path, body: str) -> bool:
    return _read(path) == _seal(path, body)


def write(path: Path, body: str, *, executable: bool = False) -> bool:
    """Write the file, unless that would destroy someone's work. Says whether it did."""
    if ownership(path) not in ("absent", "ours"):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    # Half a file would look like an edit, and be protected for ever.
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        draft.touch(mode=0o777 if executable else 0o666, exist_ok=False)
        draft.write_text(_seal(path, body), encoding="utf-8", newline="\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return True


def remove(path: Path) -> bool:
    """Remove the file if it is still as we wrote it. Says whether it did."""
    if ownership(path) != "ours":
        return False
    path.unlink()
    return True
