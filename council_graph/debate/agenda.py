"""Frame the question and seat the panel, from the one call that maps the domain."""

from string import ascii_uppercase
from typing import Any

from council_graph.debate.members import MODERATOR, Member, from_persona
from council_graph.debate.record import Agenda, Debate, Plan
from council_graph.debate.replies import Composed, Form, Identity, Label, MapReply, Note, keyed, several
from council_graph.debate.request import Persona
from council_graph.debate.result import Option

_ON_A_PROPOSAL = [
    Option(id="APPROVE", label="Go ahead as it is"),
    Option(id="MODIFY", label="Go ahead only with changes"),
    Option(id="REJECT", label="Do not go ahead"),
]
COMPOSED_BY_DEFAULT = 5


def to_cast(plan: Plan) -> list[Member]:
    """Those who came with no name of their own."""
    nameless = [member for member in plan.members if member.name == member.role and not member.persona]
    return nameless if plan.mode.panel.cast and plan.named else []


def to_compose(plan: Plan) -> int:
    return (
        (plan.agents or COMPOSED_BY_DEFAULT) if plan.mode.panel.rule == "composed" and not plan.named else 0
    )


def categories(plan: Plan) -> list[str]:
    panel = plan.mode.panel
    if plan.named or panel.rule != "routed":
        return []
    return [route for route in panel.routes if panel.on_request.get(route, "") in plan.question.casefold()]


def panel_sizes(plan: Plan) -> tuple[int, int]:
    """The fewest and the most members who may sit, before the question is framed."""
    if plan.named or plan.agents or plan.mode.panel.rule != "routed":
        return (size := len(plan.members) if plan.named else plan.agents or COMPOSED_BY_DEFAULT), size
    sizes = [len(plan.mode.panel.routes[category]) for category in categories(plan)]
    return min(sizes), max(sizes)


def mapping_form(debate: Debate) -> Form[MapReply]:
    plan, fields = debate.plan, {"domain", "neutral_question", "concerns"}
    types: dict[str, Any] = {}
    ballot = plan.mode.ballot
    if ballot == "proposal":
        fields.add("proposal")
    elif ballot == "either" and not plan.options:
        fields |= {"ballot", "proposal", "options"}
        # A ballot needs only one of the two.
        types |= {"proposal": Note | None, "options": several(Label, 0, 5, 3)}
    elif ballot == "options" and not plan.options:
        fields.add("options")
        types["options"] = several(Label, 2, 5, 3)
    if plan.memo:
        fields.add("own_answer")
    if debate.questions:
        fields.add("unanswered")
    elif plan.ask:
        fields |= {"deciding_facts", "questions"}
    if categories(plan):
        fields.add("category")
    if cast := to_cast(plan):
        fields.add("cast")
        types["cast"] = keyed(*((member.id, Identity) for member in cast))
    if size := to_compose(plan):
        fields.add("personas")
        types["personas"] = several(Composed, size, size, size)
    choices = {"categories": categories(plan), "questions": [*debate.open_questions]}
    return Form(MapReply, frozenset(fields), choices, types)


def set_agenda(plan: Plan, reply: MapReply) -> Agenda:
    labels = plan.options or (reply.options or [])[:5]
    ballot = plan.mode.ballot
    among_options = ballot == "options" or (
        ballot == "either" and reply.ballot != "proposal" and len(labels) > 1
    )
    lettered = [
        Option(id=letter, label=label) for letter, label in zip(ascii_uppercase, labels, strict=False)
    ]
    composed = [from_persona(Persona(**_clipped(p))) for p in (reply.personas or [])[: to_compose(plan)]]
    cast = [member.model_copy(update=_clipped(reply.cast[member.id])) for member in to_cast(plan)]
    return Agenda(
        domain=reply.domain,
        topic=reply.neutral_question,
        concerns=[concern for concern in reply.concerns if concern],
        options=lettered if among_options else _ON_A_PROPOSAL,
        proposal=None if among_options or ballot == "synthesis" else reply.proposal or reply.neutral_question,
        category=reply.category,
        cast=cast or _told_apart(composed),
        own_answer=reply.own_answer or None,
    )


def seat_panel(plan: Plan, agenda: Agenda) -> list[Member]:
    if to_compose(plan):
        return agenda.cast
    members = {member.id: member for member in (*plan.members, *agenda.cast)}
    if not agenda.category:
        return list(members.values())
    route = plan.mode.panel.routes[agenda.category]
    return [members[member_id] for member_id in dict.fromkeys([*route, *members])][
        : plan.agents or len(route)
    ]


def _clipped(identity: Identity) -> dict[str, str]:
    """A name goes into every heading, so a model's essay in that field is not allowed to."""
    return {key: value[: 80 if key == "name" else 2000] for key, value in identity}


def _told_apart(members: list[Member]) -> list[Member]:
    seated: dict[str, Member] = {}
    for number, member in enumerate(members, 1):
        while member.id in (*seated, MODERATOR):
            member = member.model_copy(
                update={"id": f"{member.id}-{number}", "name": f"{member.name} {number}"}
            )
        seated[member.id] = member
    return list(seated.values())
