"""A folder of the store, which one process works in at a time and no name can lead out of."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from council_graph.errors import CouncilInputError
from council_graph.paths import confined

# Long enough to outlast another process's glance at the lock, such as `council list`.
_LOCK_SECONDS = 0.3


class Locked(CouncilInputError):
    """Another process is at work in the folder."""


class Folder:
    def __init__(self, home: Path, folder: Path, when_locked: str) -> None:
        self.home = home
        self.folder = confined(folder, home)
        self._when_locked = when_locked

    def path(self, name: str) -> Path:
        return confined(self.folder / name, self.folder)

    def write(self, name: str, text: str) -> Path:
        """Whole or not at all."""
        draft = self.path(f"{name}.tmp")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(text.encode(errors="replace"))
            return draft.replace(self.path(name))
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its process dies, so killed work is never stuck."""
        lock = FileLock(self.path("lock"), thread_local=False)
        try:
            lock.acquire(timeout=_LOCK_SECONDS)
        except Timeout:
            raise Locked(self._when_locked) from None
        except OSError as error:
            raise cannot_write(self.home, error) from None
        try:
            yield
        finally:
            lock.release()

    def is_running(self) -> bool:
        try:
            with FileLock(self.path("lock"), blocking=False):
                return False
        except Timeout:
            return True
        except OSError:
            return False


def cannot_write(home: Path, error: OSError) -> CouncilInputError:
    return CouncilInputError(
        f"Cannot write to {home}: {error.strerror or error}. Fix that, or set COUNCIL_HOME to another folder."
    )
