"""Match an arm's findings to a case's planted flaws. The judge is told neither the arm nor its verdict."""

import random
from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel

from council_graph.debate.replies import Form, Paragraphs, Reply, keyed, listed, one_of, several
from council_graph.evaluation.advice import Advice
from council_graph.evaluation.arms import Matter
from council_graph.evaluation.bench import Bench
from council_graph.evaluation.cases import digest
from council_graph.prompting.templates import render
from council_graph.speakers.base import Cue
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
    planted = {f"P{n}": text for n, text in enumerate(flaws, 1)}
    form = Form(
        MatchReply,
        frozenset(MatchReply.model_fields),
        {"flaws": list(planted)},
        {"rulings": keyed(*((key, several(FlawId, 0, len(flaws), len(flaws))) for key in findings))},
    )
    task = render("eval/judge.md", flaws=planted, findings=findings)
    debate = matter.debate.model_copy(update={"sources": []})
    answers = await bench.ask(debate, Cue(name, "judge"), form, task, FOLDER, matter.number)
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
