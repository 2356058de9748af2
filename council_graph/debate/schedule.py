"""Who speaks next, read from the mode's steps."""

import random
from typing import Literal

from council_graph.debate.convergence import has_settled
from council_graph.debate.modes import Step
from council_graph.debate.record import Debate, Sitting
from council_graph.debate.result import Turn
from council_graph.debate.tally import agreement, blind_turns


def unheard(debate: Debate) -> list[str]:
    """The members of the current sitting who have not spoken in it."""
    sitting = debate.sittings[-1]
    heard = {turn.member for turn in debate.turns_in(sitting) if turn.status == "ok"}
    return [member for member in sitting.turn_ids if member not in heard]


def lacks_quorum(debate: Debate) -> bool:
    sitting = debate.sittings[-1]
    silent = len(unheard(debate))
    if debate.step_of(sitting).solo:
        return False
    return silent > 0 if debate.plan.mode.panel.quorum == "all" else silent * 2 > len(sitting.turn_ids)


def silent_turns(debate: Debate) -> list[Turn]:
    return [turn for turn in debate.turns_in(debate.sittings[-1]) if turn.status == "no_response"]


def why_repeating_ends(debate: Debate) -> Literal["settled", "capped"] | None:
    step = debate.step_of(debate.sittings[-1])
    if not step.repeats:
        return None
    if has_settled(debate):
        return "settled"
    return (
        "capped" if sum(held.step == step.id for held in debate.sittings) >= debate.plan.max_rounds else None
    )


def next_sitting(debate: Debate) -> Sitting | None:
    steps = debate.plan.mode.steps
    if not debate.sittings:
        return _open(debate, steps[0], steps[0].round)
    last = debate.sittings[-1]
    step = debate.step_of(last)
    if step.repeats and not why_repeating_ends(debate):
        return _open(debate, step, last.round + 1)
    following = steps[steps.index(step) + 1 :]
    return _open(debate, following[0], last.round + following[0].round - step.round) if following else None


def _open(debate: Debate, step: Step, round_number: int) -> Sitting:
    speakers = _speakers(debate, step, round_number)
    first = sum(len(sitting.turn_ids) for sitting in debate.sittings) + 1
    # Ids are dealt at random, so that none reveals its member.
    dealer = random.Random(f"{debate.plan.seed}:{first}")
    numbers = dealer.sample(range(first, first + len(speakers)), len(speakers))
    challenger = None
    # One who missed the openings has yet to give its own view, so it cannot be told theirs.
    able = [turn.member for turn in blind_turns(debate) if turn.stance and turn.member in speakers]
    if able and step.sees != "nothing" and _unanimity_unchallenged(debate):
        preferred = [member for member in debate.plan.mode.panel.challengers if member in able]
        challenger = preferred[0] if preferred else dealer.choice(able)
    return Sitting(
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
        member for held in debate.sittings if held.round == round_number for member in held.turn_ids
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
    return agreement(stances) == 1 and not any(sitting.challenger for sitting in debate.sittings)
