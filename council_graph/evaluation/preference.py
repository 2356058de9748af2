"""Have a judge compare the last arm's answer with each other arm's, under letters and in both orders.

Two at a time, since a second pass is a near copy of the plain answer: together they would set the standard
that a third is held to, and the result would depend on which other arms were run.
"""

from collections.abc import Mapping
from typing import Annotated

from pydantic import BaseModel

from council_graph.debate.replies import Form, Paragraphs, Reply, listed, one_of
from council_graph.evaluation.advice import Advice
from council_graph.evaluation.arms import Matter
from council_graph.evaluation.bench import Bench
from council_graph.evaluation.cases import digest
from council_graph.evaluation.judging import FOLDER
from council_graph.prompting.templates import render
from council_graph.speakers.base import CallInfo
from council_graph.speakers.lineup import EVERYONE

_LETTERS = ("A", "B")


class PreferenceReply(Reply):
    argument: Paragraphs
    better: Annotated[str, listed("letters"), one_of("letters")]


class Ranking(BaseModel):
    # The two arms, in the order of their letters.
    shown: list[str]
    # None if the judge failed, or if neither arm gave an answer.
    preferred: str | None
    reason: str | None = None
    error: str | None = None
    calls: int = 0


async def rank(bench: Bench, matter: Matter, advice: Mapping[str, Advice]) -> list[Ranking] | None:
    """None while the host has yet to rule."""
    *rivals, last = advice
    orders = [order for rival in rivals for order in ([rival, last], [last, rival])]
    asked = [await _compare(bench, matter, {arm: advice[arm] for arm in order}) for order in orders]
    given = [ranking for ranking in asked if ranking]
    return given if len(given) == len(asked) else None


async def _compare(bench: Bench, matter: Matter, pair: dict[str, Advice]) -> Ranking | None:
    texts = {arm: given.text for arm, given in pair.items() if not given.error}
    if len(texts) < len(pair):
        return Ranking(shown=list(pair), preferred=next(iter(texts), None))
    name = f"rank-{digest(bench.workspace.key, matter.number, texts)}"
    # A folder for each, since this judge gets the case's sources as files.
    folder = f"{FOLDER}/{name}"
    if ranking := bench.workspace.load(f"{folder}.json", Ranking):
        return ranking
    arms = dict(zip(_LETTERS, texts, strict=True))
    task = render("eval/rank.md", answers={letter: texts[arm] for letter, arm in arms.items()})
    form = Form(PreferenceReply, choices={"letters": _LETTERS})
    answers = await bench.ask(matter.debate, CallInfo(name, "judge"), form, task, folder, matter.number)
    if answers is None:
        return None
    reply = answers.replies.get(EVERYONE)
    ranking = Ranking(
        shown=list(pair),
        preferred=arms[reply.better] if reply else None,
        reason=reply.argument if reply else None,
        error=answers.errors.get(EVERYONE),
        calls=len(answers.calls),
    )
    return bench.workspace.save(f"{folder}.json", ranking)
