"""Where the product looks for things."""

import os
from pathlib import Path

from platformdirs import user_config_path

from council_graph.errors import CouncilInputError

_PACKAGE = Path(__file__).parent
# A wheel carries top-level data inside the package; a checkout keeps it beside the package.
DATA_ROOT = _PACKAGE if (_PACKAGE / "prompts").is_dir() else _PACKAGE.parent
PROMPTS = DATA_ROOT / "prompts"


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


def confined(path: Path, root: Path) -> Path:
    """`path` with its links resolved, provided it stays under `root`: a cloned project may hold any link."""
    try:
        resolved = path.resolve()
    except (RuntimeError, ValueError):  # a loop of links, or a name that no file can have
        raise CouncilInputError(f"{path} leads nowhere, so the council will not use it.") from None
    if not resolved.is_relative_to(root.resolve()):
        raise CouncilInputError(f"{path} leads outside {root}, so the council will not use it.")
    return resolved
