"""Which paths a run may explore when it goes on.

A stored run may be a stranger's, so it cannot say. What the user named is noted among the user's own files,
under the run's folder, and holds only for that run in that place.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from council_graph.config.settings import Settings
from council_graph.runs.store import Run


def note_paths(run: Run, settings: Settings) -> None:
    # A sandbox may bar the home folder. The commands that are printed repeat the flag, so they still work.
    with suppress(OSError):
        if settings.explore and not settings.guarded:
            file = _file(run)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps([str(path) for path in settings.explore]), encoding="utf-8")


def noted_paths(run: Run) -> list[Path]:
    """One that has since become a link is no longer what the user named."""
    try:
        paths = map(Path, json.loads(_file(run).read_bytes()))
        return [path for path in paths if path.exists() and path.resolve() == path]
    except (OSError, ValueError):
        return []


def _file(run: Run) -> Path:
    name = hashlib.sha256(os.fsencode(run.folder.resolve())).hexdigest()[:32]
    return user_state_path("council", appauthor=False) / "explored" / f"{name}.json"
