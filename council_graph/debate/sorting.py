"""What a chat message can be, given how far the thread's debate has got."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BeforeValidator, Field

from council_graph.debate.members import MODERATOR
from council_graph.debate.record import Debate
from council_graph.debate.replies import Form, Prose, Reply, listed, one_of

MessageId = Annotated[str, listed("messages")]


class SortReply(Reply):
    kind: Annotated[str, listed("kinds"), one_of("kinds")]
    request: Prose = ""
    uses: Annotated[list[MessageId], BeforeValidator(lambda ids: ids or []), Field(default_factory=list)]
    member: Annotated[str, listed("members")] | None = None
    reply: Prose = ""


def sorting_form(debate: Debate | None, earlier_ids: Sequence[str], has_files: bool) -> Form[SortReply]:
    """Only what can be done is offered. A follow-up cannot take a file."""
    kinds = ["unclear", "small_talk", "question"]
    if debate and debate.judgement:
        kinds += ["facts"] if has_files else ["followup", "facts"]
    elif debate:
        kinds += ["answer"] if has_files else ["go_on", "answer"]
    unused = {"uses": not earlier_ids, "member": "followup" not in kinds}
    members = [MODERATOR, *(seat.id for seat in (debate.seats if debate else []))]
    return Form(
        SortReply,
        frozenset(name for name in SortReply.model_fields if not unused.get(name)),
        {"kinds": kinds, "messages": earlier_ids, "members": members},
    )
