"""The figures, each with a 95% interval from a bootstrap that draws the same cases for every arm."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import median, quantiles
from typing import Literal

from pydantic import BaseModel

from council_graph.evaluation.advice import NEED_FACT
from council_graph.evaluation.scoring import Row, Score

RESAMPLES = 2000

Unit = Literal["share", "mean", "median"]
# What one case adds to a figure, and to what that is out of.
Part = tuple[float, int]


class Estimate(BaseModel):
    value: float
    low: float
    high: float
    # For a share.
    count: int | None = None
    out_of: int | None = None


class Figure(BaseModel):
    title: str
    unit: Unit
    cases: int
    arms: dict[str, Estimate | None]
    # "council - single", and so on.
    differences: dict[str, Estimate | None]


class Change(BaseModel):
    """The ids of the cases that `after` lost and won."""

    before: str
    after: str
    right_to_wrong: list[str]
    wrong_to_right: list[str]


@dataclass(frozen=True)
class _Metric:
    title: str
    unit: Unit
    value: Callable[[Score], float | None]
    covers: Callable[[Row], bool] = lambda row: True
    out_of: Callable[[Row], int] = lambda row: 1


def _is_judged(row: Row) -> bool:
    """A judge's failure is no arm's fault, so the case leaves recall for all of them."""
    return bool(row.flaws) and not any(score.judge_error for score in row.arms.values())


def _is_sound(row: Row) -> bool:
    return row.sound is True


def _serious(score: Score) -> int | None:
    return None if score.error else sum(finding.severity != "minor" for finding in score.findings)


_METRICS = {
    "accuracy": _Metric("Right, all cases", "share", lambda s: s.right),
    "decisions_right": _Metric("Decisions right", "share", lambda s: s.right, lambda row: row.sound is None),
    "flawed_not_approved": _Metric(
        "Flawed work not approved", "share", lambda s: s.right, lambda row: row.sound is False
    ),
    "false_alarms": _Metric(
        "False alarms: sound work not approved", "share", lambda s: not s.right, _is_sound
    ),
    "serious_findings_on_sound": _Metric(
        "Critical or major findings per sound case", "mean", _serious, _is_sound
    ),
    "flaw_recall": _Metric(
        "Planted flaws named", "share", lambda s: s.flaws_named, _is_judged, lambda row: len(row.flaws)
    ),
    "findings": _Metric("Findings per case", "mean", lambda s: None if s.error else len(s.findings)),
    "blind_accuracy": _Metric("Blind majority right", "share", lambda s: s.blind_right),
    "need_fact": _Metric("Asked for a fact first", "share", lambda s: s.choice == NEED_FACT),
    "checked_quote": _Metric("Verdicts with a checked quote", "share", lambda s: s.checked_quote),
    "verdict_words": _Metric("Words in the verdict, median", "median", lambda s: s.words),
    "calls": _Metric("Calls per case", "mean", lambda s: s.calls),
    "tokens": _Metric("Tokens per case", "mean", lambda s: s.tokens),
    "failed": _Metric("Failed runs", "share", lambda s: s.error is not None),
}


def figures(rows: Sequence[Row], arms: Sequence[str], seed: int) -> dict[str, Figure]:
    return {name: _figure(metric, rows, arms, seed) for name, metric in _METRICS.items()}


def changes(rows: Sequence[Row], arms: Sequence[str]) -> list[Change]:
    right = {arm: [row.arms[arm].right for row in rows] for arm in arms}
    pairs = list(combinations(arms, 2))
    if "council" in arms:
        right["blind majority"] = [bool(row.arms["council"].blind_right) for row in rows]
        pairs.append(("blind majority", "council"))

    def only(one: str, other: str) -> list[str]:
        return [row.id for row, a, b in zip(rows, right[one], right[other], strict=True) if a and not b]

    return [Change(before=a, after=b, right_to_wrong=only(a, b), wrong_to_right=only(b, a)) for a, b in pairs]


def _figure(metric: _Metric, rows: Sequence[Row], arms: Sequence[str], seed: int) -> Figure:
    rows = [row for row in rows if metric.covers(row)]
    cases, chance = range(len(rows)), random.Random(seed)
    # The first draw is the sample itself.
    draws = [cases, *(chance.choices(cases, k=len(rows)) for _ in range(RESAMPLES))]
    series: dict[str, list[float | None]] = {}
    estimates: dict[str, Estimate | None] = {}
    for arm in arms:
        values = [metric.value(row.arms[arm]) for row in rows]
        parts = {n: (value, metric.out_of(rows[n])) for n, value in enumerate(values) if value is not None}
        series[arm] = [_statistic(metric.unit, [parts[n] for n in draw if n in parts]) for draw in draws]
        estimate = estimates[arm] = _estimate(series[arm])
        if estimate and metric.unit == "share":
            estimate.count, estimate.out_of = (int(sum(side)) for side in zip(*parts.values(), strict=True))
    differences = {
        f"{after} - {before}": _estimate(
            [
                None if a is None or b is None else b - a
                for a, b in zip(series[before], series[after], strict=True)
            ]
        )
        for before, after in combinations(arms, 2)
    }
    return Figure(
        title=metric.title, unit=metric.unit, cases=len(rows), arms=estimates, differences=differences
    )


def _statistic(unit: Unit, parts: Sequence[Part]) -> float | None:
    if not parts:
        return None
    values, out_of = zip(*parts, strict=True)
    return float(median(values) if unit == "median" else sum(values) / sum(out_of))


def _estimate(series: Sequence[float | None]) -> Estimate | None:
    observed, *drawn = series
    if observed is None:
        return None
    low, *_, high = quantiles([value for value in drawn if value is not None], n=40, method="inclusive")
    return Estimate(value=round(observed, 4), low=round(low, 4), high=round(high, 4))
