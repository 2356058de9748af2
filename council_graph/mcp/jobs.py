"""Work goes on behind the calls, so that no call outlasts a client's time-out."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic

from council_graph.debate.events import CouncilEvent
from council_graph.debate.planning import new_run_id
from council_graph.report.progress import progress_lines
from council_graph.report.result import CouncilRunError, Result
from council_graph.runs.folder import Locked
from council_graph.runs.store import Run

# The shortest time-out of a known client is 60 seconds.
WAIT_SECONDS = 40.0
_GLANCE_SECONDS = 0.25

Work = Callable[[Callable[[CouncilEvent], None]], Awaitable[Result]]
Progress = Callable[[float, None, str], Awaitable[None]]


class Job:
    def __init__(self, work: Work, run_id: str | None, after: "Job | None", is_followup: bool) -> None:
        # A new run has no id until its files are read, so until then a ticket stands in.
        self.ticket = self.run_id = run_id or new_run_id()
        self.is_followup = is_followup
        self.lines: list[str] = []
        self.task = asyncio.create_task(self._do(work, after))

    async def wait(self, progress: Progress) -> Result | None:
        """None while the work goes on. Cancelling this leaves it going."""
        end, told = monotonic() + WAIT_SECONDS, len(self.lines)
        while not self.task.done() and monotonic() < end:
            await asyncio.wait([self.task], timeout=_GLANCE_SECONDS)
            for line in self.lines[told:]:
                await progress(told := told + 1, None, line)
        return self.task.result() if self.task.done() else None

    async def _do(self, work: Work, after: "Job | None") -> Result:
        if after:
            await asyncio.wait([after.task])
        while True:
            try:
                return await work(self._hear)
            except CouncilRunError as error:
                return error.result
            except Locked:  # some clients start a server for each sub-agent
                await asyncio.sleep(_GLANCE_SECONDS)

    def _hear(self, event: CouncilEvent) -> None:
        self.run_id = event["run_id"]
        self.lines += progress_lines(event)


class Jobs:
    """Each is kept until a call has reported how it ended. After that, the store says where its run stands."""

    def __init__(self) -> None:
        self._jobs: list[Job] = []

    def start(self, work: Work, run: Run | None = None, *, is_followup: bool = False) -> Job:
        earlier = self.latest(run.id) if run else None
        if earlier and earlier.task.done():
            self.forget(earlier)
        self._jobs.append(job := Job(work, run.id if run else None, earlier, is_followup))
        return job

    def latest(self, run_id: str) -> Job | None:
        return next((job for job in reversed(self._jobs) if run_id in (job.ticket, job.run_id)), None)

    def forget(self, job: Job) -> None:
        self._jobs = [other for other in self._jobs if other is not job]

    async def stop(self) -> None:
        """Finished turns reach the store, and programs that were taking a turn are ended."""
        for job in self._jobs:
            job.task.cancel()
        await asyncio.gather(*(job.task for job in self._jobs), return_exceptions=True)


async def is_busy_elsewhere(run: Run) -> bool:
    """It waits for another process as long as it would for its own work."""
    end = monotonic() + WAIT_SECONDS
    while (busy := run.is_running()) and monotonic() < end:
        await asyncio.sleep(_GLANCE_SECONDS)
    return busy
