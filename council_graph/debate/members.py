"""Who can sit on a council."""

import re
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from council_graph.debate.request import Persona
from council_graph.errors import CouncilInputError, unknown

MODERATOR = "moderator"
# In a list of members, the mode's whole roster.
ALL = "all"


class Member(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str
    name: str
    role: str
    emoji: str = Field(default="🔹", max_length=8)
    focus: str = ""
    prompt: str = ""
    background: str = ""
    # Set for members who come with an identity, and so are never cast.
    persona: Persona | None = None


def slug(name: str) -> str:
    return re.sub(r"[\s\x00-\x1f_@,=.:/\\\"'`()<>\[\]{}|*]+", "-", name.casefold()).strip("-")


def from_persona(persona: Persona) -> Member:
    name = " ".join(persona.name.split())
    return Member(
        id=slug(name) or "member",
        name=name,
        role=persona.expertise if 0 < len(persona.expertise) <= 60 else name,
        background=persona.background,
        persona=persona,
    )


def find_seat(seats: Sequence[Member], wanted: str) -> Member:
    """The member with this id, role or name; a first name will do when only one has it."""
    key = slug(wanted).removeprefix("the-")
    exact = [s for s in seats if key in (s.id, slug(s.name), slug(s.role).removeprefix("the-"))]
    matches = (
        [s for s in exact if s.id == key] or exact or [s for s in seats if key in slug(s.name).split("-")]
    )
    if len(matches) > 1:
        raise CouncilInputError(f"{wanted!r} could be {' or '.join(s.id for s in matches)}. Give the id.")
    if not matches:
        raise unknown("member", wanted, [*(seat.id for seat in seats), MODERATOR])
    return matches[0]
