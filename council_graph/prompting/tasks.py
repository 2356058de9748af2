"""The task in each kind of call, written out from the state of the debate."""

from collections.abc import Sequence
from itertools import pairwise

from council_graph.debate import agenda, findings, tally
from council_graph.debate.members import MODERATOR
from council_graph.debate.record import Debate
from council_graph.debate.rules import Assignment, shuffled
from council_graph.prompting.templates import render


def research(debate: Debate) -> str:
    return render("research-brief.md", debate=debate, searched=bool(debate.web_sources))


def mapping(debate: Debate, explores: bool = False) -> str:
    plan = debate.plan
    return render(
        "domain-mapper.md",
        debate=debate,
        plan=plan,
        explores=explores,
        fields=agenda.mapping_form(debate).fields,
        categories=agenda.categories(plan),
        cast=agenda.to_cast(plan),
        compose=agenda.to_compose(plan),
    )


def turn(assignments: Sequence[Assignment]) -> str:
    peers = {peer.id: peer for assignment in assignments for peer in assignment.peers}
    return render(
        "steps/turn.md", debate=assignments[0].debate, assignments=assignments, peers=list(peers.values())
    )


def verdict(debate: Debate) -> str:
    raised = findings.collect(debate.spoken())
    return render("moderator.md", **_whole_debate(debate), findings=raised, tally=tally.count(debate))


def minority_report(debate: Debate, member_id: str) -> str:
    return render("steps/minority.md", debate=debate, member=debate.seat(member_id))


def followup(debate: Debate, member_id: str) -> str:
    member = None if member_id == MODERATOR else debate.seat(member_id)
    return render("steps/followup.md", **_whole_debate(debate), member=member)


def _whole_debate(debate: Debate) -> dict[str, object]:
    spoken = debate.spoken()
    follows = {
        later.id: earlier.id
        for seat in debate.seats
        for earlier, later in pairwise(turn for turn in spoken if turn.member == seat.id)
    }
    return {"debate": debate, "turns": shuffled(spoken, debate, MODERATOR), "follows": follows}
