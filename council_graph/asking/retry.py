"""The one retry policy. Clients are built with their own retries off, so that none stacks on this."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from itertools import count
from typing import TypeVar

from council_graph.speakers.base import Fault

T = TypeVar("T")

# Most of the deadline, for a slow reasoning model; not all of it, so that one hang is survived.
ATTEMPT_SHARE = 0.6
# Rate limits are counted by the minute, and ten attempts outlast one.
_ATTEMPTS = {"passing": 7, "limited": 10, "unreachable": 3}
_FIRST_WAIT = 0.25
_LONGEST_WAIT = 20


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = asyncio.get_running_loop().time() + seconds

    @property
    def left(self) -> float:
        return self._end - asyncio.get_running_loop().time()


class Alarm:
    """Shared by the turns of one step on one model. After a fatal fault in one, the rest wait for nothing."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self._sounded = asyncio.Event()

    def sound(self, reason: str) -> None:
        self.reason = reason
        self._sounded.set()

    async def sleep(self, seconds: float) -> None:
        either = [asyncio.ensure_future(wait) for wait in (asyncio.sleep(seconds), self._sounded.wait())]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in either:
                wait.cancel()
        if self.reason:
            raise Fault(self.reason, "fatal")


async def persist(
    call: Callable[[], Awaitable[T]],
    deadline: Deadline,
    note: Callable[[str], None],
    alarm: Alarm | None = None,
) -> T:
    for attempt in count(1):
        allowed = min(max(deadline.left, 0), deadline.seconds * ATTEMPT_SHARE)
        try:
            async with asyncio.timeout(allowed):
                return await call()
        except TimeoutError:
            fault = Fault(f"timed out: no reply in {allowed:.3g} s", "passing", retry_after=0)
        except Fault as raised:
            fault = raised
        if fault.kind not in _ATTEMPTS:
            raise fault
        backoff = min(_FIRST_WAIT * 2 ** min(attempt - 1, 10), _LONGEST_WAIT) * random.uniform(0.75, 1.25)
        # A wait that the server names is followed for as long as the deadline allows.
        named = fault.retry_after
        wait = named if named is not None and attempt == 1 else max(named or 0, backoff)
        exhausted = attempt >= _ATTEMPTS[fault.kind] and not named
        if fault.kind == "unreachable" and (exhausted or wait >= deadline.left):
            raise Fault(str(fault), "fatal")
        if exhausted:
            raise Fault(f"{fault} (tried {attempt} times)", "turn")
        if wait >= deadline.left:
            asked = f"the server asks for a wait of {named:,.0f} s, and there is " if named else ""
            limit = f"no time left in the {deadline.seconds:g} s that --timeout allows"
            raise Fault(f"{fault} ({asked}{limit})", "turn")
        if fault.kind != "unreachable":
            note(f"{fault}; trying again" + (f" in {wait:.0f} s" if wait >= 1 else ""))
        await (alarm or Alarm()).sleep(wait)
    raise AssertionError("unreachable")
