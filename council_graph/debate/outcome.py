"""Assemble the `ResultData` of a debate, finished or not."""

from itertools import combinations

from council_graph.debate import convergence, findings, tally
from council_graph.debate.budget import usage_of
from council_graph.debate.members import MODERATOR
from council_graph.debate.record import Debate, Notice
from council_graph.debate.result import ResultData, Seat, SourceRef, Status, Turn
from council_graph.debate.similarity import alike


def conclude(debate: Debate, status: Status | None = None, error: str | None = None) -> ResultData:
    plan, agenda, judgement = debate.plan, debate.agenda, debate.judgement
    notices = [*_absences(debate), *debate.notices]
    notices += [Notice(text=text) for note in debate.notes for text in note.warnings]
    if others := sorted({call.model for call in debate.calls} - set(plan.models.values())):
        notices.append(
            Notice(text=f"The run changed models midway: later calls went to {', '.join(others)}.")
        )
    verdict = judgement.verdict if judgement else None
    if verdict:
        verdict = verdict.model_copy(update={"minority_reports": debate.minority_reports})
    revisit = plan.earlier.link if plan.earlier else None
    if revisit and judgement:
        revisit = revisit.model_copy(
            update={"stands": judgement.stands, "what_changed": judgement.what_changed}
        )
    return ResultData(
        run_id=plan.run_id,
        created=plan.created,
        question=plan.question,
        mode=plan.mode.id,
        depth=plan.depth,
        status=status or ("partial" if any(notice.gap for notice in notices) else "complete"),
        lightweight=plan.lightweight,
        seed=plan.seed,
        topic=agenda.topic if agenda else None,
        domain=agenda.domain if agenda else None,
        proposal=debate.proposal,
        routing=_routing(debate),
        moderator_model=plan.model_of(MODERATOR),
        options=agenda.options if agenda else [],
        members=seats_of(debate),
        sources=[SourceRef(id=source.id, name=source.name, url=source.url) for source in debate.documents],
        brief=debate.brief,
        turns=[turn for held in debate.steps_held for turn in _with_echoes_flagged(debate.turns_in(held))],
        findings=findings.apply_rulings(
            findings.collect(debate.spoken()), judgement.rulings if judgement else []
        ),
        tally=tally.count(debate),
        convergence=convergence.measure(debate),
        confidence_drops=tally.confidence_drops(debate),
        stance_changes=tally.stance_changes(debate),
        verdict=verdict,
        warnings=list(dict.fromkeys(notice.text for notice in notices)),
        usage=usage_of(debate.calls),
        error=error,
        questions=debate.questions,
        notes=debate.notes,
        followups=debate.followups,
        revisit=revisit,
        recalled=plan.recalled,
    )


def seats_of(debate: Debate) -> list[Seat]:
    invented = {member.id for member in debate.agenda.cast} if debate.agenda else set()
    return [
        Seat(
            id=seat.id,
            name=seat.name,
            role=seat.role,
            background=seat.background or seat.focus,
            model=debate.plan.model_of(seat.id),
            emoji=seat.emoji,
            fictional=seat.id in invented,
        )
        for seat in debate.seats
    ]


def _with_echoes_flagged(turns: list[Turn]) -> list[Turn]:
    spoken = [turn for turn in turns if turn.status == "ok"]
    echoes = {turn.id for a, b in combinations(spoken, 2) if alike(a.argument, b.argument) for turn in (a, b)}
    return [t.model_copy(update={"flags": [*t.flags, "duplicate"]}) if t.id in echoes else t for t in turns]


def _absences(debate: Debate) -> list[Notice]:
    notices = []
    for seat in debate.seats:
        missed = [turn for turn in debate.transcript() if turn.member == seat.id and turn.status != "ok"]
        if missed:
            steps = ", ".join(
                f"{turn.title.lower()} ({'step skipped' if debate.step_of(turn).solo else f'round {turn.round}'})"
                for turn in missed
            )
            notices.append(
                Notice(text=f"No response from {seat.id} in {steps}: {missed[-1].error}", gap=True)
            )
    return notices


def _routing(debate: Debate) -> str | None:
    category = debate.agenda.category if debate.agenda else None
    if category is None:
        return None
    members = ", ".join(seat.id for seat in debate.seats)
    return f"{members}, chosen for the topic's category: {category.replace('_', ' ')}."
