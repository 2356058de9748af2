"""Count tokens, and foresee whether one more step still leaves enough for the verdict."""

from collections.abc import Sequence

from council_graph.debate.agenda import panel_sizes
from council_graph.debate.record import Call, Debate, Sitting
from council_graph.debate.result import Usage

# Assumed sizes in tokens, for want of measured ones. A short debate's turns run at about a third.
INSTRUCTION_TOKENS = 1300
TURN_TOKENS = 480
SHORT_SHARE = 0.35
_VERDICT_IN_TURNS = 2
# After the searches: the brief, the framing and the verdict.
_MODERATOR_CALLS = 3
MARGIN = 1.1
_SHOWN = {"steel_man", "argument", "evidence", "findings", "assumptions", "proposal", "crux", "change_reason"}


def estimate_tokens(text: str) -> int:
    """Four bytes a token, with runs of spaces counted once, as tokenizers nearly do."""
    return len(" ".join(text.split()).encode(errors="replace")) // 4


def spent(calls: Sequence[Call]) -> int:
    return sum(_input(call) + _output(call) for call in calls)


def tokens_needed(debate: Debate, sitting: Sitting) -> int:
    """What the run will have used after `sitting` and a verdict, going by its calls so far."""
    if not debate.calls:
        return 0
    plan, calls = debate.plan, debate.calls
    share = SHORT_SHARE if plan.short else 1
    rate_in, rate_out = _rates(calls)

    said = [estimate_tokens(turn.model_dump_json(include=_SHOWN)) for turn in debate.spoken()]
    turn = max(said, default=TURN_TOKENS * share)
    speakers = len(sitting.turn_ids)
    material = sum(estimate_tokens(source.text) for source in debate.quotable)
    # A member reads its peers' latest turns and all of its own.
    latest = min(sum(said), (len(debate.seats) + len(debate.sittings)) * turn)
    read = {"nothing": len(debate.sittings) * turn, "latest": latest}
    shared = material + read.get(debate.step_of(sitting).sees, sum(said))
    step = (1 if plan.lightweight else speakers) * shared + speakers * INSTRUCTION_TOKENS
    verdict = material + INSTRUCTION_TOKENS + sum(said) + speakers * turn
    written = speakers * turn + _VERDICT_IN_TURNS * turn
    return round(spent(calls) + MARGIN * ((step + verdict) * rate_in + written * rate_out))


def room_for_pages(debate: Debate, budget: int) -> float:
    """The tokens of web pages that leave enough for the brief, the framing, one round and a verdict."""
    plan, (rate_in, rate_out) = debate.plan, _rates(debate.calls)
    turn = TURN_TOKENS * (SHORT_SHARE if plan.short else 1)
    _, speakers = panel_sizes(plan)
    readers = _MODERATOR_CALLS + (1 if plan.lightweight else speakers)
    material = sum(estimate_tokens(source.text) for source in debate.quotable)
    sent = readers * material + (_MODERATOR_CALLS + speakers) * INSTRUCTION_TOKENS + speakers * turn
    written = (speakers + _MODERATOR_CALLS - 1 + _VERDICT_IN_TURNS) * turn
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
