"""The ways to ask. Each gives its advice, or None while it waits for the host. None sees a label."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel

from council_graph.config.admission import Admitted
from council_graph.debate.agenda import to_compose
from council_graph.debate.budget import usage_of
from council_graph.debate.events import CouncilEvent
from council_graph.debate.modes import Memo
from council_graph.debate.record import Debate, Plan
from council_graph.debate.replies import Form, Paragraphs, Reply
from council_graph.debate.request import Request
from council_graph.evaluation.advice import Advice, advice_from, count_words, pool, spent, total_cost
from council_graph.evaluation.bench import Bench
from council_graph.evaluation.single import alone, single_form, single_result
from council_graph.prompting.templates import render
from council_graph.report.prose import inert
from council_graph.report.result import CouncilRunError, Result
from council_graph.report.text import blocks, bullets, inline
from council_graph.report.verdict import verdict_section
from council_graph.runs import runner
from council_graph.runs.store import Damaged, Run
from council_graph.speakers.base import CallInfo
from council_graph.speakers.lineup import EVERYONE

# A free answer may be as long as the memo and what code adds beneath it.
_WORDS_BENEATH_MEMO = 40


@dataclass(frozen=True)
class Matter:
    """A case without its labels."""

    number: int
    question: str
    request: Request
    debate: Debate

    @property
    def folder(self) -> str:
        return f"cases/{self.number}"


class _Started(BaseModel):
    run_id: str


class _FreeReply(Reply):
    text: Paragraphs


async def plain(bench: Bench, matter: Matter) -> Advice | None:
    return await _free_answer(bench, matter, "plain", None)


async def second_pass(bench: Bench, matter: Matter) -> Advice | None:
    first = await plain(bench, matter)
    if first is None or first.error:
        return first
    second = await _free_answer(bench, matter, "second-pass", first.text)
    return second and second.model_copy(update=total_cost([first, second]))


async def single(bench: Bench, matter: Matter) -> Advice | None:
    return await _sample(bench, matter, "single", "single")


async def pooled(bench: Bench, matter: Matter) -> Advice | None:
    seats = range(1, _seats(matter.debate.plan) + 1)
    samples = await asyncio.gather(*(_sample(bench, matter, f"pooled{seat}", "pooled") for seat in seats))
    given = [sample for sample in samples if sample]
    return pool(given) if len(given) == len(samples) else None


async def council(bench: Bench, matter: Matter) -> Advice | None:
    name, prefix = f"{matter.folder}/council", f"c{matter.number}-council-"
    if advice := bench.workspace.load(f"{name}.json", Advice):
        return advice
    try:
        result = await _advance(bench, matter, name, prefix)
    except CouncilRunError as error:
        await bench.check_models(matter.debate)
        result = error.result
    if result.status == "waiting":
        for request in result.requests:
            bench.wait_for(request, matter.number, prefix)
        return None
    report = Run(bench.workspace.path(name), result.run_id).path("report.md")
    return bench.workspace.save(f"{name}.json", advice_from(result, str(report)))


ARMS: dict[str, Callable[[Bench, Matter], Awaitable[Advice | None]]] = {
    "plain": plain,
    "second-pass": second_pass,
    "single": single,
    "pooled": pooled,
    "council": council,
}


async def _free_answer(bench: Bench, matter: Matter, step: str, draft: str | None) -> Advice | None:
    name = f"{matter.folder}/{step}"
    if advice := bench.workspace.load(f"{name}.json", Advice):
        return advice
    debate, call = matter.debate, CallInfo(f"c{matter.number}-{step}", step)
    words = (debate.plan.mode.verdict.memo or Memo(shape="")).words + _WORDS_BENEATH_MEMO
    task = render("eval/plain.md", debate=debate, draft=draft, words=words)
    answers = await bench.ask(debate, call, Form(_FreeReply), task, name, matter.number, free=True)
    if answers is None:
        return None
    advice = spent(usage_of(answers.calls))
    advice.free, advice.warnings = True, [notice.text for notice in answers.notices]
    if reply := answers.replies.get(EVERYONE):
        advice.text, advice.words = reply.text, count_words(reply.text)
        advice.report_file = str(bench.workspace.write(f"{name}/report.md", inert(reply.text) + "\n"))
    else:
        advice.error = answers.errors[EVERYONE]
    return bench.workspace.save(f"{name}.json", advice)


async def _sample(bench: Bench, matter: Matter, sample: str, step: str) -> Advice | None:
    name = f"{matter.folder}/{sample}"
    if advice := bench.workspace.load(f"{name}.json", Advice):
        return advice
    debate, call = alone(matter.debate), CallInfo(f"c{matter.number}-{sample}", step)
    task = render("eval/single.md", debate=debate)
    answers = await bench.ask(debate, call, single_form(debate), task, name, matter.number)
    if answers is None:
        return None
    if reply := answers.replies.get(EVERYONE):
        result = single_result(debate, reply, answers.calls)
        findings = bullets([f"{inline(found.text)} ({found.severity})" for found in result.findings])
        text = blocks(verdict_section(result), findings and f"## Findings\n\n{findings}")
        advice = advice_from(result, str(bench.workspace.write(f"{name}/report.md", text + "\n")))
        advice.text = text
        advice.warnings += [notice.text for notice in answers.notices]
    else:
        advice = spent(usage_of(answers.calls)).model_copy(update={"error": answers.errors[EVERYONE]})
    return bench.workspace.save(f"{name}.json", advice)


async def _advance(bench: Bench, matter: Matter, name: str, prefix: str) -> Result:
    """Each council has a store of its own, which keeps it out of the user's list of runs."""
    home, context = bench.workspace.path(name), bench.context

    def listen(event: CouncilEvent) -> None:
        if event["type"] == "council.convened":  # from here on there is a checkpoint to resume
            bench.workspace.save(f"{name}/started.json", _Started(run_id=event["run_id"]))
        elif event["type"] == "council.step" and not context.lineup.host:
            bench.say(f"Case {matter.number}, council: {event['title']}")

    started = bench.workspace.load(f"{name}/started.json", _Started)
    if started is None:
        return await runner.start(
            Admitted(matter.question, matter.request, context.settings, matter.debate), context, home, listen
        )
    run = Run(home, started.run_id)
    saved = None
    with suppress(Damaged):  # going on rebuilds it
        saved = run.result()
    skip = [request.id for request in (saved.requests if saved else []) if prefix + request.id in bench.skip]
    return await runner.resume(run, context, skip, listen)


def _seats(plan: Plan) -> int:
    """A routed panel's size is known only once it is routed, so its default route stands in."""
    if plan.named:
        return len(plan.members)
    return plan.agents or to_compose(plan) or len(next(iter(plan.mode.panel.routes.values())))
