"""LangGraph's SQLite checkpointer, made to keep long texts once and to outlive a full disk."""

import asyncio
import hashlib
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import aiosqlite
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from council_graph.runs.store import UNSAVED, Run

T = TypeVar("T")

DATABASE = "checkpoints.sqlite"
_LONG_TEXT = 4_000
_REFERENCE = "council:text"


class _TextsOnce(JsonPlusSerializer):
    """Every checkpoint holds the whole state, so a source would otherwise be stored at every step."""

    def __init__(self, run: Run) -> None:
        # A stored run may be a stranger's: it can name no class to import.
        super().__init__(allowed_msgpack_modules=None)
        self._run = run
        self._names: dict[str, str] = {}

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        return super().dumps_typed(self._swap_out(obj))

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return self._swap_in(super().loads_typed(data))

    def _swap_out(self, value: Any) -> Any:
        if type(value) is dict:
            return {key: self._swap_out(item) for key, item in value.items()}
        if type(value) is list:
            return [self._swap_out(item) for item in value]
        if type(value) is not str or len(value) < _LONG_TEXT:
            return value
        if value not in self._names:
            # The input is stored before intake has cleaned it, so it may hold a lone surrogate.
            data = value.encode(errors="replace")
            name = _name_of(data)
            if not self._run.path(f"texts/{name}.txt").exists():
                self._run.write(f"texts/{name}.txt", data.decode())
            self._names[value] = name
        return {_REFERENCE: self._names[value]}

    def _swap_in(self, value: Any) -> Any:
        if type(value) is list:
            return [self._swap_in(item) for item in value]
        if type(value) is not dict:
            return value
        if _REFERENCE in value:
            data = self._run.path(f"texts/{value[_REFERENCE]}.txt").read_bytes()
            if _name_of(data) != value[_REFERENCE]:
                raise ValueError(f"texts/{value[_REFERENCE]}.txt was changed")
            return data.decode()
        return {key: self._swap_in(item) for key, item in value.items()}


def _name_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class Checkpoints(AsyncSqliteSaver):
    """After a failed write the debate goes on, since its turns are paid for, and each step tries again."""

    def __init__(self, connection: aiosqlite.Connection, run: Run, tell: Callable[[str, bool], None]) -> None:
        super().__init__(connection, serde=_TextsOnce(run))
        self.write_error: str | None = None
        # Given a note, and whether the run is being saved.
        self._tell = tell
        self._writing: set[asyncio.Future[Any]] = set()

    async def setup(self) -> None:
        if not self.is_setup:
            await super().setup()
            # In WAL mode this still survives kill -9, and spares a wait on the disk for each member.
            await self.conn.executescript("PRAGMA synchronous = NORMAL")

    async def aput(self, config: RunnableConfig, *args: Any, **kwargs: Any) -> RunnableConfig:
        stored = await self._write(super().aput(config, *args, **kwargs))
        if stored and self.write_error:
            # A checkpoint holds the whole state, so it makes up for all that were missed.
            self.write_error = None
            self._tell("The run is being saved again, with every finished turn.", True)
        return stored or config

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        if not self.write_error:
            await self._write(super().aput_writes(*args, **kwargs))

    async def finish_writing(self) -> None:
        await asyncio.gather(*self._writing, return_exceptions=True)

    async def _write(self, statement: Awaitable[T]) -> T | None:
        # Cancelled halfway, a write would leave the database locked against this process's next resume.
        writing = asyncio.ensure_future(statement)
        self._writing.add(writing)
        writing.add_done_callback(self._writing.discard)
        try:
            return await asyncio.shield(writing)
        except (OSError, sqlite3.Error) as error:
            if not self.write_error:
                advice = "It goes on in memory; make room on the disk before you stop it."
                self._tell(f"{UNSAVED} ({error}). {advice}", False)
            self.write_error = str(error)
            return None


@asynccontextmanager
async def open_checkpoints(run: Run, tell: Callable[[str, bool], None]) -> AsyncIterator[Checkpoints]:
    for suffix in ("-wal", "-shm", "-journal"):
        run.path(DATABASE + suffix)  # SQLite opens these by itself, so they may not lead outside either
    async with aiosqlite.connect(run.path(DATABASE)) as connection:
        checkpoints = Checkpoints(connection, run, tell)
        try:
            yield checkpoints
        finally:
            await checkpoints.finish_writing()
