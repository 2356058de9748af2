"""Take every case as far as it can go now, and report once all are finished."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from council_graph.concurrency import in_thread
from council_graph.config.admission import admit
from council_graph.debate.planning import now
from council_graph.errors import CouncilInputError
from council_graph.evaluation.arms import ARMS, Matter
from council_graph.evaluation.bench import Bench, CaseRequest
from council_graph.evaluation.cases import Dealt, deal, digest, read_cases
from council_graph.evaluation.judging import Marks, mark, match
from council_graph.evaluation.metrics import Change, Figure, changes, figures
from council_graph.evaluation.preference import rank
from council_graph.evaluation.scoring import Row, row_for, score
from council_graph.evaluation.workspace import Workspace
from council_graph.graph.context import RunContext
from council_graph.prompting.templates import all_prompts
from council_graph.speakers.lineup import EVERYONE

_CASES_AT_ONCE = 3
_WAITING = "waiting.json"
_BEGUN = "begun.json"


class Evaluation(BaseModel):
    status: Literal["complete"] = "complete"
    run_id: str
    models: list[str]
    seed: int
    arms: list[str]
    folder: str
    metrics: dict[str, Figure]
    changes: list[Change]
    cases: list[Row]


class Waiting(BaseModel):
    run_id: str
    requests: list[CaseRequest]


class _Begun(BaseModel):
    created: str


async def evaluate(
    path: Path,
    arms: Sequence[str],
    seed: int,
    skip: Sequence[str],
    context: RunContext,
    home: Path,
    say: Callable[[str], None],
) -> Evaluation | Waiting:
    cases = read_cases(path, context.catalog)
    dealt = deal(cases, seed)
    matters = [_admitted(one, path, context) for one in dealt]
    models = sorted(context.lineup.fingerprints.items())
    seated = [(matter.debate.plan.mode, matter.debate.plan.members) for matter in matters]
    key = digest(list(cases.values()), arms, models, context.settings.defaults, seed, seated, all_prompts())
    workspace = Workspace(home, key)
    with workspace.locked():
        _check_skips(skip, workspace)
        _keep_first_day(matters, workspace)
        bench = Bench(context, workspace, skip, say)
        for warning in await in_thread(context.lineup.prepare):
            say(warning)
        rows = await _run_all(bench, list(zip(dealt, matters, strict=True)), arms)
        requests = sorted(bench.waiting.values(), key=lambda request: (request.case, request.id))
        waiting = workspace.save(_WAITING, Waiting(run_id=key, requests=requests))
        if len(rows) < len(dealt):
            say(f"{len(rows)} of {len(dealt)} cases are done; requests waiting: {len(requests)}.")
            return waiting
        evaluation = Evaluation(
            run_id=key,
            models=list(dict.fromkeys(context.lineup.labels.values())),
            seed=seed,
            arms=list(arms),
            folder=str(workspace.folder),
            metrics=figures(rows, arms, seed),
            changes=changes(rows, arms),
            cases=rows,
        )
        return workspace.save("results.json", evaluation)


async def _run_all(bench: Bench, cases: list[tuple[Dealt, Matter]], arms: Sequence[str]) -> list[Row]:
    rows: list[Row] = []
    lineup = bench.context.lineup
    queue = iter(sorted(cases, key=lambda case: case[0].number))

    async def work() -> None:
        for dealt, matter in queue:
            if row := await _run_case(bench, dealt, matter, arms):
                rows.append(row)
                if not lineup.host:
                    bench.say(f"Case {dealt.number} is done ({len(rows)} of {len(cases)}).")

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(1 if lineup[EVERYONE].small else _CASES_AT_ONCE):
                group.create_task(work())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return sorted(rows, key=lambda row: row.line)


async def _run_case(bench: Bench, dealt: Dealt, matter: Matter, arms: Sequence[str]) -> Row | None:
    advice = {arm: given for arm in arms if (given := await ARMS[arm](bench, matter))}
    # A judge's request shows that a case has flaws, and its timing would show the arm. So it comes last.
    if len(advice) < len(arms):
        return None
    case, free = dealt.case, any(given.free for given in advice.values())
    scores = {}
    for arm, given in advice.items():
        matches = await match(bench, matter, arm, given, case.flaws)
        # Beside a free answer, every arm is also marked on what the asker would read.
        marks = await mark(bench, matter, arm, given, case) if free else Marks()
        if matches and marks:
            scores[arm] = score(case, arm, given, matches, marks)
    rankings = await rank(bench, matter, advice) if len(arms) > 1 and (free or not case.has_key) else []
    return row_for(dealt, scores, rankings) if len(scores) == len(arms) and rankings is not None else None


def _admitted(dealt: Dealt, path: Path, context: RunContext) -> Matter:
    try:
        admitted = admit(dealt.case.question, dealt.request, context.settings, context.catalog)
    except CouncilInputError as error:
        raise CouncilInputError(f"{path}, line {dealt.line}: {error}") from None
    return Matter(
        dealt.number, dealt.case.question, dealt.request, admitted.debate.on_models(context.lineup.labels)
    )


def _keep_first_day(matters: Sequence[Matter], workspace: Workspace) -> None:
    """Prompts give the date, and must stay the same when the evaluation goes on tomorrow."""
    begun = workspace.load(_BEGUN, _Begun) or workspace.save(_BEGUN, _Begun(created=now()))
    for matter in matters:
        matter.debate.plan.created = begun.created


def _check_skips(skip: Sequence[str], workspace: Workspace) -> None:
    waiting = workspace.load(_WAITING, Waiting)
    known = {request.id for request in waiting.requests} if waiting else set()
    if stale := [request_id for request_id in skip if request_id not in known]:
        raise CouncilInputError(
            f"Request {stale[0]!r} is not waiting: it is stale, answered or mistyped. "
            "Nothing was changed; run the command without it to see what is."
        )
