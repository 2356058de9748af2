"""An evaluation as Markdown."""

from collections import Counter

from council_graph.evaluation.evaluate import Evaluation
from council_graph.evaluation.metrics import Estimate, Figure
from council_graph.report.text import blocks, bullets, inline, table

_NONE = "n/a"


def render_table(evaluation: Evaluation) -> str:
    shown = [figure for figure in evaluation.metrics.values() if any(figure.arms.values())]
    rows = [
        [
            figure.title,
            *(_level(figure, estimate) for estimate in figure.arms.values()),
            *(_interval(figure, estimate, "+", " points") for estimate in figure.differences.values()),
        ]
        for figure in shown
    ]
    changes = [
        f"From {change.before} to {change.after}: right to wrong {_cases(change.right_to_wrong)}; "
        f"wrong to right {_cases(change.wrong_to_right)}."
        for change in evaluation.changes
    ]
    troubles = [
        f"{inline(row.id)}, {arm}: {inline(text, 300)}"
        for row in evaluation.cases
        for arm, score in row.arms.items()
        for text in (
            score.error and f"failed, and counts as wrong. {score.error}",
            score.judge_error and f"the judge failed, so recall leaves this case out. {score.judge_error}",
            *score.warnings,
        )
        if text
    ]
    troubles += [
        f"{inline(row.id)}: the judge failed, so preference leaves this case out. {inline(ranking.error, 300)}"
        for row in evaluation.cases
        for ranking in row.rankings
        if ranking.error
    ]
    labelled = Counter(row.labels for row in evaluation.cases if row.labels)
    labels = ", ".join(f"{count} {label}" for label, count in labelled.items())
    return blocks(
        "# Evaluation",
        f"Cases: {len(evaluation.cases)}{f' ({inline(labels)})' if labels else ''}. "
        f"Model: {inline(', '.join(evaluation.models))}. Seed: {evaluation.seed}. "
        "In parentheses are 95% intervals from a paired bootstrap over cases.",
        table(["Measure", *evaluation.arms, *shown[0].differences], rows),
        f"## Changes\n\n{bullets(changes)}" if changes else None,
        f"## Failures and warnings\n\n{bullets(troubles)}" if troubles else None,
        f"Each case's row, reports and judges' reasons: {inline(evaluation.folder)}/results.json. "
        "To start afresh, delete that folder.\n",
    )


def _level(figure: Figure, estimate: Estimate | None) -> str:
    counted = f"{estimate.count}/{estimate.out_of}, " if estimate and estimate.out_of else ""
    return counted + _interval(figure, estimate, "", "%")


def _interval(figure: Figure, estimate: Estimate | None, sign: str, share_unit: str) -> str:
    if estimate is None:
        return _NONE
    scale, unit = (100, share_unit) if figure.unit == "share" else (1, "")
    decimals = 1 if figure.unit == "mean" and max(abs(estimate.low), abs(estimate.high)) < 100 else 0
    value, low, high = (
        f"{number * scale:{sign}z,.{decimals}f}" for number in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value}{unit} ({low} to {high})"


def _cases(ids: list[str]) -> str:
    return f"{len(ids)} ({', '.join(map(inline, ids))})" if ids else "0"
