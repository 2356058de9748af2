"""Count tokens, and foresee whether one more step still leaves enough for the verdict."""

from collections.abc import Sequence

from council_graph.debate.record import Call, Debate, Sitting
from council_graph.debate.result import Usage

# A turn's prompt and reply run longer than those of the call that frames the question.
_OPENING_MARGIN = 1.3
_VERDICT_IN_TURNS = 2


def estimate_tokens(text: str) -> int:
    """Four bytes a token, with runs of spaces counted once, as tokenizers nearly do."""
    return len(" ".join(text.split()).encode(errors="replace")) // 4


def spent(calls: Sequence[Call]) -> int:
    return sum(_input(call) + _output(call) for call in calls)


def tokens_needed(debate: Debate, sitting: Sitting) -> int:
    """What the run will have used after `sitting` and a verdict, going by its calls so far."""
    if not debate.calls:
        return 0
    margin = 1.0 if debate.sittings else _OPENING_MARGIN
    prompt = max(map(_input, debate.calls)) * margin
    reply = max(map(_output, debate.calls)) * margin
    calls = 1 if debate.plan.lightweight else len(sitting.turn_ids)
    said = sum(map(_output, debate.calls))
    last_step = (
        min(said, reply * (1 if debate.plan.lightweight else len(debate.seats))) if debate.sittings else 0
    )
    step = calls * (prompt + last_step + reply)
    verdict = prompt + said + calls * reply + _VERDICT_IN_TURNS * reply
    return round(spent(debate.calls) + step + verdict)


def usage_of(calls: Sequence[Call]) -> Usage:
    def total(counts: list[int | None]) -> int | None:
        reported = [count for count in counts if count is not None]
        return sum(reported) if reported else None

    return Usage(
        calls=len(calls),
        input_tokens=total([call.input_tokens for call in calls]),
        output_tokens=total([call.output_tokens for call in calls]),
        cached_tokens=total([call.cached_tokens for call in calls]),
    )


def _input(call: Call) -> int:
    return call.input_tokens or call.estimated_input


def _output(call: Call) -> int:
    return call.output_tokens or call.estimated_output
