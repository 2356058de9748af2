"""What an arm said about a case, in one form for every arm, and with no label in it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from markdown_it import MarkdownIt
from pydantic import BaseModel

from council_graph.debate.result import RaisedFinding, ResultData, Usage
from council_graph.debate.tally import majority
from council_graph.report.markdown import render_advice
from council_graph.report.memo import MOST_CHARACTERS
from council_graph.report.verdict import verdict_section

APPROVE, NOT_APPROVED, NEED_FACT = "APPROVE", "NOT_APPROVED", "need_fact"


class Advice(BaseModel):
    error: str | None = None
    # An option's words, APPROVE, NOT_APPROVED, OTHER or NEED_FACT. None for a failure or a tie.
    choice: str | None = None
    blind_choice: str | None = None
    # What the asker would read.
    text: str = ""
    # A free answer is that text alone: its choice is for a judge to read, and it has no list of findings.
    free: bool = False
    findings: list[RaisedFinding] = []
    checked_quote: bool = False
    words: int | None = None
    calls: int = 0
    tokens: int | None = None
    warnings: list[str] = []
    report_file: str | None = None


def advice_from(result: ResultData, report_file: str) -> Advice:
    verdict = result.verdict
    advice = spent(result.usage).model_copy(update={"warnings": result.warnings, "report_file": report_file})
    blind: Counter[str] = Counter()
    for stance, votes in result.tally.blind.items():
        blind[_choice(result, stance)] += votes
    advice.blind_choice = majority(blind)
    if verdict is None:
        advice.error = result.error or "There was no verdict."
        return advice
    decided = verdict.outcome == "decided" and verdict.recommendation
    advice.choice = _choice(result, decided) if decided else NEED_FACT
    advice.findings = [
        RaisedFinding(text=finding.text, severity=finding.severity)
        for finding in result.findings
        if finding.status in ("upheld", "open")
    ]
    advice.checked_quote = any(item.check == "quoted" for item in verdict.evidence)
    advice.text = render_advice(result, MOST_CHARACTERS) if verdict.advice else verdict_section(result)
    advice.words = count_words(advice.text)
    return advice


def spent(usage: Usage) -> Advice:
    counts = [count for count in (usage.input_tokens, usage.output_tokens) if count is not None]
    return Advice(calls=usage.calls, tokens=sum(counts) if counts else None)


def total_cost(parts: Sequence[Advice]) -> dict[str, int | None]:
    counted = [part.tokens for part in parts if part.tokens is not None]
    return {"calls": sum(part.calls for part in parts), "tokens": sum(counted) if counted else None}


def pool(samples: Sequence[Advice]) -> Advice:
    """The commonest choice, with every sample's findings. Its verdict is the first one that made that choice."""
    cost = total_cost(samples)
    given = [sample for sample in samples if sample.choice]
    # The same quorum as a council's.
    if 2 * len(given) < len(samples):
        error = next(sample.error for sample in samples if sample.error)
        return Advice(error=f"{len(given)} of {len(samples)} samples answered: {error}").model_copy(
            update=cost
        )
    choice = majority(Counter(sample.choice for sample in given if sample.choice))
    findings: Mapping[str, RaisedFinding] = {
        " ".join(finding.text.casefold().split()): finding for sample in given for finding in sample.findings
    }
    shown = next((sample for sample in given if sample.choice == choice), given[0])
    warnings = [f"A sample is missing: {sample.error}" for sample in samples if sample.error]
    warnings += dict.fromkeys(warning for sample in given for warning in sample.warnings)
    return shown.model_copy(
        update={**cost, "choice": choice, "findings": list(findings.values()), "warnings": warnings}
    )


def count_words(markdown: str) -> int:
    """As rendered: marks, list numbers, arrows and ticks are not words."""
    lines = (
        "".join(" " if part.type.endswith("break") else part.content for part in block.children or [block])
        for block in MarkdownIt().parse(markdown)
    )
    return sum(any(char.isalnum() for char in word) for line in lines for word in line.split())


def _choice(result: ResultData, stance: str) -> str:
    labels = {option.id: option.label for option in result.options}
    if APPROVE in labels:
        return APPROVE if stance == APPROVE else NOT_APPROVED
    return labels.get(stance, stance)
