"""What a debate would take, worked out without making a call."""

from pydantic import BaseModel

from council_graph.debate.agenda import panel_sizes
from council_graph.debate.budget import MOST_CALLS, calls_to_come, spent, tokens_needed
from council_graph.debate.dealing import deal
from council_graph.debate.pricing import price
from council_graph.debate.record import Debate, HeldStep
from council_graph.debate.schedule import foresee


class Range(BaseModel):
    least: int
    most: int


class Estimate(BaseModel):
    """`least` is a panel that settles at once; `most` runs to the cap, with minority reports and no repairs."""

    mode: str
    depth: str
    model: str
    # Of every seat, each once.
    models: list[str]
    research: bool
    members: Range
    rounds: Range
    calls: Range
    most_calls_with_repairs: int
    tokens: Range
    cost_usd: dict[str, float] | None
    # One step of the largest panel and a verdict, with the margin that a real run keeps.
    least_budget: int
    # In one turn. `most` makes them all, one to a call; `least` makes none.
    max_lookups: int = 0
    warnings: list[str] = []


def estimate(debate: Debate, lookups: int = 0) -> Estimate:
    plan = debate.plan
    fewest, most = panel_sizes(plan)
    shortest, longest = foresee(debate, fewest, again=False), foresee(debate, most, again=True)
    panel = dict.fromkeys(member for held in longest for member in held.turn_ids)
    debate = debate.on_models(deal(plan.models, panel))
    low, high = (
        calls_to_come(debate, shortest),
        calls_to_come(debate, longest, worst=True, lookups=lookups),
    )
    replies = len(calls_to_come(debate, longest, worst=True))
    cheapest, dearest = price(low), price(high)
    return Estimate(
        mode=plan.mode.id,
        depth=plan.depth,
        model=plan.model_of(""),
        models=list(dict.fromkeys(plan.models.values())),
        research=plan.research,
        members=Range(least=fewest, most=most),
        rounds=Range(least=_rounds(shortest), most=_rounds(longest)),
        calls=Range(least=len(low), most=len(high)),
        most_calls_with_repairs=len(high) + replies * (MOST_CALLS - 1),
        tokens=Range(least=spent(low), most=spent(high)),
        cost_usd=None if cheapest is None or dearest is None else {"least": cheapest, "most": dearest},
        least_budget=tokens_needed(debate, longest[0]),
        max_lookups=lookups,
    )


def _rounds(steps: list[HeldStep]) -> int:
    return len({held.round for held in steps if held.round})
