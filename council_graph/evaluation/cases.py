"""Read a file of cases, and deal each one out with its labels held apart from what a model may see."""

import hashlib
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StringConstraints, model_validator

from council_graph.debate.planning import DEFAULT_MODE, Catalog
from council_graph.debate.request import MAX_OPTIONS, Name, Request, SourceText, read_request
from council_graph.errors import CouncilInputError, unknown
from council_graph.sources.small_files import read_small_file, validate

MAX_BYTES = 20_000_000

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Case(BaseModel):
    """A decision, with `options` and an `answer`; a review, with `sound` and `flaws`; or a case with no key."""

    model_config = ConfigDict(extra="forbid")

    id: Name | None = None
    kind: Name | None = None
    labels: Name | None = None
    note: str | None = None
    mode: Name | None = None
    question: Text
    sources: list[SourceText] = []
    options: list[Name] = Field(default=[], max_length=MAX_OPTIONS)
    answer: Name | None = None
    sound: StrictBool | None = None
    flaws: list[Text] = []

    @property
    def is_review(self) -> bool:
        return self.sound is not None

    @property
    def has_key(self) -> bool:
        return self.is_review or self.answer is not None

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if (self.options or self.answer) if self.is_review else self.flaws:
            raise ValueError("give either options and an answer, or sound and flaws, or no answer key")
        if self.answer and self.answer not in self.options:
            raise ValueError("answer must be one of the options, word for word")
        if self.sound == bool(self.flaws):
            raise ValueError("sound work has no flaws, and work that is not sound needs at least one")
        return self


@dataclass(frozen=True)
class Dealt:
    """A case as it is run. Only `number`, the question and `request` ever reach an arm."""

    case: Case
    line: int
    number: int
    request: Request

    @property
    def name(self) -> str:
        return self.case.id or f"line {self.line}"


def read_cases(path: Path, catalog: Catalog) -> dict[int, Case]:
    """By line number."""
    cases: dict[int, Case] = {}
    lines_by_id: dict[str, int] = {}
    for line, text in enumerate(read_small_file(path, MAX_BYTES).split("\n"), 1):
        if not text.strip():
            continue
        place = f"{path}, line {line}"
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise CouncilInputError(f"{place}: not JSON ({reason}). Put each case on one line.") from None
        case = cases[line] = validate(place, Case, data)
        case.mode = case.mode or ("review" if case.is_review else DEFAULT_MODE)
        if case.mode not in (fitting := _modes_for(case, catalog)):
            raise CouncilInputError(f"{place}: {unknown('mode for such a case', case.mode, fitting)}")
        if case.id and lines_by_id.setdefault(case.id, line) != line:
            raise CouncilInputError(f"{place}: line {lines_by_id[case.id]} has the same id. Rename one.")
    if not cases:
        raise CouncilInputError(f"{path} holds no case. Put one JSON object on each line.")
    return cases


def deal(cases: dict[int, Case], seed: int) -> list[Dealt]:
    """Numbers and options are shuffled, since a file's order often gives its labels away."""
    numbers = random.Random(digest(seed, list(cases.values()))).sample(range(1, len(cases) + 1), len(cases))
    dealt = []
    for (line, case), number in zip(cases.items(), numbers, strict=True):
        # Seeded by the question, so that twins which differ by one fact get the same order.
        options = random.Random(f"{seed}/{case.question}").sample(sorted(case.options), len(case.options))
        request = read_request(
            {
                "mode": case.mode,
                "sources": case.sources,
                "options": options or None,
                "research": False,
                "seed": seed,
            }
        )
        dealt.append(Dealt(case, line, number, request))
    return dealt


def digest(*parts: object) -> str:
    text = json.dumps(parts, default=lambda model: model.model_dump(exclude_defaults=True))
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _modes_for(case: Case, catalog: Catalog) -> Sequence[str]:
    if not case.has_key:
        return list(catalog.modes)
    ballots = ("proposal",) if case.is_review else ("options", "either")
    return [
        name for name, mode in catalog.modes.items() if mode.verdict.takes_side and mode.ballot in ballots
    ]
