"""`--dry-run`: the plan and its cost. It needs no key, and writes nothing."""

from argparse import Namespace

from council_graph.cli.output import deliver
from council_graph.config.admission import Admitted
from council_graph.debate.estimate import Estimate, Range, estimate
from council_graph.report.details import dollars
from council_graph.report.text import blocks, bullets, inline
from council_graph.speakers.lineup import planned_labels


def dry_run(admitted: Admitted, flags: Namespace) -> int:
    debate, settings = admitted.debate, admitted.settings
    planned = estimate(
        debate.on_models(planned_labels(settings)), settings.max_lookups if settings.explore else 0
    )
    notes = [notice.text for notice in debate.notices]
    if (budget := settings.token_budget) and budget < planned.least_budget:
        needed = f"one round and a verdict take about {planned.least_budget:,}"
        notes.append(f"The token budget of {budget:,} may give no verdict: {needed}.")
    elif budget and budget < planned.tokens.most:
        notes.append(f"The token budget of {budget:,} may end the rounds early, which this plan leaves out.")
    planned.warnings = notes
    text = blocks(_describe(planned), *(f"> {inline(note)}" for note in notes))
    deliver(planned.model_dump_json(indent=2) if flags.format == "json" else text, flags)
    return 0


def _cost(planned: Estimate) -> str:
    cost, agents = planned.cost_usd, [model for model in planned.models if model.startswith("agent:")]
    priced = f"about {dollars(cost['least'])} to {dollars(cost['most'])}" if cost else "no list price"
    if not agents:
        return priced if cost else f"{priced} for this model"
    plans = "agents' calls count against your own plans, or the keys that they are set up with"
    return plans if agents == planned.models else f"{plans}; {priced} for the other models"


def _describe(planned: Estimate) -> str:
    def span(amount: Range) -> str:
        return f"{amount.least:,}" if amount.least == amount.most else f"{amount.least:,} to {amount.most:,}"

    lines = [
        f"Mode: {inline(planned.mode)}, depth: {inline(planned.depth)}"
        + (", with research" if planned.research else ""),
        f"Model{'s' * (len(planned.models) > 1)}: {inline(', '.join(planned.models))}",
        f"Members: {span(planned.members)}",
        f"Rounds: {span(planned.rounds)}",
        f"Calls: {span(planned.calls)}, or {planned.most_calls_with_repairs} if every reply needed two repairs",
        f"Tokens: about {span(planned.tokens)}, not counting a model's hidden reasoning",
        f"Cost: {_cost(planned)}",
    ]
    if planned.max_lookups:
        lines.append(
            f"Look-ups: up to {planned.max_lookups} a turn. The higher figures make them all, one to a call, "
            "with no prompt cache; --max-lookups lowers them"
        )
    return blocks("Dry run: no call was made.", bullets(lines))
