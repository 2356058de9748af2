"""Where the product looks for things."""

import os
import re
from pathlib import Path

from platformdirs import user_config_path

from council_graph.errors import CouncilInputError

_PACKAGE = Path(__file__).parent
# A wheel carries top-level data inside the package; a checkout keeps it beside the package.
DATA_ROOT = _PACKAGE if (_PACKAGE / "prompts").is_dir() else _PACKAGE.parent
PROMPTS = DATA_ROOT / "prompts"
RUN_ID = re.compile(r"[0-9a-f]{8}")


def project_root() -> Path:
    """The git root, else the working folder."""
    here = Path.cwd().resolve()
    return next((folder for folder in (here, *here.parents) if is_repository(folder)), here)


def is_repository(folder: Path) -> bool:
    """A worktree's `.git` is a file that names its repository. A sandbox may leave an empty one of either kind."""
    git = folder / ".git"
    return os.path.isfile(git / "HEAD") or (os.path.isfile(git) and git.stat().st_size > 0)  # noqa: PTH113


def user_config_dir() -> Path:
    return user_config_path("council", appauthor=False)


def store_home() -> Path:
    if home := os.environ.get("COUNCIL_HOME"):
        return Path(home).expanduser().resolve()
    root = project_root()
    return confined(root / ".council", root)


def store_named(store: str | os.PathLike[str] | bool | None) -> Path:
    """The folder that a `store` argument names; by default, the project's."""
    if store is None or store is True:
        return store_home()
    if not isinstance(store, str | os.PathLike):
        raise CouncilInputError(
            f"store: give the folder that holds the runs, or leave it out; not {store!r}."
        )
    return Path(store).expanduser().resolve()


def confined(path: Path, root: Path) -> Path:
    """`path` with its links resolved, provided it stays under `root`: a cloned project may hold any link."""
    try:
        resolved = path.resolve()
    except (RuntimeError, ValueError):  # a loop of links, or a name that no file can have
        raise CouncilInputError(f"{path} leads nowhere, so the council will not use it.") from None
    if not resolved.is_relative_to(root.resolve()):
        raise CouncilInputError(f"{path} leads outside {root}, so the council will not use it.")
    return resolved
