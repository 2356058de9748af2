"""Count the stances. Nothing here comes from a model's prose."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise

from council_graph.debate.record import Debate
from council_graph.debate.result import (
    NOTABLE_DROP,
    OTHER,
    ConfidenceDrop,
    Position,
    StanceChange,
    Tally,
    Turn,
)


def agreement(stances: Sequence[str]) -> float | None:
    """The share of pairs with one stance. Two members with their own alternatives do not agree."""
    pairs = list(combinations(stances, 2))
    return sum(a == b != OTHER for a, b in pairs) / len(pairs) if pairs else None


def final_turns(debate: Debate) -> list[Turn]:
    """Each member's turn in the last step that asked it, silent or not."""
    return list({turn.member: turn for turn in debate.transcript()}.values())


def blind_turns(debate: Debate) -> list[Turn]:
    for held in debate.steps_held:
        step = debate.step_of(held)
        if step.sees == "nothing" and step.takes_stance:
            return debate.turns_in(held)
    return []


def final_positions(debate: Debate) -> list[Position]:
    return [
        Position.model_validate(turn, from_attributes=True) for turn in final_turns(debate) if turn.stance
    ]


def count(debate: Debate) -> Tally:
    final = final_turns(debate)
    return Tally(
        blind=_by_stance(blind_turns(debate)),
        final=_by_stance(final),
        no_response=[turn.member for turn in final if turn.status == "no_response"],
    )


def majority(counts: dict[str, int]) -> str | None:
    """The stance with more votes than any other, if there is one."""
    votes = sorted((1 if stance == OTHER else n, stance) for stance, n in counts.items())
    if not votes or votes[-1][1] == OTHER or (len(votes) > 1 and votes[-1][0] == votes[-2][0]):
        return None
    return votes[-1][1]


def confidence_drops(debate: Debate) -> list[ConfidenceDrop]:
    return [
        ConfidenceDrop(
            member=now.member,
            round=now.round,
            before=before.confidence,
            after=now.confidence,
            reason=now.change_reason,
            turn=now.id,
        )
        for before, now in _successive(debate, "confidence")
        if before.confidence and now.confidence and before.confidence - now.confidence >= NOTABLE_DROP
    ]


def stance_changes(debate: Debate) -> list[StanceChange]:
    return [
        StanceChange(
            member=now.member,
            round=now.round,
            before=before.stance,
            after=now.stance,
            changed_by=now.changed_by,
            reason=now.change_reason,
            turn=now.id,
        )
        for before, now in _successive(debate, "stance")
        if before.stance and now.stance and before.stance != now.stance
    ]


def _successive(debate: Debate, having: str) -> Iterator[tuple[Turn, Turn]]:
    for seat in debate.seats:
        yield from pairwise(turn for turn in debate.history(seat.id) if getattr(turn, having))


def _by_stance(turns: Iterable[Turn]) -> dict[str, int]:
    return dict(Counter(turn.stance for turn in turns if turn.stance).most_common())
