"""A stored run cannot choose an installed agent, so the user is told the flags that seat it again."""

import shlex
from contextlib import suppress

from council_graph.debate.dealing import undealt
from council_graph.debate.members import MODERATOR
from council_graph.errors import CouncilInputError
from council_graph.runs.store import Setup
from council_graph.speakers.agents.speaker import identity_of, read_agent
from council_graph.speakers.lineup import EVERYONE, fingerprint


def agent_flags(setup: Setup) -> str | None:
    """None, if no installed agent had a seat."""
    agents = {seat: label for seat, label in setup.labels.items() if _is_agent(setup, seat)}
    if not agents:
        return None
    dealt, words = undealt(setup.labels), []
    if dealt.keys() & agents.keys():
        words += [
            "--models",
            ",".join(agents.get(seat) or setup.models.get(seat) or "MODEL" for seat in dealt),
        ]
    elif EVERYONE in agents:
        words += ["--model", agents[EVERYONE]]
    if MODERATOR in agents:
        words += ["--moderator-model", agents[MODERATOR]]
    for seat in sorted(agents.keys() - {EVERYONE, MODERATOR, *dealt}):
        words += ["--member-model", f"{seat}={agents[seat]}"]
    return shlex.join(words)


def _is_agent(setup: Setup, seat: str) -> bool:
    label = setup.labels[seat]
    with suppress(CouncilInputError):
        read_agent(label.removeprefix("agent:"))
        return setup.fingerprints.get(seat) == fingerprint(identity_of(label))
    return False
