"""What the moderator is asked for, and what code adds to its answer: checks, dissent and the majority."""

import re
from datetime import date
from typing import Any, Literal

from council_graph.debate import findings, tally
from council_graph.debate.evidence import check_evidence, evidence_flags
from council_graph.debate.record import Debate, Judgement, Ruling
from council_graph.debate.replies import Form, Line, Stance, VerdictReply, keyed, several
from council_graph.debate.result import OTHER, Concern, Evidence, Position, Reason, Verdict, VerdictSection
from council_graph.debate.rules import citable
from council_graph.debate.sums import repeats

MINORITY_CONFIDENCE = 4


def concerns_by_id(debate: Debate) -> dict[str, str]:
    return {f"C{n}": text for n, text in enumerate(debate.agenda.concerns if debate.agenda else [], 1)}


def verdict_form(debate: Debate) -> Form[VerdictReply]:
    policy = debate.plan.mode.verdict
    raised = [finding.id for finding in findings.collect(debate.spoken())]
    fields = {"reasons", "evidence", "insight", "summary", "confidence", "next_steps"}
    fields |= {"review_on", "rewordings"}
    types: dict[str, Any] = {}
    if debate.plan.memo:
        fields |= {"comparison", "advice"}
    if raised:
        fields |= {"rulings"} if debate.plan.short else {"rulings", "covered"}
    if concerns := concerns_by_id(debate):
        types["concerns"] = keyed(*((concern_id, Line) for concern_id in concerns))
    if policy.sections:
        types["sections"] = keyed(
            *((s.id, several(Line, 0, s.most, min(s.most, 2))) for s in policy.sections)
        )
    if policy.takes_side:
        fields |= {"outcome", "recommendation", "against_majority", "would_overturn"}
        if debate.plan.short:
            # A small model says "need_fact" while its own summary decides.
            types |= {"outcome": Literal["decided"], "recommendation": Stance}
        if OTHER in tally.count(debate).final:
            fields.add("adopts")
    if debate.plan.earlier:
        fields |= {"what_changed", "stands"}
    if debate.open_questions and (debate.plan.earlier or not all(note.answers for note in debate.notes)):
        fields.add("unanswered")
    choices = {
        "questions": [*debate.open_questions],
        "stances": debate.stances,
        "sources": citable(debate),
        "turns": sorted((turn.id for turn in debate.spoken()), key=lambda turn_id: int(turn_id[1:])),
        "findings": raised,
    }
    return Form(VerdictReply, frozenset(fields | set(types)), choices, types)


def judge(debate: Debate, reply: VerdictReply) -> Judgement:
    policy, sources = debate.plan.mode.verdict, debate.checkable
    recommendation = reply.recommendation
    evidence = check_evidence(reply.evidence, sources, debate.questions)
    majority = tally.majority(tally.count(debate).final)
    against_majority = bool(recommendation and majority and recommendation != majority)
    prose = [
        reply.advice,
        *(reply.summary, reply.insight, reply.would_overturn, reply.against_majority, reply.what_changed),
        *(*reply.next_steps, *(reason.text for reason in reply.reasons), *(reply.concerns or {}).values()),
        *(point for points in (reply.sections or {}).values() for point in points),
    ]
    verdict = Verdict(
        outcome=(reply.outcome if recommendation else "need_fact") if policy.takes_side else "no_side",
        recommendation=recommendation,
        confidence=reply.confidence,
        summary=reply.summary,
        advice=reply.advice or None,
        next_steps=reply.next_steps,
        review_on=_date_in(reply.review_on or ""),
        rewordings=reply.rewordings or [],
        dissenters=_dissenters(debate, reply, majority) if policy.takes_side else [],
        minority_reports=[],
        title=policy.title,
        layout=policy.layout,
        reasons=[
            Reason(text=reason.text, turns=list(dict.fromkeys(reason.turns))) for reason in reply.reasons
        ],
        insight=reply.insight,
        would_overturn=reply.would_overturn,
        concerns=[
            Concern(concern=text, answer=reply.concerns[key]) for key, text in concerns_by_id(debate).items()
        ],
        sections=[
            VerdictSection(
                id=s.id, title=s.title, points=reply.sections[s.id], ranked=s.ranked, below=s.below
            )
            for s in policy.sections
        ],
        evidence=evidence,
        unverified=[
            *(item for item in evidence if item.check not in ("quoted", "computed")),
            *_misquoted(debate, reply, evidence),
            *_miscalculated(debate, reply, evidence, " ".join(filter(None, prose))),
        ],
        covered_findings=reply.covered or [],
        cruxes=tally.final_positions(debate),
        against_majority=against_majority,
        against_majority_reason=(reply.against_majority or None) if against_majority else None,
        flags=evidence_flags(evidence, prose, sources),
    )
    earlier = debate.plan.earlier
    return Judgement(
        verdict=verdict,
        rulings=[Ruling(**dict(ruled)) for ruled in reply.rulings or [] if ruled.status != "open"],
        # A verdict that now recommends something else does not stand, whatever the moderator calls it.
        stands=reply.stands and recommendation == earlier.link.earlier_recommendation if earlier else None,
        what_changed=reply.what_changed,
    )


def minority(debate: Debate) -> list[str]:
    """The dissenters who file a minority report."""
    dissenters = debate.judgement.verdict.dissenters if debate.judgement else []
    return [position.member for position in dissenters if position.confidence <= MINORITY_CONFIDENCE]


def _date_in(written: str) -> str | None:
    """A date that cannot be read is not worth asking again for."""
    found = re.search(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)", written)
    try:
        return date(*map(int, found.groups())).isoformat() if found else None
    except ValueError:
        return None


def _misquoted(debate: Debate, reply: VerdictReply, own: list[Evidence]) -> list[Evidence]:
    """Quotes that are in no source, from the turns that the verdict's reasons cite."""
    cited = {turn_id for reason in reply.reasons for turn_id in reason.turns}
    items = (item for turn in debate.spoken() if turn.id in cited for item in turn.evidence)
    listed = {item.quote for item in own}
    return list({i.quote: i for i in items if i.check == "not_found" and i.quote not in listed}.values())


def _miscalculated(debate: Debate, reply: VerdictReply, own: list[Evidence], prose: str) -> list[Evidence]:
    """Wrong sums in the turns that the verdict's reasons cite, if it repeats their figures."""
    cited = {turn_id for reason in reply.reasons for turn_id in reason.turns}
    items = (item for turn in debate.spoken() if turn.id in cited for item in turn.evidence)
    wrong = {item.value: item for item in items if item.check == "miscalculated" and repeats(prose, item)}
    checked = {item.value for item in own if item.result is not None}
    return [item for value, item in wrong.items() if value not in checked]


def _dissenters(debate: Debate, reply: VerdictReply, majority: str | None) -> list[Position]:
    """A verdict that waits for a fact, and leans no way, leaves the members' own split to report."""
    prevailing = reply.recommendation or majority
    # Alternatives differ from each other, so only one that the moderator adopts is not dissent.
    adopted = {turn.member for turn in debate.spoken() if turn.id in (reply.adopts or [])}
    return [
        position
        for position in tally.final_positions(debate)
        if (position.member not in adopted if position.stance == OTHER else position.stance != prevailing)
    ]
