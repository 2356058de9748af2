"""The figures, each with a 95% interval from a bootstrap that draws the same cases for every arm."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import median, quantiles
from typing import Literal

from pydantic import BaseModel

from council_graph.debate.findings import SEVERITIES
from council_graph.evaluation.advice import NEED_FACT
from council_graph.evaluation.preference import Ranking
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
    value: Callable[[Row, str], float | None]
    covers: Callable[[Row], bool] = lambda row: True
    out_of: Callable[[Row, str], int] = lambda row, arm: 1


def _scored(value: Callable[[Score], float | None]) -> Callable[[Row, str], float | None]:
    return lambda row, arm: value(row.arms[arm])


def _is_marked(row: Row) -> bool:
    return all(score.right is not None for score in row.arms.values())


def _is_judged(row: Row) -> bool:
    """A judge's failure is no arm's fault, so the case leaves recall for all of them."""
    return bool(row.flaws) and not any(score.judge_error for score in row.arms.values())


def _is_read(row: Row) -> bool:
    return _is_judged(row) and any(score.free for score in row.arms.values())


def _is_ranked(row: Row) -> bool:
    return bool(row.rankings) and not any(ranking.error for ranking in row.rankings)


def _labelled(sound: bool | None) -> Callable[[Row], bool]:
    return lambda row: _is_marked(row) and row.sound is sound


def _listed(*severities: str) -> Callable[[Row, str], float | None]:
    return _scored(lambda s: None if s.error or s.free else sum(f.severity in severities for f in s.findings))


def _flaws(row: Row, arm: str) -> int:
    return len(row.flaws)


def _preference(title: str, rival: str | None = None) -> _Metric:
    """An arm's share of its rankings: of all, or of those against `rival`."""

    def held(row: Row, arm: str) -> list[Ranking]:
        return [r for r in row.rankings if arm != rival and arm in r.shown and rival in (None, *r.shown)]

    def won(row: Row, arm: str) -> int | None:
        return sum(ranking.preferred == arm for ranking in held(row, arm)) if held(row, arm) else None

    return _Metric(title, "share", won, _is_ranked, lambda row, arm: len(held(row, arm)))


_right = _scored(lambda s: s.right)
_METRICS = {
    "accuracy": _Metric("Right, all cases", "share", _right, _is_marked),
    "decisions_right": _Metric("Decisions right", "share", _right, _labelled(None)),
    "flawed_not_approved": _Metric("Flawed work not approved", "share", _right, _labelled(False)),
    "false_alarms": _Metric(
        "False alarms: sound work not approved", "share", _scored(lambda s: not s.right), _labelled(True)
    ),
    "serious_findings_on_sound": _Metric(
        "Critical or major findings per sound case", "mean", _listed("critical", "major"), _labelled(True)
    ),
    "flaw_recall": _Metric(
        "Planted flaws named", "share", _scored(lambda s: s.flaws_named), _is_judged, _flaws
    ),
    "flaws_in_answer": _Metric(
        "Planted flaws in what the asker reads",
        "share",
        _scored(lambda s: s.flaws_in_answer),
        _is_read,
        _flaws,
    ),
    "findings": _Metric("Findings per case", "mean", _listed(*SEVERITIES)),
    "blind_accuracy": _Metric("Blind majority right", "share", _scored(lambda s: s.blind_right), _is_marked),
    "need_fact": _Metric(
        "Asked for a fact first",
        "share",
        _scored(lambda s: None if s.free and s.right is None else s.choice == NEED_FACT),
    ),
    "checked_quote": _Metric(
        "Verdicts with a checked quote", "share", _scored(lambda s: None if s.free else s.checked_quote)
    ),
    "verdict_words": _Metric("Words in the verdict, median", "median", _scored(lambda s: s.words)),
    "calls": _Metric("Calls per case", "mean", _scored(lambda s: s.calls)),
    "tokens": _Metric("Tokens per case", "mean", _scored(lambda s: s.tokens)),
    "failed": _Metric("Failed runs", "share", _scored(lambda s: s.error is not None)),
}


def figures(rows: Sequence[Row], arms: Sequence[str], seed: int) -> dict[str, Figure]:
    rivals = {
        f"preferred_to_{rival.replace('-', '_')}": _preference(f"Preferred to {rival}", rival)
        for rival in arms[:-1]
    }
    metrics = {"preference": _preference("Preferred, all rankings"), **rivals, **_METRICS}
    return {name: _figure(metric, rows, arms, seed) for name, metric in metrics.items()}


def changes(rows: Sequence[Row], arms: Sequence[str]) -> list[Change]:
    rows = [row for row in rows if _is_marked(row)]
    right = {arm: [row.arms[arm].right for row in rows] for arm in arms}
    pairs = list(combinations(arms, 2))
    if "council" in arms:
        right["blind majority"] = [row.arms["council"].blind_right for row in rows]
        pairs.append(("blind majority", "council"))

    def only(one: str, other: str) -> list[str]:
        return [row.id for row, a, b in zip(rows, right[one], right[other], strict=True) if a and not b]

    return [
        Change(before=a, after=b, right_to_wrong=only(a, b), wrong_to_right=only(b, a))
        for a, b in pairs
        if rows
    ]


def _figure(metric: _Metric, rows: Sequence[Row], arms: Sequence[str], seed: int) -> Figure:
    rows = [row for row in rows if metric.covers(row)]
    cases, chance = range(len(rows)), random.Random(seed)
    # The first draw is the sample itself.
    draws = [cases, *(chance.choices(cases, k=len(rows)) for _ in range(RESAMPLES))]
    series: dict[str, list[float | None]] = {}
    estimates: dict[str, Estimate | None] = {}
    for arm in arms:
        values = [metric.value(row, arm) for row in rows]
        parts = {
            n: (value, metric.out_of(rows[n], arm)) for n, value in enumerate(values) if value is not None
        }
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
