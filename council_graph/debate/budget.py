"""Count tokens, and foresee the calls to come. The dry run and the token budget read this one forecast."""

from collections.abc import Sequence

from council_graph.debate.agenda import panel_sizes
from council_graph.debate.members import MODERATOR
from council_graph.debate.modes import Step
from council_graph.debate.record import Call, Debate, HeldStep, Plan, Source
from council_graph.debate.result import Turn, Usage
from council_graph.debate.schedule import foresee

# For one reply: the first call, and two repairs.
MOST_CALLS = 3
# Sizes in tokens, a little over a strong model's medians. A short debate's run at about a third.
_INSTRUCTION_TOKENS = 1300
_TURN_TOKENS = 500
_COMPLETE_TURN_TOKENS = 2300
_VERDICT_TOKENS = 1100
_MEMO_VERDICT_TOKENS = 3500
_OWN_ANSWER_TOKENS = 1200
_PAGE_TOKENS = 6000
_LOOKUP_TOKENS = 1500
_ASKING_TOKENS = 150
_SHORT_SHARE = 0.35
_MARGIN = 1.1
_SHOWN = {"steel_man", "argument", "evidence", "findings", "assumptions", "proposal", "crux", "change_reason"}


def estimate_tokens(text: str) -> int:
    """Four bytes a token, with runs of spaces counted once, as tokenizers nearly do."""
    return len(" ".join(text.split()).encode(errors="replace")) // 4


def material_tokens(debate: Debate) -> int:
    return sum(estimate_tokens(source.text) for source in debate.quotable) + picture_tokens(debate.sources)


def picture_tokens(sources: Sequence[Source]) -> int:
    return sum(source.picture.tokens for source in sources if source.picture)


def spent(calls: Sequence[Call]) -> int:
    return sum(_input(call) + _output(call) for call in calls)


