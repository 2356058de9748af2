"""The council's rival: one call, with the same material and standards, and a verdict of the same form."""

from typing import Annotated, Literal

from pydantic import Field

from council_graph.debate.agenda import set_agenda
from council_graph.debate.budget import usage_of
from council_graph.debate.outcome import conclude
from council_graph.debate.record import Call, Debate
from council_graph.debate.replies import (
    Citations,
    Confidence,
    Form,
    Line,
    MapReply,
    Paragraphs,
    Raised,
    Reasoned,
    Reply,
    Stance,
    VerdictReply,
    bound,
    keyed,
    several,
)
from council_graph.debate.result import Finding, ResultData, Tally
from council_graph.debate.rules import citable
from council_graph.debate.verdict import judge

# The verdict's reasons are asked for as a section, since they have no turns to cite.
_WHY = "why"


class SingleReply(Reply):
    argument: Paragraphs
    findings: Annotated[list[Raised], bound(25, 5)] = Field(default_factory=list)
    evidence: Citations = Field(default_factory=list)
    insight: Line
    sections: dict[str, list[Line]]
    summary: Line
    outcome: Literal["decided", "need_fact"]
    recommendation: Stance | None
    confidence: Confidence
    would_overturn: Line
    next_steps: Annotated[list[Line], bound(3, 2, least=1)]


def alone(debate: Debate) -> Debate:
    """The same case and ballot, with nobody seated."""
    plan = debate.plan.model_copy(update={"members": [], "named": True})
    framing = Form(MapReply, frozenset({"concerns"})).read({})
    framing.domain = framing.neutral_question = plan.question
    return debate.model_copy(update={"plan": plan, "agenda": set_agenda(plan, framing)})


def single_form(debate: Debate) -> Form[SingleReply]:
    sections = [(s.id, several(Line, 0, s.most, min(s.most, 2))) for s in debate.plan.mode.verdict.sections]
    return Form(
        SingleReply,
        frozenset(SingleReply.model_fields),
        {"stances": debate.stances, "sources": citable(debate)},
        {"sections": keyed((_WHY, several(Line, 1, 3, 2)), *sections)},
    )


def single_result(debate: Debate, reply: SingleReply, calls: list[Call]) -> ResultData:
    """As a council's result, so that the same code checks its quotes and renders its verdict."""
    reasons = [Reasoned.model_construct(text=text, turns=[]) for text in reply.sections[_WHY]]
    values = {**dict.fromkeys(VerdictReply.model_fields), **dict(reply), "reasons": reasons}
    result = conclude(
        debate.model_copy(update={"judgement": judge(debate, VerdictReply.model_construct(**values))})
    )
    raised = {" ".join(found.text.casefold().split()): found for found in reply.findings if found.text}
    result.findings = [
        Finding(id=f"F{number}", text=found.text, severity=found.severity, raised_by=[], status="upheld")
        for number, found in enumerate(raised.values(), 1)
    ]
    result.tally = Tally(final={reply.recommendation: 1} if reply.recommendation else {})
    result.usage = usage_of(calls)
    return result
