"""Have a judge rank the arms' answers under letters: once in a shuffled order, and once in its reverse."""

import random
from collections.abc import Mapping
from string import ascii_uppercase
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ValidationInfo

from council_graph.debate.replies import Form, Paragraphs, Reply, listed, one_of
from council_graph.evaluation.advice import Advice
from council_graph.evaluation.arms import Matter
from council_graph.evaluation.bench import Bench
from council_graph.evaluation.cases import digest
from council_graph.evaluation.judging import FOLDER
from council_graph.prompting.templates import render
from council_graph.speakers.base import Cue
from council_graph.speakers.lineup import EVERYONE

ORDERS = 2


def _each_once(ranking: list[str], info: ValidationInfo) -> list[str]:
    if sorted(ranking) != (info.context or {})["letters"]:
        raise ValueError("must hold every letter once")
    return ranking


class RankReply(Reply):
    argument: Paragraphs
    ranking: Annotated[list[Annotated[str, listed("letters"), one_of("letters")]], AfterValidator(_each_once)]


class Ranking(BaseModel):
    # The arms in the order of their letters, and then best first. One that gave no answer is in neither.
    shown: list[str]
    ranked: list[str]
    reason: str | None = None
    error: str | None = None
    calls: int = 0

    def prefers(self, arm: str, rival: str) -> bool:
        return arm in self.ranked and rival not in self.ranked[: self.ranked.index(arm)]


async def rank(bench: Bench, matter: Matter, advice: Mapping[str, Advice]) -> list[Ranking] | None:
    """None while the host has yet to rule."""
    texts = {arm: given.text for arm, given in advice.items() if not given.error}
    if len(texts) < 2:
        return [Ranking(shown=list(texts), ranked=list(texts))] * ORDERS
    order = random.Random(f"{matter.request.seed}/{matter.number}").sample(list(texts), len(texts))
    both = [
        await _rank_once(bench, matter, {arm: texts[arm] for arm in arms}) for arms in (order, order[::-1])
    ]
    given = [ranking for ranking in both if ranking]
    return given if len(given) == ORDERS else None


async def _rank_once(bench: Bench, matter: Matter, texts: dict[str, str]) -> Ranking | None:
    name = f"rank-{digest(bench.workspace.key, matter.number, texts)}"
    # A folder for each, since this judge gets the case's sources as files.
    folder = f"{FOLDER}/{name}"
    if ranking := bench.workspace.load(f"{folder}.json", Ranking):
        return ranking
    arms = dict(zip(ascii_uppercase, texts, strict=False))
    task = render("eval/rank.md", answers={letter: texts[arm] for letter, arm in arms.items()})
    form = Form(RankReply, choices={"letters": list(arms)})
    answers = await bench.ask(matter.debate, Cue(name, "judge"), form, task, folder, matter.number)
    if answers is None:
        return None
    reply = answers.replies.get(EVERYONE)
    ranking = Ranking(
        shown=list(texts),
        ranked=[arms[letter] for letter in reply.ranking] if reply else [],
        reason=reply.argument if reply else None,
        error=answers.errors.get(EVERYONE),
        calls=len(answers.calls),
    )
    return bench.workspace.save(f"{folder}.json", ranking)
