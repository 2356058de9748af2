"""Each member's stance and confidence by round, as a grid of points for the page to draw."""

from dataclasses import dataclass

from council_graph.debate.result import ResultData, Seat, Turn

# In pixels from the top of a member's lane.
_MOST_SURE, _A_POINT = 28, 4


@dataclass(frozen=True)
class Point:
    """`turn` is None where the member was not asked. `left` and `right` are where its line meets the next cell."""

    turn: Turn | None
    y: float | None
    left: float | None
    right: float | None
    moved_from: str | None
    dropped_by: int | None


@dataclass(frozen=True)
class Chart:
    rounds: list[tuple[int, str | None]]
    lanes: list[tuple[Seat, list[Point]]]


def chart_of(result: ResultData) -> Chart | None:
    # A premortem, in round 0, has neither a stance nor a confidence.
    numbers = sorted({turn.round for turn in result.turns if turn.round})
    if not any(turn.confidence for turn in result.turns):
        return None
    titles = [{turn.title for turn in result.turns if turn.round == number} for number in numbers]
    rounds = [(n, held.pop() if len(held) == 1 else None) for n, held in zip(numbers, titles, strict=True)]
    return Chart(rounds, [(seat, _lane(result, seat, numbers)) for seat in result.members])


def _lane(result: ResultData, seat: Seat, rounds: list[int]) -> list[Point]:
    spoken = {turn.round: turn for turn in result.turns if turn.member == seat.id}
    moves = {move.round: move.before for move in result.stance_changes if move.member == seat.id}
    drops = {d.round: d.before - d.after for d in result.confidence_drops if d.member == seat.id}
    heights = [None, *(_height(spoken.get(number)) for number in rounds), None]
    return [
        Point(spoken.get(n), y, _halfway(before, y), _halfway(y, after), moves.get(n), drops.get(n))
        for n, before, y, after in zip(rounds, heights, heights[1:], heights[2:], strict=False)
    ]


def _height(turn: Turn | None) -> float | None:
    return _MOST_SURE + (10 - turn.confidence) * _A_POINT if turn and turn.confidence else None


def _halfway(one: float | None, other: float | None) -> float | None:
    return (one + other) / 2 if one and other else None
