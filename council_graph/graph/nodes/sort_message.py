"""The chat graph's way in: find out what the latest message is, and treat it as that."""

import re
from collections.abc import Sequence
from functools import partial

from langchain_core.messages import AIMessage
from langgraph.graph import END
from langgraph.types import Command

from council_graph.asking.sorting import ask_to_sort
from council_graph.concurrency import in_thread
from council_graph.config.admission import admit
from council_graph.config.notes import Told
from council_graph.debate.members import MODERATOR
from council_graph.debate.planning import number_sources
from council_graph.debate.record import Debate
from council_graph.debate.request import SourceText
from council_graph.debate.sorting import SortReply, sorting_form
from council_graph.errors import CouncilInputError
from council_graph.graph.context import RunContext
from council_graph.graph.form import without_flags
from council_graph.graph.given import read_given, with_defaults
from council_graph.graph.history import Said, as_sources, read_history
from council_graph.graph.nodes.chat_questions import go_on, waiting_questions
from council_graph.graph.nodes.intake import admit_input, begin
from council_graph.graph.state import AUTHOR, Next, State, read
from council_graph.prompting.templates import render
from council_graph.report.text import inline
from council_graph.speakers.base import Fault

# An answer, like a revisit, adds to a debate that already has its defaults.
_ACTIONS = {"question": "debate", "followup": "followup", "facts": "revisit", "answer": "revisit"}
_LATEST_CHARACTERS, _EARLIER_CHARACTERS = 3000, 600
_UNSORTED = "I could not tell what you want, so nothing was started."
_OFFERS = {
    "question": "Shall the council debate it as a new question?",
    "answer": "Shall the council go on, with that?",
}
_YES = re.compile(r"(\W*\b(yes|yep|yeah|ok|okay|sure|please|go ahead|go on|do it|do)\b)+[\s.!]*", re.I)
_ATTACHED = "The new facts are in the attached files."
_LISTENING = "What would you like the council to decide?"


async def sort_message(state: State, context: RunContext) -> Next:
    given = await in_thread(lambda: read_given(state))
    if given.question or not given.message or given.request.action == "followup":
        return await begin(await in_thread(lambda: admit_input(given, state, context)), context)
    message, limit = given.message, context.settings.max_source_chars
    debate = read(state) if state.get("plan") else None
    earlier, latest = await in_thread(lambda: read_history(state["messages"], message))
    try:
        files, remarks = await in_thread(lambda: latest.read_attachments(limit))
        context.lineup.check_sight(number_sources(files, [], latest.text, limit))
    except CouncilInputError as error:
        return _say(f"{without_flags(str(error))} Nothing was started.", debate)

    offer = "answer" if debate and not debate.judgement else "question"
    try:
        if given.request.action == "revisit":
            sorted_as = SortReply.model_construct(kind="facts")
        elif accepted := _accepted(earlier, latest):
            sorted_as = SortReply.model_construct(kind=offer, request=accepted.text, uses=[accepted.id])
        else:
            sorted_as = await _sort(debate, earlier, latest, context)
    except Fault as fault:
        return _say(f"{_UNSORTED} ({without_flags(str(fault)).rstrip('.')}.) {_OFFERS[offer]}", debate)
    kind, text = sorted_as.kind, sorted_as.request or latest.text
    if kind in ("small_talk", "unclear") or (kind == "question" and not text):
        return _say(sorted_as.reply or _LISTENING, debate)
    if debate and kind == "go_on":
        return go_on(debate, Told(), context)

    used = [said for said in earlier if said.id in (sorted_as.uses or ())]
    carried, missed = await in_thread(lambda: as_sources(used, limit))
    request = with_defaults(given.request.model_copy(update={"action": _ACTIONS[kind]}), context.defaults)
    held = None if kind == "question" else debate
    request.sources = _new([*(request.sources or []), *carried, *files], text, held)
    if debate and kind == "answer":
        told = Told(text or None, request.sources, missed + remarks)
        return await in_thread(lambda: go_on(debate, told, context))
    if debate and not request.member and sorted_as.member in [seat.id for seat in debate.seats]:
        request.member = sorted_as.member
    admitting = partial(
        admit,
        text or _ATTACHED,
        request,
        context.settings,
        context.catalog,
        earlier=debate,
        notes=missed + remarks,
    )
    admitted = await in_thread(admitting)
    if inquiry := admitted.debate.inquiry:
        since = admitted.request.sources or []
        number_sources(since, admitted.debate.sources, text, limit)  # far past the limit, nothing was masked
        inquiry.since = "\n\n".join(f"{said.name}:\n{said.text}" for said in since)
    return await begin(admitted, context)


async def _sort(
    debate: Debate | None, earlier: Sequence[Said], latest: Said, context: RunContext
) -> SortReply:
    settings, speaker = context.settings, context.lineup[MODERATOR]
    form = sorting_form(
        debate, [said.id for said in earlier if said.by != "council"], bool(latest.attachments)
    )

    def task() -> str:
        speaker.prepare()
        return render(
            "chat.md",
            debate=debate,
            question=debate and debate.plan.question[:_EARLIER_CHARACTERS],
            verdict=debate and debate.judgement and debate.judgement.verdict,
            asked=waiting_questions(debate),
            earlier=[said.shortened(_EARLIER_CHARACTERS, settings) for said in earlier],
            latest=latest.shortened(_LATEST_CHARACTERS, settings),
            kinds=form.choices["kinds"],
        )

    return await ask_to_sort(
        speaker, await in_thread(task), form, timeout=settings.timeout, queue=context.queue
    )


def _accepted(earlier: Sequence[Said], latest: Said) -> Said | None:
    """The message that could not be sorted, if this is a yes to it. The call that failed might fail again."""
    asked = len(earlier) > 1 and earlier[-1].by == "council" and earlier[-1].text.startswith(_UNSORTED)
    return earlier[-2] if asked and len(latest.text) < 50 and _YES.fullmatch(latest.text) else None


def _new(sources: Sequence[SourceText], text: str, debate: Debate | None) -> list[SourceText]:
    """Without what members already read: a file that was sent twice, or the question itself."""
    known = [(text, None), *((source.text, source.picture) for source in (debate.quotable if debate else []))]
    fresh = []
    for source in sources:
        if (source.text, source.picture) not in known:
            known.append((source.text, source.picture))
            fresh.append(source)
    return fresh


def _say(text: str, debate: Debate | None) -> Next:
    """The message has discarded any interrupt, so questions that still wait are put again."""
    onward = "ask_user" if waiting_questions(debate) else END
    return Command(goto=onward, update={"messages": [AIMessage(inline(text), name=AUTHOR)]})
