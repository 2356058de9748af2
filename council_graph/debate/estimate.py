"""What a debate would take, worked out without making a call."""

from pydantic import BaseModel

from council_graph.asking.ask import MOST_CALLS
from council_graph.debate.agenda import panel_sizes
from council_graph.debate.budget import (
    INSTRUCTION_TOKENS,
    MARGIN,
    estimate_tokens,
    own_answer_tokens,
    turn_tokens,
    verdict_tokens,
)
from council_graph.debate.members import MODERATOR
from council_graph.debate.modes import Step
from council_graph.debate.pricing import Billed, price
from council_graph.debate.record import Debate, Plan
from council_graph.debate.replies import TURN_FIELDS

# An assumed size in tokens.
_WEB_PAGES = 6000


class Range(BaseModel):
    least: int
    most: int


class Estimate(BaseModel):
    """`least` is a panel that settles at once; `most` runs to the cap, with minority reports and no repairs."""

    mode: str
    depth: str
    model: str
    research: bool
    members: Range
    rounds: Range
    calls: Range
    most_calls_with_repairs: int
    tokens: Range
    cost_usd: dict[str, float] | None
    # One step of the largest panel and a verdict, with the margin that a real run keeps.
    least_budget: int
    warnings: list[str] = []


def estimate(debate: Debate) -> Estimate:
    plan = debate.plan
    fewest, most = panel_sizes(plan)
    low, high = (
        _calls(debate, fewest, 1, minority=False),
        _calls(debate, most, plan.max_rounds, minority=True),
    )
    shortest = _calls(debate, most, 1, minority=False, steps=1)
    rounds = len({step.round for step in plan.mode.steps if step.round})
    extra_rounds = sum(plan.max_rounds - 1 for step in plan.mode.steps if step.repeats)
    cheapest, dearest = (price(Billed(*call) for call in calls) for calls in (low, high))
    return Estimate(
        mode=plan.mode.id,
        depth=plan.depth,
        model=plan.model_of(""),
        research=plan.research,
        members=Range(least=fewest, most=most),
        rounds=Range(least=rounds, most=rounds + extra_rounds),
        calls=Range(least=len(low), most=len(high)),
        most_calls_with_repairs=len(high) * MOST_CALLS,
        tokens=Range(
            least=sum(sent + got for _, sent, got in low), most=sum(sent + got for _, sent, got in high)
        ),
        cost_usd=None if cheapest is None or dearest is None else {"least": cheapest, "most": dearest},
        least_budget=round(MARGIN * sum(sent + got for _, sent, got in shortest)),
    )


def _calls(
    debate: Debate, size: int, repeats: int, minority: bool, steps: int | None = None
) -> list[tuple[str, int, int]]:
    plan = debate.plan
    turn, moderator = turn_tokens(plan), plan.model_of(MODERATOR)
    base = INSTRUCTION_TOKENS + sum(estimate_tokens(source.text) for source in debate.quotable)
    models = (
        [plan.model_of(member.id) for member in plan.members] if plan.named else [plan.model_of("")] * size
    )
    calls = []
    if plan.research:
        calls += [(moderator, base, turn // 4), (moderator, base + _WEB_PAGES, turn)]
        base += _WEB_PAGES
    calls.append((moderator, base, turn + own_answer_tokens(plan)))
    said: list[int] = []
    # A member reads all of its own turns, beside those of its peers that the step shows.
    own = 0
    for step in plan.mode.steps[:steps]:
        for _ in range(repeats if step.repeats else 1):
            speakers, written = _speakers(plan, step, size), turn_tokens(plan, step)
            latest = min(own + sum(said[-size:][1:]), sum(said))
            read = {"nothing": own, "latest": latest}.get(step.sees, sum(said))
            if plan.lightweight:
                calls.append((plan.model_of(""), base + sum(said) + speakers * turn, speakers * written))
            else:
                calls += [(model, base + read, written) for model in models[:speakers]]
            said += [written] * speakers
            own += 0 if step.solo else written
    calls.append((moderator, base + own_answer_tokens(plan) + sum(said), verdict_tokens(plan)))
    if minority and plan.mode.verdict.takes_side:
        voters = max(
            _speakers(plan, step, size) for step in plan.mode.steps if "stance" in TURN_FIELDS[step.reply]
        )
        calls += [(model, base + own + 2 * turn, turn // 3) for model in models[:voters]]
    return calls


def _speakers(plan: Plan, step: Step, size: int) -> int:
    if step.speakers != "others":
        return 1 if step.solo else size
    solos = sum(other.solo for other in plan.mode.steps if other.round == step.round)
    return size - solos if size > solos else size
