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

# The shortest time-out of a known client is 60 seconds, and the first call also waits for imports.
WAIT_SECONDS = 30.0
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
        return self.task.result() if self.task.done() and not self.task.cancelled() else None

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
        job = Job(work, run.id if run else None, self.latest(run.id) if run else None, is_followup)
        self._jobs.append(job)
        return job

    def interrupt(self, run: Run) -> None:
        """It costs the calls in flight. A job that has not spoken yet may still have a note to store."""
        for job in self._jobs:
            if job.run_id == run.id and job.lines and not job.is_followup:
                job.task.cancel()

    def latest(self, run_id: str) -> Job | None:
        return next((job for job in reversed(self._jobs) if run_id in (job.ticket, job.run_id)), None)

    def forget(self, job: Job) -> None:
        """With those that it came after."""
        held = self._jobs
        if job in held:
            end = held.index(job) + 1
            self._jobs = [other for other in held[:end] if other.run_id != job.run_id] + held[end:]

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
