"""Progress on standard error, in the form that suits whoever is reading it."""

import sys
from argparse import Namespace
from functools import cached_property

from council_graph.debate.events import CouncilEvent
from council_graph.paths import store_home
from council_graph.report.progress import progress_lines
from council_graph.report.terminal import LiveDebate
from council_graph.runs.store import Run


class Watch:
    def __init__(self, flags: Namespace, run: Run | None) -> None:
        self._quiet = flags.quiet
        self._run = run
        self._live: LiveDebate | None = None
        self.showed_turns = False
        # The warning, while the run cannot be written to the store.
        self.unsaved: str | None = None

    @property
    def run_id(self) -> str | None:
        return self._run.id if self._run else None

    @cached_property
    def hosted(self) -> bool:
        return self._run is not None and "host" in self._run.manifest().in_force.labels.values()

    def __call__(self, event: CouncilEvent) -> None:
        if self._run is None:
            self._run = Run(store_home(), event["run_id"])
        if event["type"] == "council.note" and "saved" in event:
            self.unsaved = None if event["saved"] else event["text"]
        # A host pays for every character, and learns what to do from standard output.
        # `hosted` is read first, since the run forgets a follow-up's model once that has answered.
        if (self.hosted and event["type"] not in ("council.convened", "council.searching")) or self._quiet:
            return
        if not sys.stderr.isatty():
            print(*progress_lines(event), sep="\n", file=sys.stderr, flush=True)
            return
        if self._live is None:
            self._live = LiveDebate(sys.stderr, self._run.result())
        self.showed_turns |= event["type"] == "council.seated"
        self._live(event)

    def close(self) -> None:
        if self._live:
            self._live.close()
            self._live = None
