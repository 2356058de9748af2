"""The one retry policy. Clients are built with their own retries off, so that none stacks on this."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import TypeVar

from council_graph.speakers.base import Fault

T = TypeVar("T")

# Most of the deadline, for a slow reasoning model; not all of it, so that one hang is survived.
_ATTEMPT_SHARE = 0.6
# Rate limits are counted by the minute, and ten attempts outlast one.
_ATTEMPTS = {"passing": 7, "limited": 10, "unreachable": 3}
_FIRST_WAIT = 0.25
_LONGEST_WAIT = 20


@dataclass(frozen=True)
class Retries:
    """For the calls of one turn, which share a deadline of `seconds` from now."""

    seconds: float
    note: Callable[[str], None] = lambda text: None
    # Once this holds a fault, nothing more is tried or waited for.
    stopped: asyncio.Future[Fault] = field(default_factory=asyncio.Future)
    started: float = field(default_factory=monotonic)

    async def run(self, call: Callable[[], Awaitable[T]]) -> T:
        attempt = 0
        while not self.stopped.done():
            attempt += 1
            allowed = min(max(self.left(), 0), self.seconds * _ATTEMPT_SHARE)
            try:
                async with asyncio.timeout(allowed):
                    return await call()
            except TimeoutError:
                fault = Fault(f"timed out: no reply in {allowed:.3g} s", "passing", retry_after=0)
            except Fault as raised:
                fault = raised
            await asyncio.wait([self.stopped], timeout=self._wait_after(fault, attempt))
        raise self.stopped.result()

    def left(self) -> float:
        return self.started + self.seconds - monotonic()

    def _wait_after(self, fault: Fault, attempt: int) -> float:
        """Raises if there is to be no other attempt."""
        if fault.kind not in _ATTEMPTS:
            raise fault
        backoff = min(_FIRST_WAIT * 2 ** min(attempt - 1, 10), _LONGEST_WAIT) * random.uniform(0.75, 1.25)
        # A wait that the server names is followed for as long as the deadline allows.
        named = fault.retry_after
        wait = named if named is not None and attempt == 1 else max(named or 0, backoff)
        exhausted = attempt >= _ATTEMPTS[fault.kind] and not named
        if fault.kind == "unreachable" and (exhausted or wait >= self.left()):
            raise Fault(str(fault), "fatal")
        if exhausted:
            raise Fault(f"{fault} (tried {attempt} times)", "turn")
        if wait >= self.left():
            asked = f"the server asks for a wait of {named:,.0f} s, and there is " if named else ""
            limit = f"no time left in the {self.seconds:g} s that --timeout allows"
            raise Fault(f"{fault} ({asked}{limit})", "turn")
        if fault.kind != "unreachable":
            self.note(f"{fault}; trying again" + (f" in {wait:.0f} s" if wait >= 1 else ""))
        return wait
