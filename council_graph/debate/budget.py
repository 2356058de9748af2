"""Count tokens, and foresee whether one more step still leaves enough for the verdict."""

from collections.abc import Sequence

from council_graph.debate.agenda import panel_sizes
from council_graph.debate.modes import Step
from council_graph.debate.record import Call, Debate, Plan, Sitting
from council_graph.debate.result import Turn, Usage

# Sizes in tokens, a little over a strong model's medians. A short debate's run at about a third.
INSTRUCTION_TOKENS = 1300
_TURN_TOKENS = 500
_COMPLETE_TURN_TOKENS = 2300
_VERDICT_TOKENS = 1100
_MEMO_VERDICT_TOKENS = 3500
_OWN_ANSWER_TOKENS = 1200
_SHORT_SHARE = 0.35
# After the searches: the brief, the framing and the verdict.
_MODERATOR_CALLS = 3
MARGIN = 1.1
_SHOWN = {"steel_man", "argument", "evidence", "findings", "assumptions", "proposal", "crux", "change_reason"}


def estimate_tokens(text: str) -> int:
    """Four bytes a token, with runs of spaces counted once, as tokenizers nearly do."""
    return len(" ".join(text.split()).encode(errors="replace")) // 4


def turn_tokens(plan: Plan, step: Step | None = None) -> int:
    if plan.short:
        return round(_TURN_TOKENS * _SHORT_SHARE)
    return _COMPLETE_TURN_TOKENS if step and step.complete else _TURN_TOKENS


def verdict_tokens(plan: Plan) -> int:
    return _MEMO_VERDICT_TOKENS if plan.memo else round(_VERDICT_TOKENS * (_SHORT_SHARE if plan.short else 1))


def own_answer_tokens(plan: Plan) -> int:
    """The moderator writes it while it frames the question, and reads it again for the verdict."""
    return _OWN_ANSWER_TOKENS if plan.memo else 0


def spent(calls: Sequence[Call]) -> int:
    return sum(_input(call) + _output(call) for call in calls)


def tokens_needed(debate: Debate, sitting: Sitting) -> int:
    """What the run will have used after `sitting` and a verdict, going by its calls so far."""
    if not debate.calls:
        return 0
    plan, calls, coming = debate.plan, debate.calls, debate.step_of(sitting)
    rate_in, rate_out = _rates(calls)

    said = [_size(turn) for turn in debate.spoken()]
    alike = [_size(turn) for turn in debate.spoken() if debate.step_of(turn).complete == coming.complete]
    # Until a turn of this kind has been heard, it may be as long as any other.
    turn = max(alike or [*said, turn_tokens(plan, coming)])
    speakers = len(sitting.turn_ids)
    material = sum(estimate_tokens(source.text) for source in debate.quotable)
    # A member reads its peers' latest turns and all of its own.
    own = max((sum(map(_size, debate.history(seat.id))) for seat in debate.seats), default=0)
    latest = {turn.member: _size(turn) for turn in debate.spoken()}
    read = {"nothing": own, "latest": min(sum(said), own + sum(latest.values()))}
    shared = material + (sum(said) if plan.lightweight else read.get(coming.sees, sum(said)))
    step = (1 if plan.lightweight else speakers) * shared + speakers * INSTRUCTION_TOKENS
    verdict = material + INSTRUCTION_TOKENS + own_answer_tokens(plan) + sum(said) + speakers * turn
    written = speakers * turn + verdict_tokens(plan)
    return round(spent(calls) + MARGIN * ((step + verdict) * rate_in + written * rate_out))


def room_for_pages(debate: Debate, budget: int) -> float:
    """The tokens of web pages that leave enough for the brief, the framing, one round and a verdict."""
    plan, (rate_in, rate_out) = debate.plan, _rates(debate.calls)
    turn = turn_tokens(plan, plan.mode.steps[0])
    _, speakers = panel_sizes(plan)
    readers = _MODERATOR_CALLS + (1 if plan.lightweight else speakers)
    material = sum(estimate_tokens(source.text) for source in debate.quotable)
    sent = readers * material + (_MODERATOR_CALLS + speakers) * INSTRUCTION_TOKENS + speakers * turn
    written = speakers * turn + (_MODERATOR_CALLS - 1) * turn_tokens(plan) + verdict_tokens(plan)
    sent, written = sent + own_answer_tokens(plan), written + own_answer_tokens(plan)
    left = (budget - spent(debate.calls)) / MARGIN - sent * rate_in - written * rate_out
    return left / rate_in / readers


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


def _size(turn: Turn) -> int:
    # A finding's evidence repeats its text as a claim, which no model wrote or reads.
    repeated = {"findings": {"__all__": {"evidence": {"__all__": {"claim"}}}}}
    return estimate_tokens(turn.model_dump_json(include=_SHOWN, exclude=repeated))


def _rates(calls: Sequence[Call]) -> tuple[float, float]:
    """Sizes are in our own count. These turn them into the provider's, with its hidden reasoning."""
    return (
        sum(map(_input, calls)) / max(sum(call.estimated_input for call in calls), 1),
        sum(map(_output, calls)) / max(sum(call.estimated_output for call in calls), 1),
    )


def _input(call: Call) -> int:
    return call.input_tokens or call.estimated_input


def _output(call: Call) -> int:
    return call.output_tokens or call.estimated_output
