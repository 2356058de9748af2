"""Start a new debate from a finished one, with the same panel, options and sources, and new facts."""

from collections.abc import Sequence

from council_graph.debate.modes import Mode
from council_graph.debate.planning import new_run_id, now, number_sources
from council_graph.debate.record import Debate, Earlier
from council_graph.debate.request import SourceText
from council_graph.debate.result import Revisit, Verdict

_NEWS = "new facts"


def reopen(
    debate: Debate, verdict: Verdict, facts: str, files: Sequence[SourceText], how: Mode, limit: int
) -> Debate:
    old = debate.plan
    assert debate.agenda is not None
    policy = old.mode.verdict.model_copy(
        update={
            "instruction": how.verdict.instruction,
            "title": how.verdict.title,
            "sections": [],
            "layout": "verdict",
            "memo": old.mode.verdict.memo and how.verdict.memo,
        }
    )
    last_turns = {seat.id: turn for seat in debate.seats for turn in debate.history(seat.id)[-1:]}
    earlier = Earlier(
        link=Revisit(
            of=old.run_id,
            facts=facts,
            earlier_summary=verdict.summary,
            earlier_recommendation=verdict.recommendation,
            earlier_cruxes=verdict.cruxes,
        ),
        would_overturn=verdict.would_overturn,
        advice=verdict.advice,
        final_turns=[turn.model_copy(update={"id": f"E{turn.id[1:]}"}) for turn in last_turns.values()],
    )
    plan = old.model_copy(
        update={
            "run_id": new_run_id(),
            "created": now(),
            "mode": old.mode.model_copy(update={"steps": how.steps, "verdict": policy}),
            "research": False,
            "earlier": earlier,
        }
    )
    earlier_news = sum(source.name.startswith(_NEWS) for source in debate.sources)
    news = [SourceText(name=f"{_NEWS} {earlier_news + 1}" if earlier_news else _NEWS, text=facts), *files]
    return Debate(
        plan=plan,
        sources=number_sources(news, debate.sources, old.question, limit),
        web_sources=debate.web_sources,
        excerpts=debate.excerpts,
        brief=debate.brief,
        agenda=debate.agenda.model_copy(
            update={"proposal": debate.proposal, "concerns": [], "own_answer": None, "lookups": []}
        ),
        seats=debate.seats,
        questions=debate.questions,
    )
