"""Plan a new debate and check it against the settings. A dry run and a real one both start here."""

from council_graph.config.settings import Settings
from council_graph.debate.members import MODERATOR
from council_graph.debate.planning import Catalog, make_plan, number_sources
from council_graph.debate.record import Debate
from council_graph.debate.request import Request
from council_graph.errors import CouncilInputError, unknown
from council_graph.speakers.lineup import EVERYONE


def new_debate(
    text: str, request: Request, settings: Settings, catalog: Catalog, labels: dict[str, str], *, small: bool
) -> Debate:
    """`labels` names the models by seat, and `small` says whether the main one needs short prompts."""
    defaults = settings.defaults
    if defaults.short is None:
        defaults = defaults.model_copy(update={"short": small})
    plan = make_plan(text, request, catalog, defaults)
    plan.models = labels
    sources = number_sources(request.sources or [], [], plan.question, settings.max_source_chars)
    known = [*catalog.members, *(member.id for member in plan.members)]
    own_models = [seat for seat in labels if seat not in (EVERYONE, MODERATOR)]
    for seat in own_models:
        if seat not in known:
            raise unknown("member in --member-model", seat, dict.fromkeys(known))
    if plan.lightweight and any(member.id in own_models for member in plan.members):
        raise CouncilInputError(
            "--lightweight has one model play every member, so it cannot go with --member-model."
        )
    return Debate(plan=plan, sources=sources)
