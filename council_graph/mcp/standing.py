"""Where a run stands and what to do next, in words for the client's model."""

from collections.abc import Collection, Sequence

from council_graph.debate.result import HostRequest
from council_graph.mcp.paging import PAGE_BYTES, page_of
from council_graph.mcp.relay import Relay
from council_graph.mcp.words import say
from council_graph.report.asker import undermined
from council_graph.report.markdown import render_advice, render_followup
from council_graph.report.result import Result
from council_graph.report.text import blocks, one_line
from council_graph.runs.store import Run

FOLLOWUP = "followup"


def standing(run: Run, result: Result | None, *, is_followup: bool = False, page: int = 1) -> str:
    if result is None:
        return say("stopped", run=run.id)
    if result.status == "failed":
        return say("failed", run=run.id, error=one_line(result.error or "", 2000))
    if result.status == "waiting":
        return _waiting(run, result)
    head = {"run": run.id, "status": result.status}
    offer = say("undermined") if undermined(result) else None
    if is_followup and result.followups:
        answered = blocks(say("answered", **head), offer, render_followup(result, result.followups[-1]))
        return page_of(answered, page, f'result(run="{run.id}", part="{FOLLOWUP}"')
    verdict = blocks(
        say("verdict", **head),
        offer,
        say("open_followup", **head) if run.manifest().followup else None,
        say("not_blind") if result.lightweight else None,
        render_advice(result),
    )
    return page_of(verdict, page, f'result(run="{run.id}"')


def receipt(run: Run, result: Result, answered: Collection[str]) -> str:
    """All that a sub-agent is told: whether its own answer will do."""
    turns = {_turn(request_id) for request_id in answered}
    if again := [request for request in _unanswered(run, result) if _turn(request.id) in turns]:
        return blocks(say("again", run=run.id), *_prompts(run, again, alone=True))
    return say("taken", run=run.id)


def _waiting(run: Run, result: Result) -> str:
    if not (requests := _unanswered(run, result)):
        return say("stopped", run=run.id)
    if questions := requests[0].questions:
        asked = [
            say("question", number=n, text=one_line(question.text), assumption=one_line(question.assumption))
            for n, question in enumerate(questions, 1)
        ]
        return say("questions", run=run.id, questions="\n".join(asked))
    if result.lightweight or requests[0].step == FOLLOWUP:
        return blocks(say("yours", run=run.id), *_prompts(run, requests, alone=False))
    listed = "\n".join(f"- {_title(request)}" for request in requests)
    return say("delegate", run=run.id, requests=listed)


def _prompts(run: Run, requests: Sequence[HostRequest], *, alone: bool) -> list[str]:
    """As many as fit, since each that does not costs a call."""
    shown: list[str] = []
    room = PAGE_BYTES
    for request in requests:
        call = f'result(run="{run.id}", part="{request.id}"'
        text = page_of(Relay(run).prompt(request.id, alone=alone), 1, call)
        if shown and len(text.encode()) > room:
            text = say("elsewhere", call=call)
        room -= len(text.encode())
        shown.append(f"===== Request {_title(request)} =====\n\n{text}")
    return shown


def _unanswered(run: Run, result: Result) -> list[HostRequest]:
    return [request for request in result.requests if not Relay(run).is_answered(request)]


def _title(request: HostRequest) -> str:
    about = ["a web search"] if request.kind == "search" else filter(None, (request.member, request.step))
    return one_line(f"{request.id} ({', '.join(about)}{', asked again' if request.error else ''})", 120)


def _turn(request_id: str) -> str:
    """A request that is made again differs only in its last number."""
    return request_id.rpartition("-")[0]
