"""Who speaks next, read from the mode's steps."""

import random
from typing import Literal

from council_graph.debate.convergence import has_settled
from council_graph.debate.members import Member
from council_graph.debate.modes import Step
from council_graph.debate.record import Debate, HeldStep
from council_graph.debate.result import Turn
from council_graph.debate.tally import agreement, blind_turns


def unheard(debate: Debate) -> list[str]:
    """The members of the current step who have not spoken in it."""
    held = debate.current_step
    heard = {turn.member for turn in debate.turns_in(held) if turn.status == "ok"}
    return [member for member in held.turn_ids if member not in heard]


def lacks_quorum(debate: Debate) -> bool:
    held = debate.current_step
    silent = len(unheard(debate))
    if debate.step_of(held).solo:
        return False
    return silent > 0 if debate.plan.mode.panel.quorum == "all" else silent * 2 > len(held.turn_ids)


def silent_turns(debate: Debate) -> list[Turn]:
    return [turn for turn in debate.turns_in(debate.current_step) if turn.status == "no_response"]


def why_repeating_ends(debate: Debate) -> Literal["settled", "capped"] | None:
    step = debate.step_of(debate.current_step)
    if not step.repeats:
        return None
    if has_settled(debate):
        return "settled"
    return "capped" if _times_held(debate) >= debate.plan.max_rounds else None


def next_step(debate: Debate, *, again: bool = False) -> HeldStep | None:
    """With `again`, a step that repeats is held once more, as far as its cap allows."""
    steps = debate.plan.mode.steps
    if not debate.steps_held:
        return _open(debate, steps[0], steps[0].round)
    last = debate.current_step
    step = debate.step_of(last)
    if again and step.repeats and _times_held(debate) < debate.plan.max_rounds:
        return _open(debate, step, last.round + 1)
    following = steps[steps.index(step) + 1 :]
    return _open(debate, following[0], last.round + following[0].round - step.round) if following else None


def foresee(debate: Debate, size: int, *, again: bool) -> list[HeldStep]:
    """Every step that a panel of `size` would hold, before that panel is known."""
    unknown = [Member(id=str(number), name="", role="") for number in range(size)]
    seats = [*debate.plan.members, *unknown][:size]
    imagined = debate.model_copy(update={"seats": seats, "steps_held": []})
    while held := next_step(imagined, again=again):
        imagined.steps_held.append(held)
    return imagined.steps_held


def _times_held(debate: Debate) -> int:
    return sum(held.step == debate.current_step.step for held in debate.steps_held)


def _open(debate: Debate, step: Step, round_number: int) -> HeldStep:
    speakers = _speakers(debate, step, round_number)
    first = sum(len(held.turn_ids) for held in debate.steps_held) + 1
    # Ids are dealt at random, so that none reveals its member.
    dealer = random.Random(f"{debate.plan.seed}:{first}")
    numbers = dealer.sample(range(first, first + len(speakers)), len(speakers))
    challenger = None
    # One who missed the openings has yet to give its own view, so it cannot be told theirs.
    able = [turn.member for turn in blind_turns(debate) if turn.stance and turn.member in speakers]
    if able and step.sees != "nothing" and _unanimity_unchallenged(debate):
        preferred = [member for member in debate.plan.mode.panel.challengers if member in able]
        challenger = preferred[0] if preferred else dealer.choice(able)
    return HeldStep(
        step=step.id,
        round=round_number,
        turn_ids={member: f"T{number}" for member, number in zip(speakers, numbers, strict=True)},
        challenger=challenger,
    )


def _speakers(debate: Debate, step: Step, round_number: int) -> list[str]:
    seated = [seat.id for seat in debate.seats]
    if step.speakers == "all":
        return seated
    if step.speakers in seated:
        return [step.speakers]
    this_round = [
        member for held in debate.steps_held if held.round == round_number for member in held.turn_ids
    ]
    fresh = [member for member in seated if member not in this_round]
    if step.speakers == "others":
        return fresh or seated
    # The role is not seated: it goes to the next seat that has no part of its own in this round.
    cast = {other.speakers for other in debate.plan.mode.steps if other.round == step.round}
    free = [member for member in fresh if member not in cast] or fresh
    return [free[0] if free else seated[len(this_round) % len(seated)]]


def _unanimity_unchallenged(debate: Debate) -> bool:
    stances = [turn.stance for turn in blind_turns(debate) if turn.stance]
    return agreement(stances) == 1 and not any(held.challenger for held in debate.steps_held)
