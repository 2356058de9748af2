"""Judge an agent's own error. It has already retried what its provider said was worth retrying."""

import os
import re

from council_graph.speakers.agents.program import Failure, Program
from council_graph.speakers.base import Fault
from council_graph.speakers.complaints import Complaint
from council_graph.speakers.faults import FILTERED, NO_CREDIT, NO_MODEL, OVERFLOW, PASSING, cause_of, quotable

_NO_LOGIN = re.compile(r"not logged in|/login|(log|sign) in again|api key (is )?(not valid|missing)", re.I)
_NO_QUOTA = re.compile(r"usage limit|(hit|reached) your .{0,30}limit|quota", re.I)
_BUSY = re.compile(r"high demand|at capacity|overloaded", re.I)
_NO_CONNECTION = re.compile(r"connect|fetch failed|sending request", re.I)


def fault_of(failure: Failure, program: Program, label: str) -> Fault:
    status, said = failure.status, quotable(failure.message).rstrip(".")
    cause = cause_of(Complaint([Exception()], status, "", said, None, False))
    if status == 401 or _NO_LOGIN.search(said):
        return Fault(f"{program.title} is not logged in ({said}). To log in, run: {program.login}", "fatal")
    if status == 429 or cause is NO_CREDIT or _NO_QUOTA.search(said):
        fix = "Go on once its limit resets, or seat another model."
        return Fault(f"{program.title} is out of quota, or over its rate limit ({said}). {fix}", "fatal")
    if cause is NO_MODEL:
        fix = f"Name another, as in agent:{program.name}:MODEL."
        return Fault(f"{program.title} cannot use that model ({said}). {fix}", "fatal")
    if cause and cause in (OVERFLOW, FILTERED, PASSING):
        return Fault(cause.text.format(label=label, said=said), cause.kind)
    if _BUSY.search(said):
        return Fault(said, "passing")
    if not status and _NO_CONNECTION.search(said):
        sandboxed = os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED")
        fix = "Run the council outside Codex's sandbox." if sandboxed else "Check your network."
        return Fault(f"{program.title} cannot reach its provider ({said}). {fix}", "unreachable")
    return Fault(f"{label} failed ({said}).", "rejected")
