"""Measure how a debate moves, and say when it has stopped moving."""

from statistics import fmean, pstdev

from council_graph.debate.record import Debate
from council_graph.debate.result import Convergence, RoundMetrics, StopReason, Turn
from council_graph.debate.similarity import alike
from council_graph.debate.tally import agreement


def has_settled(debate: Debate) -> bool:
    """The last step changed no stance, moved no confidence far, and raised no new critical finding."""
    latest = [turn for turn in debate.turns_in(debate.current_step) if turn.status == "ok"]
    earlier = [turn for turn in debate.spoken() if turn not in latest]
    previous = {turn.member: turn for turn in earlier}
    # Whole points, since 0.8 - 0.7 is more than 0.1 in floating point.
    allowed = int(round(debate.plan.convergence * 10, 6))
    for turn in latest:
        before = previous.get(turn.member)
        if before is None or before.stance != turn.stance:
            return False
        if abs((turn.confidence or 0) - (before.confidence or 0)) > allowed:
            return False
    known = _critical(earlier)
    return all(any(alike(text, old) for old in known) for text in _critical(latest))


def _critical(turns: list[Turn]) -> list[str]:
    return [finding.text for turn in turns for finding in turn.findings if finding.severity == "critical"]


def measure(debate: Debate) -> Convergence:
    transcript = debate.transcript()
    rounds = sorted({turn.round for turn in transcript if turn.confidence})
    return Convergence(stop_reason=_stop_reason(debate), rounds=[_metrics(transcript, n) for n in rounds])


def _stop_reason(debate: Debate) -> StopReason | None:
    if debate.stop == "budget":
        return "budget"
    if debate.judgement is None:
        return None
    if debate.stop is None or debate.plan.fixed_rounds:
        return "rounds_done"
    if debate.stop == "capped":
        return "max_rounds"
    # A later step may still have split the panel, and an opponent who fell silent was not won over.
    last_heard = {turn.member: turn.stance for turn in debate.spoken() if turn.stance}
    return "consensus" if agreement(list(last_heard.values())) in (1, None) else "stable_disagreement"


def _metrics(transcript: list[Turn], number: int) -> RoundMetrics:
    # A member whom this round did not ask stands where it stood; a silent one is left out.
    standing = {turn.member: turn for turn in transcript if turn.round <= number}.values()
    confidences = [turn.confidence for turn in standing if turn.confidence]
    spoken = [turn for turn in transcript if turn.status == "ok"]
    earlier = [turn.argument for turn in spoken if turn.round < number]
    new = [not any(alike(turn.argument, old) for old in earlier) for turn in spoken if turn.round == number]
    share = agreement([turn.stance for turn in standing if turn.stance])
    return RoundMetrics(
        round=number,
        agreement=None if share is None else round(share, 4),
        dispersion=round(pstdev(confidences) / 10, 4) if confidences else None,
        novelty=round(fmean(new), 4) if new else None,
        mean_confidence=round(fmean(confidences), 4) if confidences else None,
    )
