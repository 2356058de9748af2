"""Admit a request: check it against the settings, and plan it. Every way in comes through `admit`, once."""

from collections.abc import Sequence
from dataclasses import dataclass

from council_graph.config.settings import Settings
from council_graph.debate.budget import material_tokens
from council_graph.debate.members import MODERATOR, find_seat, slug
from council_graph.debate.planning import Catalog, make_plan, new_run_id, number_sources, require_text
from council_graph.debate.record import Debate, Inquiry, Notice
from council_graph.debate.request import Request
from council_graph.debate.revisit import reopen
from council_graph.errors import CouncilInputError, unknown
from council_graph.sources.masking import mask_secrets
from council_graph.sources.patches import without_files_left_out

_NO_SEARCH = "Set TAVILY_API_KEY, run as a skill with --model host, or pass search= in Python."
# The fewest calls that read the sources: framing, one turn, and the verdict.
_FEWEST_CALLS = 3


@dataclass(frozen=True)
class Admitted:
    text: str
    request: Request
    settings: Settings
    # A new debate; or, for a follow-up, the earlier one with its `inquiry` set.
    debate: Debate


def admit(
    text: str,
    request: Request,
    settings: Settings,
    catalog: Catalog,
    *,
    earlier: Debate | None = None,
    notes: Sequence[str] = (),
    dry_run: bool = False,
) -> Admitted:
    """It makes no call and needs no speaker. A dry run is not refused for want of a search or a budget."""
    text = text or ""
    if not isinstance(text, str):
        raise CouncilInputError(f"The question must be text, not {type(text).__name__}.")
    limit = settings.max_source_chars
    names = {"debate": "the question", "followup": "the follow-up question", "revisit": "the new facts"}
    text, request, masked = without_secrets(text, names[request.action], request, settings)
    if request.action == "debate":
        debate = _new_debate(text, request, settings, catalog)
    elif earlier is None or earlier.judgement is None:
        which = f"Run {earlier.plan.run_id} is unfinished" if earlier else "There is no debate on this thread"
        raise CouncilInputError(f"{which}, and a {request.action} needs a verdict.")
    elif request.action == "followup":
        debate = _with_followup(earlier, text, request.member or MODERATOR, limit, [*notes, *masked])
        return Admitted(text, request, settings, debate)
    else:
        facts = require_text(text, "statement of new facts")
        debate = reopen(
            earlier, earlier.judgement.verdict, facts, request.sources or [], catalog.revisit, limit
        )
        if request.lightweight is not None:
            debate.plan.lightweight = request.lightweight
        if settings.explore:
            debate.excerpts = []  # a line that has since been put right must not pass for today's
    if debate.plan.research and not settings.can_search:
        _go_without_research(debate, bool(request.research), dry_run)
    debate.notices += [Notice(text=note) for note in (*notes, *masked)]
    if settings.token_budget and not dry_run:
        _check_budget(debate, settings.token_budget)
    return Admitted(text, request, settings, debate)


def without_secrets(
    text: str, name: str, request: Request, settings: Settings
) -> tuple[str, Request, list[str]]:
    """What is over the limit is about to be refused, and is not scanned."""
    given = request.sources or []
    if len(text) + sum(len(source.text) for source in given) > 2 * settings.max_source_chars:
        return text, request, []

    def cleaned(text: str, name: str) -> tuple[str, list[str]]:
        text, left_out = without_files_left_out(text, name)
        text, masked = mask_secrets(text, name, settings.api_key)
        return text, left_out + masked

    text, notes = cleaned(text, name)
    sources = []
    for source in given:
        masked, remarks = cleaned(source.text, source.name)
        sources.append(source.model_copy(update={"text": masked}))
        notes += remarks
    return text, request.model_copy(update={"sources": sources}) if given else request, notes


def _new_debate(text: str, request: Request, settings: Settings, catalog: Catalog) -> Debate:
    defaults = settings.defaults
    if defaults.short is None:
        defaults = defaults.model_copy(update={"short": settings.small_model})
    plan = make_plan(text, request, catalog, defaults)
    sources = number_sources(request.sources or [], [], plan.question, settings.max_source_chars)
    known = [*catalog.members, *(member.id for member in plan.members)]
    own_models = [seat for seat in map(slug, settings.member_models) if seat not in ("", MODERATOR)]
    for seat in own_models:
        if seat not in known:
            raise unknown("member in --member-model", seat, dict.fromkeys(known))
    if plan.lightweight and any(member.id in own_models for member in plan.members):
        raise CouncilInputError(
            "--lightweight has one model play every member, so it cannot go with --member-model."
        )
    if plan.lightweight and len(settings.models) > 1:
        raise CouncilInputError(
            "--lightweight has one model play every member, so it cannot go with --models."
        )
    return Debate(plan=plan, sources=sources)


def _with_followup(earlier: Debate, text: str, member: str, limit: int, notes: list[str]) -> Debate:
    question = require_text(text, "follow-up question")
    number_sources([], earlier.sources, question, limit + len(earlier.plan.question))
    seat = (
        MODERATOR if slug(member).removeprefix("the-") == MODERATOR else find_seat(earlier.seats, member).id
    )
    inquiry = Inquiry(id=f"followup-{new_run_id()[:4]}", member=seat, question=question, notes=notes)
    return earlier.model_copy(update={"inquiry": inquiry})


def _go_without_research(debate: Debate, asked_for: bool, dry_run: bool) -> None:
    if asked_for and not dry_run:
        raise CouncilInputError(f"--research needs a way to search. {_NO_SEARCH}")
    # Asked for by name, it stays in a dry run's plan: the real run would be refused, not shortened.
    debate.plan.research = asked_for
    text = (
        "There is no way to search, so research cannot run. Set TAVILY_API_KEY."
        if dry_run
        else f"Research was skipped: there is no way to search. {_NO_SEARCH}"
    )
    debate.notices.append(Notice(text=text, gap=True))


def _check_budget(debate: Debate, budget: int) -> None:
    if budget < (reading := _FEWEST_CALLS * material_tokens(debate)):
        raise CouncilInputError(
            f"A token budget of {budget:,} cannot pay for a verdict: reading the question and sources takes "
            f"at least {reading:,}. Raise --token-budget; --dry-run estimates the whole run."
        )
