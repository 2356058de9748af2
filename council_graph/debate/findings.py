"""Every flaw, risk and idea that a turn raised. The moderator can mark one, but never remove it."""

from collections.abc import Sequence
from typing import get_args

from council_graph.debate.record import Ruling
from council_graph.debate.result import Finding, Severity, Turn

SEVERITIES: tuple[Severity, ...] = get_args(Severity)


def collect(turns: Sequence[Turn]) -> list[Finding]:
    """Only identical wording is joined here: near-twins can differ by the word that matters."""
    by_text: dict[str, Finding] = {}
    for turn in turns:
        for raised in turn.findings:
            new = Finding(id=f"F{len(by_text) + 1}", text=raised.text, severity=raised.severity, raised_by=[])
            finding = by_text.setdefault(" ".join(raised.text.casefold().split()), new)
            _absorb(finding, [turn.member], raised.severity)
            finding.turns.append(turn.id)
            finding.fix = finding.fix or raised.fix
            finding.evidence += [item for item in raised.evidence if item not in finding.evidence]
    return list(by_text.values())


def apply_rulings(findings: list[Finding], rulings: Sequence[Ruling]) -> list[Finding]:
    """A refutation or a new grade needs a reason, and a merger must lead somewhere, or it has no effect."""
    by_id = {finding.id: finding for finding in findings}
    ruled = {ruling.finding: ruling for ruling in rulings}
    for finding in findings:
        ruling = ruled.get(finding.id)
        if ruling is None or (ruling.status == "refuted" and not ruling.reason):
            continue
        if ruling.status == "merged":
            finding.merged_into = _merge_target(finding.id, ruled)
            if finding.merged_into is None:
                continue
            kept = by_id[finding.merged_into]
            # A merger lowers a grade only when the moderator says why.
            _absorb(kept, finding.raised_by, kept.severity if ruling.reason else finding.severity)
            kept.fix = kept.fix or finding.fix
        finding.status, finding.reason = ruling.status, ruling.reason
    for ruling in ruled.values():
        if ruling.status == "upheld" and ruling.regrade and ruling.reason:
            by_id[ruling.finding].severity = ruling.regrade
    return findings


def _absorb(finding: Finding, members: list[str], severity: Severity) -> None:
    finding.raised_by = list(dict.fromkeys([*finding.raised_by, *members]))
    finding.severity = min(finding.severity, severity, key=SEVERITIES.index)


def _merge_target(finding_id: str, ruled: dict[str, Ruling]) -> str | None:
    seen = set()
    target: str | None = finding_id
    while target in ruled and ruled[target].status == "merged":
        if target in seen:
            return None
        seen.add(target)
        target = ruled[target].merged_into
    return target
