"""Bring related past decisions before the council, as sources."""

from dataclasses import replace
from pathlib import Path

from council_graph.config.admission import Admitted
from council_graph.debate.planning import number_sources
from council_graph.debate.record import Notice
from council_graph.debate.request import SourceText
from council_graph.debate.result import ResultData
from council_graph.errors import CouncilInputError
from council_graph.memory.entries import decided
from council_graph.memory.related import related
from council_graph.report.past_decision import past_decision
from council_graph.sources.masking import mask_secrets

# A decision's verdicts, oldest first, by run id: the first, and then its revisits.
Decision = dict[str, ResultData]


def past_decisions(admitted: Admitted, home: Path) -> list[Decision]:
    plan = admitted.debate.plan
    found = [
        {run_id: result for run_id in runs if (result := decided(home, run_id))}
        for runs in related(home, "\n".join([*plan.options, plan.question]))
    ]
    return [decision for decision in found if decision]


def with_recalled(admitted: Admitted, decisions: list[Decision]) -> Admitted:
    debate, settings = admitted.debate.model_copy(deep=True), admitted.settings
    given = list(admitted.request.sources or [])
    for decision in decisions:
        run_id, latest = [*decision.items()][-1]
        name = f"past decision of {latest.created[:10]}, run {run_id}"
        # A run may be older than the masking of secrets.
        text, notes = mask_secrets(past_decision(list(decision.values())), name, settings.api_key)
        source = SourceText(name=name, text=text)
        try:
            sources = number_sources(
                [source], debate.sources, debate.plan.question, settings.max_source_chars
            )
        except CouncilInputError:
            notes = [f"The {name}, was not recalled: it would go over --max-source-chars."]
        else:
            debate.sources, debate.plan.recalled = sources, [*debate.plan.recalled, run_id]
            given.append(source)
        debate.notices += [Notice(text=note) for note in notes]
    return replace(
        admitted, debate=debate, request=admitted.request.model_copy(update={"sources": given or None})
    )
