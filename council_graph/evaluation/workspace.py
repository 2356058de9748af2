"""An evaluation's folder: what is finished stays there, so that the same command goes on from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from council_graph.errors import CouncilInputError
from council_graph.runs.folder import Folder, cannot_write

M = TypeVar("M", bound=BaseModel)


class Workspace(Folder):
    def __init__(self, home: Path, key: str) -> None:
        when_locked = "This evaluation is running in another process. Wait for that to end."
        super().__init__(home, home / "evals" / key, when_locked)
        self.key = key

    @contextmanager
    def locked(self) -> Iterator[None]:
        with super().locked():
            try:
                self.write(".gitignore", "*\n")
            except OSError as error:
                raise cannot_write(self.home, error) from None
            yield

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
