"""The tools. Their descriptions, and their arguments', are in `prompts/mcp.toml`.

`work` is imported at its first use: it brings in LangGraph, and clients give a server only seconds to start.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context, Image
from pydantic import BaseModel, Field

from council_graph.concurrency import in_thread
from council_graph.debate.request import SourceText
from council_graph.debate.result import Went
from council_graph.mcp.jobs import Job, Jobs, is_busy_elsewhere
from council_graph.mcp.paging import page_of
from council_graph.mcp.relay import Relay
from council_graph.mcp.roots import Roots
from council_graph.mcp.standing import FOLLOWUP, receipt, standing
from council_graph.mcp.words import about, say
from council_graph.memory.listing import list_decisions
from council_graph.memory.outcomes import outcome
from council_graph.memory.track import track_record
from council_graph.paths import store_home
from council_graph.report.formats import render
from council_graph.report.listing import render_rows
from council_graph.report.markdown import plain_title
from council_graph.report.past_decision import how_it_went
from council_graph.report.text import blocks, one_line
from council_graph.runs.store import Run, find_run

# So many fit a page, in any script.
_MOST_ROWS = 25

RunId = Annotated[str, about("run")]
Files = Annotated[list[str] | None, about("files")]
Sources = Annotated[list[SourceText] | None, about("sources")]
SubAgents = Annotated[bool, about("sub_agents")]
Page = Annotated[int, Field(ge=1), about("page")]
Format = Literal["verdict", "markdown", "html", "json", "discord", "adr"]


class Answer(BaseModel):
    request: Annotated[str, about("request")]
    reply: Annotated[dict[str, Any] | str, about("reply")]


@dataclass(frozen=True)
class Tools:
    roots: Roots
    jobs: Jobs = field(default_factory=Jobs)

    async def convene(
        self,
        context: Context,
        question: Annotated[str, about("question")],
        mode: Annotated[str, about("mode")] = "",
        options: Annotated[list[str] | None, about("options")] = None,
        files: Files = None,
        sources: Sources = None,
        explore: Annotated[list[str] | None, about("explore")] = None,
        sub_agents: SubAgents = False,
        members: Annotated[list[str] | None, about("members")] = None,
        depth: Annotated[str, about("depth")] = "",
        one_round: Annotated[bool | None, about("one_round")] = None,
        research: Annotated[bool | None, about("research")] = None,
        ask: Annotated[bool, about("ask")] = False,
        recall: Annotated[bool | None, about("recall")] = None,
    ) -> str:
        from council_graph.mcp import work

        material = {"files": files, "sources": sources, "explore": explore, "research": research}
        form = {"mode": mode, "options": options, "members": members, "depth": depth, "one_round": one_round}
        unrecalled: list[str] = []
        debate = work.convene(
            self.roots,
            question,
            unrecalled,
            sub_agents=sub_agents,
            ask=ask,
            recall=recall,
            **material,
            **form,
        )
        report = await self._report(self.jobs.start(debate), context)
        return blocks(report, say("related", runs=", ".join(unrecalled)) if unrecalled else None)

    async def answer(
        self,
        context: Context,
        run: RunId,
        answers: Annotated[list[Answer] | None, about("answers")] = None,
        skip: Annotated[list[str] | None, about("skip")] = None,
        note: Annotated[list[str] | str, about("note")] = "",
        files: Files = None,
        sources: Sources = None,
    ) -> str:
        from council_graph.mcp import work

        found = self._find(run)
        going_on = work.resume(self.roots, found, skip or [], note or None, files=files, sources=sources)
        replies = {given.request: given.reply for given in answers or []}
        saved, is_followup = found.result(), found.manifest().followup is not None
        Relay(found).post(replies)
        if note or files or sources:  # or they would wait for the verdict, and come too late
            self.jobs.interrupt(found)
        job = self.jobs.start(going_on, found, is_followup=is_followup)
        from_sub_agent = saved and not (saved.lightweight or is_followup)
        return await self._report(job, context, [*replies] if from_sub_agent else [])

    async def result(
        self,
        context: Context,
        run: RunId,
        part: Annotated[str, about("part")] = "",
        format: Annotated[Format, about("format")] = "verdict",
        verdict_only: Annotated[bool, about("verdict_only")] = False,
        page: Page = 1,
    ) -> str | Image:
        if part:
            return _part(self._find(run), part, page)
        if job := self.jobs.latest(run) or self.jobs.latest(self._find(run).id):
            report = await self._report(job, context)
            if (format, page) == ("verdict", 1) or not job.task.done():
                return report
            run = job.run_id
        elif await is_busy_elsewhere(found := self._find(run)):
            return say("running", run=found.id, latest="Another process has it.")
        saved = (found := self._find(run)).result()
        if format == "verdict" or not (saved and saved.verdict):
            return standing(found, saved, page=page)
        call = f'result(run="{found.id}", format="{format}"{", verdict_only=true" if verdict_only else ""}'
        return page_of(render(saved, format, verdict_only), page, call)

    async def followup(
        self,
        context: Context,
        run: RunId,
        text: Annotated[str, about("followup")],
        member: Annotated[str, about("member")] = "",
    ) -> str:
        from council_graph.mcp import work

        found = self._finished(run)
        asking = work.followup(self.roots, found, text, member or None)
        return await self._report(self.jobs.start(asking, found, is_followup=True), context)

    async def revisit(
        self,
        context: Context,
        run: RunId,
        text: Annotated[str, about("revisit")],
        files: Files = None,
        sources: Sources = None,
        sub_agents: SubAgents = False,
    ) -> str:
        from council_graph.mcp import work

        found = self._finished(run)
        debate = work.revisit(self.roots, found, text, sub_agents=sub_agents, files=files, sources=sources)
        return await self._report(self.jobs.start(debate), context)

    async def list_decisions(
        self,
        words: Annotated[str, about("words")] = "",
        due: Annotated[bool, about("due")] = False,
        record: Annotated[bool, about("record")] = False,
    ) -> str:
        if record:
            return (await in_thread(track_record)).to_markdown()
        rows = await in_thread(lambda: list_decisions(words, due=due))
        more = say("more_rows", count=len(rows) - _MOST_ROWS) if len(rows) > _MOST_ROWS else None
        return blocks(render_rows(rows[:_MOST_ROWS]), more) or say("none_due" if due else "no_rows")

    async def outcome(
        self,
        run: RunId,
        text: Annotated[str, about("outcome")],
        went: Annotated[Went, about("went")],
        not_followed: Annotated[bool, about("not_followed")] = False,
    ) -> str:
        found = self._finished(run)
        before = found.result()
        result = await in_thread(lambda: outcome(found.id, text, went=went, not_followed=not_followed))
        recorded = say(
            "recorded", run=found.id, title=plain_title(result), went=how_it_went(result.outcomes[-1])
        )
        return blocks(recorded, *result.warnings[len(before.warnings) if before else 0 :])

    def _find(self, reference: str) -> Run:
        job = self.jobs.latest(reference)
        return find_run(store_home(), job.run_id if job else reference)

    def _finished(self, reference: str) -> Run:
        if not (run := self._find(reference)).verdict():
            raise run.unfinished()
        return run

    async def _report(self, job: Job, context: Context, answered: list[str] | None = None) -> str:
        try:
            result = await job.wait(context.report_progress)
        finally:
            if job.task.done():
                self.jobs.forget(job)
        if result is None:
            latest = one_line(job.lines[-1], 300) if job.lines else "It is getting ready."
            return say("running", run=job.run_id, latest=latest)
        run = Run(store_home(), job.run_id)
        if answered:
            return receipt(run, result, answered)
        return standing(run, result, is_followup=job.is_followup)


def _part(run: Run, name: str, page: int) -> str | Image:
    if name == FOLLOWUP:
        return standing(run, run.result(), is_followup=True, page=page)
    relay = Relay(run)
    source = relay.source(name)
    if source and source.suffix != ".txt":
        return Image(source)
    text = source.read_text(encoding="utf-8", errors="replace") if source else relay.prompt(name, alone=True)
    return page_of(text, page, f'result(run="{run.id}", part="{name}"')
