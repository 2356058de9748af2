"""An evaluation's folder: what is finished stays there, so that the same command goes on from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from council_graph.errors import CouncilInputError
from council_graph.paths import confined
from council_graph.store.runs import cannot_write

M = TypeVar("M", bound=BaseModel)


class Workspace:
    def __init__(self, home: Path, key: str) -> None:
        self.key = key
        self.folder = confined(home / "evals" / key, home)

    def path(self, name: str) -> Path:
        return confined(self.folder / name, self.folder)

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.write(".gitignore", "*\n")
            lock = FileLock(self.path("lock"), blocking=False, thread_local=False)
            lock.acquire()
        except Timeout:
            raise CouncilInputError(
                "This evaluation is running in another process. Wait for that to end."
            ) from None
        except OSError as error:
            raise cannot_write(self.folder, error) from None
        try:
            yield
        finally:
            lock.release()

    def load(self, name: str, model: type[M]) -> M | None:
        try:
            return model.model_validate_json(self.path(name).read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise CouncilInputError(
                f"{self.path(name)} is damaged. Delete it, and that part is done again."
            ) from None

    def save(self, name: str, value: M) -> M:
        self.write(name, value.model_dump_json(indent=1))
        return value

    def write(self, name: str, text: str) -> Path:
        """Whole or not at all."""
        draft = self.path(f"{name}.tmp")
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text, encoding="utf-8", errors="replace")
        return draft.replace(self.path(name))
