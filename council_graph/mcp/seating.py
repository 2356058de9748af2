"""Who speaks, and what they may read. The client chooses no model, and names no path outside the roots."""

from typing import Any

from council_graph.config.arguments import Arguments, DebateArguments
from council_graph.config.settings import load_settings
from council_graph.debate.members import MODERATOR
from council_graph.mcp.roots import Roots
from council_graph.runs.explored import noted_paths
from council_graph.runs.store import Run
from council_graph.speakers.lineup import EVERYONE

_HOST = "host"


def arguments_for(roots: Roots, run: Run | None, sub_agents: bool | None = None, **asked: Any) -> Arguments:
    """For a new debate, or to go on from `run`. Only what seats a panel says whether there are `sub_agents`."""
    given = {key: value for key, value in asked.items() if value not in (None, "", [])}
    for key in given.keys() & {"files", "explore"}:
        given[key] = [roots.find(name) for name in given[key]]
    seats = run.manifest().in_force.labels if run else {}
    if run:  # it may have begun in a terminal, where more could be named
        given["explore"] = [path for path in noted_paths(run) if roots.hold(path)]
    if not _has_own_model():
        seats = dict.fromkeys([EVERYONE, *seats], _HOST)
        members = {seat: _HOST for seat in seats if seat not in (EVERYONE, MODERATOR)}
        given |= {"model": _HOST, "moderator_model": seats.get(MODERATOR), "member_models": members or None}
    if sub_agents is not None and seats.get(EVERYONE) == _HOST:
        given["lightweight"] = not sub_agents
    return Arguments.checked({**given, "store": True}, DebateArguments)


def _has_own_model() -> bool:
    """A provider's key that happens to be set is not the user's choice for the council."""
    settings = load_settings({})
    return bool(settings.model or settings.api_key or settings.base_url) and settings.model != _HOST
