"""All I/O is written once, as coroutines. These bridges let blocking callers and blocking libraries in."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_CLEAN_UP_SECONDS = 10


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Wait for `work` on one long-lived loop, which suits pooled HTTP clients and works inside Jupyter."""
    unwound = threading.Event()

    async def watched() -> T:
        try:
            return await work
        finally:
            unwound.set()

    future = asyncio.run_coroutine_threadsafe(watched(), _shared_loop())
    try:
        return future.result()
    except KeyboardInterrupt:
        # Let finished turns reach the store before the process goes.
        future.cancel()
        unwound.wait(_CLEAN_UP_SECONDS)
        raise


async def in_thread(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but with no pool to queue behind, and a hung call cannot hold up exit."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(future)


class PerLoop(Generic[T]):
    """One value for each event loop, for things that are bound to the loop that first used them."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._values: dict[asyncio.AbstractEventLoop, T] = {}

    def get(self) -> T:
        loop = asyncio.get_running_loop()
        if loop not in self._values:
            for closed in [known for known in list(self._values) if known.is_closed()]:
                self._values.pop(closed, None)
            self._values[loop] = self._make()
        return self._values[loop]


def _shared_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="council-io", daemon=True).start()
        return _loop
