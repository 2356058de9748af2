"""What the arms and the judge share: one call outside a debate, on any speaker, the host included."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint
from langgraph.types import Command

from council_graph.asking.ask import Answers, Task, ask
from council_graph.debate.record import Debate
from council_graph.debate.replies import Form, MinorityReply, R
from council_graph.debate.result import HostRequest
from council_graph.evaluation.workspace import Workspace
from council_graph.graph.context import RunContext
from council_graph.prompting.templates import render
from council_graph.speakers.base import CallInfo, Speaker
from council_graph.speakers.host import HostSpeaker, Mailbox
from council_graph.speakers.lineup import EVERYONE


class Stopped(Exception):
    """The model cannot be used at all, which is no arm's fault."""


class CaseRequest(HostRequest):
    case: int


@dataclass
class Bench:
    context: RunContext
    workspace: Workspace
    skip: Collection[str]
    say: Callable[[str], None]
    # By id, since two arms may wait for one answer.
    waiting: dict[str, CaseRequest] = field(default_factory=dict)

    def wait_for(self, request: HostRequest, case: int, prefix: str = "") -> None:
        wanted = CaseRequest(**{**dict(request), "id": prefix + request.id, "case": case})
        self.waiting[wanted.id] = wanted

    async def ask(
        self,
        debate: Debate,
        call: CallInfo,
        form: Form[R],
        task: str,
        folder: str,
        case: int,
        free: bool = False,
    ) -> Answers[R] | None:
        """One reply from the main model, under the key EVERYONE. None while the host has yet to give it."""
        wanted = Task(call, {EVERYONE: form}, lambda keys: task, free=free)
        speaker = self.context.lineup[EVERYONE]
        if not isinstance(speaker, HostSpeaker):
            answers = await self._ask(speaker, wanted, debate)
            if not answers.replies:
                await self._probe(speaker, debate)
            return answers
        self.workspace.path(folder).mkdir(parents=True, exist_ok=True)
        mailbox = Mailbox(self.workspace.path(folder))
        speaker = HostSpeaker(mailbox)
        finished: list[Answers[R]] = []

        # The host speaks through an interrupt. Its answer files are the lasting state, and are replayed.
        @entrypoint(checkpointer=InMemorySaver())
        async def answered(given: str) -> None:
            finished.append(await self._ask(speaker, wanted, debate))

        config: RunnableConfig = {"configurable": {"thread_id": call.id}}
        step: Any = await answered.ainvoke(call.id, config)
        while not finished:
            request = mailbox.request(step["__interrupt__"][-1].value)
            answer = mailbox.collect(request) or (request.id in self.skip and {"id": request.id})
            if not answer:
                self.wait_for(request, case)
                return None
            step = await answered.ainvoke(Command(resume=answer), config)
        return finished[0]

    async def check_models(self, debate: Debate) -> None:
        """After a failed debate: a revoked key or a dead server must stop us, not count against the council."""
        for speaker in dict.fromkeys(self.context.lineup.speakers.values()):
            if not isinstance(speaker, HostSpeaker):
                await self._probe(speaker, debate)

    async def _probe(self, speaker: Speaker, debate: Debate) -> None:
        """A failure is the case's own only if the model still answers a prompt with none of the case in it."""
        task = render("eval/probe.md")
        wanted = Task(CallInfo("probe", "probe"), {EVERYONE: Form(MinorityReply)}, lambda keys: task)
        plan = debate.plan.model_copy(update={"question": task})
        answers = await self._ask(speaker, wanted, debate.model_copy(update={"plan": plan, "sources": []}))
        if not answers.calls:
            raise Stopped(answers.fatal or f"{speaker.label} is not answering: {answers.errors[EVERYONE]}")

    async def _ask(self, speaker: Speaker, task: Task[R], debate: Debate) -> Answers[R]:
        def note(text: str) -> None:
            if not isinstance(speaker, HostSpeaker):
                self.say(f"{task.call.id}: {text}")

        timeout, queue = self.context.settings.timeout, self.context.queue
        return await ask(speaker, task, debate, timeout=timeout, queue=queue, note=note)