def calls_to_come(
    debate: Debate, steps: Sequence[HeldStep], *, worst: bool = False, lookups: int = 0
) -> list[Call]:
    """From where the debate stands, through `steps`, to the verdict.

    With `worst`, every voter dissents, and answers from the asker have the question framed again.
    Whoever may look things up does so `lookups` times, one to a call.
    """
    plan, calls = debate.plan, []
    moderator, turn = plan.model_of(MODERATOR), _usual_turn(plan)
    # The moderator writes it while it frames the question, and reads it again for the verdict.
    own_answer = _OWN_ANSWER_TOKENS if plan.memo else 0
    base = _INSTRUCTION_TOKENS + material_tokens(debate)
    if debate.agenda is None:
        if plan.research and not debate.queries:
            calls.append(_expected(moderator, base, turn // 4))
            base += _PAGE_TOKENS
        if plan.research:
            calls.append(_expected(moderator, base, turn))
        framing = _looking(moderator, base, turn + own_answer, lookups if own_answer or plan.ask else 0)
        calls += framing * (2 if worst and plan.ask else 1)

    said = {seat.id: [_size(turn) for turn in debate.history(seat.id)] for seat in debate.seats}
    for held in steps:
        step, speakers = debate.step_of(held), len(held.turn_ids)
        written = _next_turn(debate, step)
        if plan.lightweight:
            sent = base + (speakers - 1) * _INSTRUCTION_TOKENS + sum(map(sum, said.values()))
            calls += _looking(plan.model_of(""), sent, speakers * written, lookups)
        else:
            for member in held.turn_ids:
                calls += _looking(
                    plan.model_of(member), base + _read_by(member, step, said), written, lookups
                )
        said |= {member: [*said.get(member, []), written] for member in held.turn_ids}

    verdict = _MEMO_VERDICT_TOKENS if plan.memo else _VERDICT_TOKENS * turn // _TURN_TOKENS
    calls += _looking(moderator, base + own_answer + sum(map(sum, said.values())), verdict, lookups)
    if worst and plan.mode.verdict.takes_side:
        voters = {member for held in steps if debate.step_of(held).takes_stance for member in held.turn_ids}
        calls += [
            _expected(plan.model_of(voter), base + sum(said[voter]) + 2 * turn, turn // 3) for voter in voters
        ]
    return calls


def tokens_needed(debate: Debate, held: HeldStep) -> int:
    """What the run will have used after that step and a verdict, going by its calls so far."""
    return round(spent(debate.calls) + _tokens_to_come(debate, [held]))


def tokens_for_lookups(debate: Debate, budget: int, step: str) -> float:
    """One speaker's share of what the budget can spare. Half is kept for later rounds, so none is starved."""
    if debate.inquiry:  # it has the budget to itself, and reads what the moderator read
        return budget - _tokens_to_come(debate, [])
    if step == "moderate":
        return budget - spent(debate.calls) - _tokens_to_come(debate, [])
    held = debate.current_step if debate.steps_held else _opening(debate)
    sharers = 1 + (1 if debate.plan.lightweight else len(held.turn_ids))
    return (budget - tokens_needed(debate, held)) / (2 * sharers)


def room_for_pages(debate: Debate, budget: int) -> float:
    """The tokens of web pages that leave enough for the brief, the framing, one round and a verdict."""
    opening = _opening(debate)
    readers, (rate_in, _) = len(calls_to_come(debate, [opening])), _rates(debate.calls)
    return (budget - tokens_needed(debate, opening)) / (_MARGIN * rate_in * readers)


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


def _opening(debate: Debate) -> HeldStep:
    return foresee(debate, max(panel_sizes(debate.plan)), again=False)[0]


def _tokens_to_come(debate: Debate, steps: Sequence[HeldStep]) -> float:
    rate_in, rate_out = _rates(debate.calls)
    return _MARGIN * sum(_input(c) * rate_in + _output(c) * rate_out for c in calls_to_come(debate, steps))


def _looking(model: str, sent: int, got: int, lookups: int) -> list[Call]:
    """Each call reads all that was looked up before it."""
    sizes = [*[_ASKING_TOKENS] * lookups, got]
    return [_expected(model, sent + made * _LOOKUP_TOKENS, size) for made, size in enumerate(sizes)]


def _expected(model: str, sent: int, got: int) -> Call:
    return Call(model=model, input_tokens=sent, output_tokens=got, estimated_input=sent, estimated_output=got)


def _usual_turn(plan: Plan, complete: bool = False) -> int:
    if plan.short:
        return round(_TURN_TOKENS * _SHORT_SHARE)
    return _COMPLETE_TURN_TOKENS if complete else _TURN_TOKENS


def _next_turn(debate: Debate, step: Step) -> int:
    """Until a turn of this kind has been heard, it may be as long as any other."""
    spoken = debate.spoken()
    alike = [_size(turn) for turn in spoken if debate.step_of(turn).complete == step.complete]
    return max(alike or [*map(_size, spoken), _usual_turn(debate.plan, step.complete)])


def _read_by(member: str, step: Step, said: dict[str, list[int]]) -> int:
    """A member reads all of its own turns, beside those of its peers that the step shows."""
    peers = [sizes for peer, sizes in said.items() if peer != member and step.sees != "nothing"]
    shown = [sizes[-1:] for sizes in peers] if step.sees == "latest" else peers
    return sum(said.get(member, [])) + sum(map(sum, shown))


def _size(turn: Turn) -> int:
    # A finding's evidence repeats its text as a claim, which no model wrote or reads.
    repeated = {"findings": {"__all__": {"evidence": {"__all__": {"claim"}}}}}
    return estimate_tokens(turn.model_dump_json(include=_SHOWN, exclude=repeated))


def _rates(calls: Sequence[Call]) -> tuple[float, float]:
    """Sizes are in our own count. These turn them into the provider's, with its hidden reasoning."""
    return (
        max(sum(map(_input, calls)), 1) / max(sum(call.estimated_input for call in calls), 1),
        max(sum(map(_output, calls)), 1) / max(sum(call.estimated_output for call in calls), 1),
    )


def _input(call: Call) -> int:
    return call.input_tokens or call.estimated_input


def _output(call: Call) -> int:
    return call.output_tokens or call.estimated_output
