"""Check the caller's input, and freeze it into a plan."""

from collections.abc import Mapping
from typing import Any, cast

from langchain_core.messages import HumanMessage
from langgraph.config import get_config

from council_graph.concurrency import in_thread
from council_graph.config.admission import new_debate
from council_graph.debate.budget import estimate_tokens
from council_graph.debate.events import Convened
from council_graph.debate.members import MODERATOR, find_seat, slug
from council_graph.debate.planning import new_run_id, number_sources, require_text
from council_graph.debate.record import Debate, Inquiry, Notice
from council_graph.debate.request import Request, read_request
from council_graph.debate.revisit import reopen
from council_graph.errors import CouncilInputError
from council_graph.graph.context import Resources
from council_graph.graph.nodes.plumbing import emit, note
from council_graph.graph.nodes.report import AUTHOR
from council_graph.graph.state import Json, State, read, start_over, update
from council_graph.speakers.lineup import EVERYONE

_NO_SEARCH = "Set TAVILY_API_KEY, run as a skill with --model host, or pass search= in Python."
# The fewest calls that read the sources: framing, one turn, and the verdict.
_FEWEST_CALLS = 3
_NODES_BESIDE_ROUNDS = 9


async def intake(state: State, resources: Resources) -> Json:
    text, request = _question(state), read_request(state.get("council"))
    earlier = resources.earlier or (read(state) if state.get("plan") else None)
    admitted = admit(text, request, resources, earlier)
    if isinstance(admitted, Inquiry):
        return update(inquiry=admitted)
    _check_recursion_limit(admitted)
    plan = admitted.plan
    plan.run_id = resources.run_id or plan.run_id
    emit(
        Convened(
            type="council.convened",
            run_id=plan.run_id,
            mode=plan.mode.id,
            depth=plan.depth,
            question=plan.question,
        )
    )
    admitted.notices += [Notice(text=text) for text in await in_thread(resources.lineup.prepare)]
    plan.models = resources.lineup.labels
    for notice in admitted.notices:
        note(admitted, notice.text)
    return {**start_over(admitted), "council_result": None}


def admit(text: str, request: Request, resources: Resources, earlier: Debate | None) -> Debate | Inquiry:
    """What the input asks for, or a `CouncilInputError`. It makes no call, so callers can check ahead."""
    if not isinstance(text, str):
        raise CouncilInputError(f"The question must be text, not {type(text).__name__}.")
    limit = resources.settings.max_source_chars
    if request.action == "debate":
        lineup = resources.lineup
        debate = new_debate(
            text, request, resources.settings, resources.catalog, lineup.labels, small=lineup[EVERYONE].small
        )
        if debate.plan.research and resources.searcher is None:
            _go_without_research(debate, request)
    elif earlier is None or earlier.judgement is None:
        which = f"Run {earlier.plan.run_id} is unfinished" if earlier else "There is no debate on this thread"
        raise CouncilInputError(f"{which}, and a {request.action} needs a verdict.")
    elif request.action == "followup":
        question = require_text(text, "follow-up question")
        number_sources([], earlier.sources, question, limit + len(earlier.plan.question))
        moderator = slug(request.member or MODERATOR).removeprefix("the-") == MODERATOR
        member = MODERATOR if moderator else find_seat(earlier.seats, request.member or "").id
        return Inquiry(id=f"followup-{new_run_id()[:4]}", member=member, question=question)
    else:
        facts = require_text(text, "statement of new facts")
        debate = reopen(
            earlier, earlier.judgement.verdict, facts, request.sources or [], resources.catalog.revisit, limit
        )
    debate.notices += [Notice(text=text) for text in resources.notes]
    _check_budget(debate, resources.settings.token_budget)
    return debate


def _go_without_research(debate: Debate, request: Request) -> None:
    if request.research:
        raise CouncilInputError(f"--research needs a way to search. {_NO_SEARCH}")
    debate.plan.research = False
    debate.notices.append(
        Notice(text=f"Research was skipped: there is no way to search. {_NO_SEARCH}", gap=True)
    )


def _check_budget(debate: Debate, budget: int | None) -> None:
    reading = _FEWEST_CALLS * sum(estimate_tokens(source.text) for source in debate.quotable)
    if budget and budget < reading:
        raise CouncilInputError(
            f"A token budget of {budget:,} cannot pay for a verdict: reading the question and sources takes "
            f"at least {reading:,}. Raise --token-budget; --dry-run estimates the whole run."
        )


def _check_recursion_limit(debate: Debate) -> None:
    """A subgraph inherits its parent's limit, and meeting it halfway would waste every call before."""
    plan = debate.plan
    needed = _NODES_BESIDE_ROUNDS + 2 * sum(
        plan.max_rounds if step.repeats else 1 for step in plan.mode.steps
    )
    limit = get_config().get("recursion_limit", needed)
    if limit < needed:
        raise CouncilInputError(
            f"This debate can take {needed} graph steps. Raise recursion_limit from {limit}."
        )


def _question(state: Mapping[str, Any]) -> str:
    if question := state.get("question"):
        return cast(str, question)  # `admit` checks it
    for message in reversed(state.get("messages", [])):
        if isinstance(message, HumanMessage):
            return message.text
        # What this thread's council has answered is not paid for again because an input was blank.
        if message.name == AUTHOR and state.get("plan"):
            break
    return ""


def after_intake(state: State) -> str:
    if state.get("inquiry"):
        return "followup"
    if state.get("agenda"):
        return "route"
    return "research" if state["plan"]["research"] else "map_domain"
