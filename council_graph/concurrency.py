"""All I/O is written once, as coroutines. These bridges let blocking callers and blocking libraries in."""

import asyncio
import contextvars
import os
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_LOOP_THREAD = "council-io"
_CLEAN_UP_SECONDS = 10


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Wait for `work` on one long-lived loop, which suits pooled HTTP clients and works inside Jupyter."""
    if threading.current_thread().name == _LOOP_THREAD:
        work.close()
        raise RuntimeError("This would wait for ever inside a running council. Use `await aconvene(…)` here.")
    unwound = threading.Event()

    async def watched() -> T:
        try:
            return await work
        finally:
            unwound.set()

    future = asyncio.run_coroutine_threadsafe(watched(), _shared_loop())
    try:
        while not future.done():  # on Windows, Ctrl-C cannot break a wait that has no end
            wait([future], timeout=0.25)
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


def once(make: Callable[[], T]) -> Callable[[], T]:
    """Like `functools.cache`, but threads that arrive together still share one value."""
    lock, cached = threading.Lock(), cache(make)

    def get() -> T:
        with lock:
            return cached()

    return get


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


class _PipeWokenLoop(asyncio.SelectorEventLoop):
    """asyncio wakes its loop through a socket, so it sleeps for ever where none may send, as in Codex."""

    def __init__(self) -> None:
        super().__init__()
        reader, self._wake_up = os.pipe()
        if sys.platform != "win32":
            os.set_blocking(self._wake_up, False)
        self.add_reader(reader, os.read, reader, 4096)

    def call_soon_threadsafe(self, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        handle = super().call_soon_threadsafe(*args, **kwargs)
        with suppress(BlockingIOError):  # a full pipe wakes it just as well
            os.write(self._wake_up, b"\0")
        return handle


def _start_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        loop = asyncio.ProactorEventLoop()  # Jupyter's default there cannot start programs
    else:
        loop = _PipeWokenLoop()
    threading.Thread(target=loop.run_forever, name=_LOOP_THREAD, daemon=True).start()
    return loop


_shared_loop = once(_start_loop)


def _forget_loop() -> None:
    """A forked child has its parent's loop, but not the thread that ran it."""
    global _shared_loop
    _shared_loop = once(_start_loop)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_loop)
