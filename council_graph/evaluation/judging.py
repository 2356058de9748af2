"""Hold what an arm said against a case's options and planted flaws. The judge is never told the arm."""

import random
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Annotated

from pydantic import BaseModel

from council_graph.debate.replies import Form, Paragraphs, Reply, Stance, keyed, listed, one_of, several
from council_graph.debate.result import OTHER
from council_graph.evaluation.advice import APPROVE, NEED_FACT, NOT_APPROVED, Advice
from council_graph.evaluation.arms import Matter
from council_graph.evaluation.bench import Bench
from council_graph.evaluation.cases import Case, digest
from council_graph.prompting.templates import render
from council_graph.speakers.base import CallInfo
from council_graph.speakers.lineup import EVERYONE

FOLDER = "judging"

FlawId = Annotated[str, listed("flaws"), one_of("flaws")]


class MatchReply(Reply):
    argument: Paragraphs
    rulings: dict[str, list[str]]


class Matches(BaseModel):
    # For each planted flaw in turn, the findings that name it.
    named_by: list[list[str]]
    error: str | None = None
    calls: int = 0


class MarkReply(Reply):
    argument: Paragraphs
    choice: Stance
    named: list[FlawId]


class Marks(BaseModel):
    """What a judge read in the text that the asker would get."""

    choice: str | None = None
    flaws_named: int | None = None
    error: str | None = None
    calls: int = 0


async def mark(bench: Bench, matter: Matter, arm: str, advice: Advice, case: Case) -> Marks | None:
    """None while the host has yet to rule."""
    if advice.error or not (case.flaws or (advice.free and case.has_key)):
        return Marks(flaws_named=0)
    name = f"mark-{digest(bench.workspace.key, matter.number, arm, advice.text)}"
    if marks := bench.workspace.load(f"{FOLDER}/{name}.json", Marks):
        return marks
    options = dict(zip(ascii_uppercase, matter.debate.plan.options, strict=False))
    choices = [*options, OTHER] if options else [APPROVE, NOT_APPROVED]
    planted = _by_id(case.flaws)
    fields = frozenset(MarkReply.model_fields) - (set() if planted else {"named"})
    form = Form(MarkReply, fields, {"stances": [*choices, NEED_FACT], "flaws": list(planted)})
    task = render("eval/mark.md", text=advice.text, options=options, flaws=planted)
    debate = matter.debate.model_copy(update={"sources": []})
    answers = await bench.ask(debate, CallInfo(name, "judge"), form, task, FOLDER, matter.number)
    if answers is None:
        return None
    marks = Marks(error=answers.errors.get(EVERYONE), calls=len(answers.calls))
    if reply := answers.replies.get(EVERYONE):
        marks.choice, marks.flaws_named = options.get(reply.choice, reply.choice), len(set(reply.named or []))
    return bench.workspace.save(f"{FOLDER}/{name}.json", marks)


async def match(
    bench: Bench, matter: Matter, arm: str, advice: Advice, flaws: Sequence[str]
) -> Matches | None:
    """None while the host has yet to rule."""
    if not flaws or not advice.findings:
        return Matches(named_by=[[] for _ in flaws])
    texts = sorted(finding.text for finding in advice.findings)
    name = f"judge-{digest(bench.workspace.key, matter.number, arm, texts)}"
    if matches := bench.workspace.load(f"{FOLDER}/{name}.json", Matches):
        return matches
    findings = {f"F{n}": text for n, text in enumerate(random.Random(name).sample(texts, len(texts)), 1)}
    planted = _by_id(flaws)
    form = Form(
        MatchReply,
        frozenset(MatchReply.model_fields),
        {"flaws": list(planted)},
        {"rulings": keyed(*((key, several(FlawId, 0, len(flaws), len(flaws))) for key in findings))},
    )
    task = render("eval/judge.md", flaws=planted, findings=findings)
    debate = matter.debate.model_copy(update={"sources": []})
    answers = await bench.ask(debate, CallInfo(name, "judge"), form, task, FOLDER, matter.number)
    if answers is None:
        return None
    reply = answers.replies.get(EVERYONE)
    rulings = reply.rulings if reply else {}
    matches = Matches(
        named_by=[[findings[key] for key, named in rulings.items() if flaw in named] for flaw in planted],
        error=answers.errors.get(EVERYONE),
        calls=len(answers.calls),
    )
    return bench.workspace.save(f"{FOLDER}/{name}.json", matches)


def _by_id(flaws: Sequence[str]) -> dict[str, str]:
    return {f"P{n}": text for n, text in enumerate(flaws, 1)}
