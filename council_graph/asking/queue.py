"""What turns that run at once share: the cap on calls, and word of a fault that would meet them all."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, nullcontext

from council_graph.concurrency import PerLoop
from council_graph.speakers.base import Fault


class CallQueue:
    def __init__(self, concurrency: int | None) -> None:
        self._slots = PerLoop(lambda: asyncio.Semaphore(concurrency)) if concurrency else None
        self._turns: dict[asyncio.Future[Fault], Hashable] = {}

    @asynccontextmanager
    async def place(self, group: Hashable, *, capped: bool) -> AsyncIterator[asyncio.Future[Fault]]:
        """Held for a whole turn. The future is given the fault that stops its group, if one does."""
        stopped: asyncio.Future[Fault] = asyncio.Future()
        self._turns[stopped] = group
        try:
            async with self._slots.get() if self._slots and capped else nullcontext():
                yield stopped
        finally:
            del self._turns[stopped]

    def stop(self, group: Hashable, fault: Fault) -> None:
        for stopped, its_group in list(self._turns.items()):
            if its_group == group and not stopped.done():
                stopped.set_result(fault)
