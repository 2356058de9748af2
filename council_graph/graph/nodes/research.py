"""Ground the debate: choose the queries, search them all at once, and write the brief."""

from collections import Counter
from itertools import chain, zip_longest
from math import inf

from langgraph.types import Overwrite

from council_graph.asking.search import LONGEST_QUERY
from council_graph.config.settings import Settings
from council_graph.debate.budget import estimate_tokens, room_for_pages
from council_graph.debate.events import Searching
from council_graph.debate.members import MODERATOR
from council_graph.debate.record import Debate, Notice, Search, Source
from council_graph.debate.replies import BriefReply, Form, QueriesReply
from council_graph.debate.result import Brief, BriefFinding
from council_graph.graph.calls import ask_one, call_info, spending, why_silent
from council_graph.graph.context import RunContext
from council_graph.graph.progress import announce, emit, gap
from council_graph.graph.state import Json, Next, State, fan_out, go, read, stop
from council_graph.prompting import tasks
from council_graph.speakers.base import Fault

_MOST_QUERIES = 5


async def research(state: State, context: RunContext) -> Next:
    debate = read(state)
    announce(debate, "research", "Choosing what to look up", [MODERATOR])
    call = call_info(debate, "research", "research")
    reply, answers = await ask_one(debate, context, call, Form(QueriesReply), tasks.research(debate))
    if answers.fatal:
        return stop(answers.fatal, "research", **spending(answers))
    if reply is None:
        reason = why_silent(answers, "Research was skipped, since no queries were given")
        answers.notices.append(gap(debate, reason))
        return go("map_domain", **spending(answers))
    distinct = dict.fromkeys(" ".join(query.split())[:LONGEST_QUERY] for query in reply.queries)
    debate.queries = list(distinct)[:_MOST_QUERIES]
    emit(Searching(type="council.searching", run_id=debate.plan.run_id, queries=debate.queries))
    searches = fan_out("search", debate, "query", range(len(debate.queries)))
    return go(searches or "map_domain", queries=debate.queries, **spending(answers))


async def search(task: Json, context: RunContext) -> Next:
    debate: Debate = task["debate"]
    query = debate.queries[task["query"]]
    try:
        if context.searcher is None:
            raise Fault("the run was resumed with no way to search", "turn")
        found = await context.searcher(query, call_info(debate, f"search{task['query'] + 1}", "search"))
    except Fault as fault:
        return go("brief", searches=[Search(query=query, pages=[], error=str(fault))])
    pages = [
        Source(
            id="",
            name=page.title or page.url or "search result",
            text=page.content,
            url=page.url or None,
            date=page.published_date or None,
        )
        for page in found
        if page.content
    ]
    return go("brief", searches=[Search(query=query, pages=pages)])


async def brief(state: State, context: RunContext) -> Next:
    debate = read(state)
    debate.searches.sort(key=lambda done: debate.queries.index(done.query))
    notices = _failures(debate) + _file_pages(debate, context.settings)
    filed: Json = {"web_sources": debate.web_sources, "searches": Overwrite([])}
    if not debate.web_sources:
        notices = notices or [gap(debate, "Research found nothing, so the council debated without it.")]
        empty = Brief(findings=[], contested=[], unknown=[], queries=debate.queries)
        return go("map_domain", brief=empty, notices=notices, **filed)
    announce(debate, "brief", "Writing the research brief", [MODERATOR])
    dates = {page.id: page.date for page in debate.web_sources}
    form = Form(BriefReply, choices={"pages": [source.id for source in debate.documents]})
    reply, answers = await ask_one(
        debate, context, call_info(debate, "brief", "brief"), form, tasks.research(debate)
    )
    answers.notices += notices
    if answers.fatal:
        return stop(answers.fatal, "brief", **filed, **spending(answers))
    if reply is None:
        reason = why_silent(answers, "Members read the search results without a brief")
        answers.notices.append(gap(debate, reason))
        reply = BriefReply(findings=[])
    findings = [BriefFinding(text=f.text, source=f.source, date=dates.get(f.source)) for f in reply.findings]
    written = Brief(
        findings=findings, contested=reply.contested, unknown=reply.unknown, queries=debate.queries
    )
    return go("map_domain", brief=written, **filed, **spending(answers))


def _failures(debate: Debate) -> list[Notice]:
    """One warning for each cause, since a bad key fails every search alike."""
    failed: dict[str, list[str]] = {}
    for done in debate.searches:
        if done.error:
            failed.setdefault(done.error.rstrip("."), []).append(f'"{done.query}"')
    return [
        gap(
            debate,
            f"Every search failed, so the council debated without research: {error}."
            if len(queries) == len(debate.queries)
            else f"The search for {' and '.join(queries)} failed: {error}.",
        )
        for error, queries in failed.items()
    ]


def _file_pages(debate: Debate, settings: Settings) -> list[Notice]:
    """Make each distinct result a source, as far as the limit on all sources and the budget allow."""
    # By rank first, so that if the limit is met, every query keeps its best results.
    ranked = chain.from_iterable(zip_longest(*(done.pages for done in debate.searches)))
    pages = {(page.url, page.text): page for page in ranked if page}.values()
    dropped: Counter[str] = Counter()
    characters = settings.max_source_chars - sum(len(source.text) for source in debate.quotable)
    tokens = room_for_pages(debate, settings.token_budget) if settings.token_budget else inf
    for page in pages:
        cost = estimate_tokens(page.model_dump_json())
        if len(page.text) > characters:
            dropped["--max-source-chars"] += 1
        elif cost > tokens:
            dropped["--token-budget"] += 1
        else:
            characters, tokens = characters - len(page.text), tokens - cost
            debate.web_sources.append(page.model_copy(update={"id": f"W{len(debate.web_sources) + 1}"}))
    return [
        gap(debate, f"Left out {count} of {len(pages)} search results, which do not fit. Raise {limit}.")
        for limit, count in dropped.items()
    ]
