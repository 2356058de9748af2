"""Ask a speaker for replies, and send back those that are invalid or break a rule.

This sits above every kind of speaker, so that all of them obey the same rules.
"""

import asyncio
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol

from pydantic import ValidationError

from council_graph.asking.lookups import Lookups
from council_graph.asking.queue import CallQueue
from council_graph.asking.reading import Unreadable, find_object
from council_graph.asking.retry import Retries
from council_graph.asking.usage import truncation, usage_of
from council_graph.debate.budget import MOST_CALLS, estimate_tokens, picture_tokens
from council_graph.debate.record import Call, Debate, Excerpt, Notice
from council_graph.debate.replies import Form, R
from council_graph.debate.result import Lookup
from council_graph.debate.sums import working, wrong_sums
from council_graph.errors import describe
from council_graph.prompting.conversation import Conversation, Exploring
from council_graph.prompting.schemas import object_of, schema_for
from council_graph.prompting.templates import render, wording
from council_graph.speakers.base import CallInfo, Fault, Response, Speaker, ToolRequest
from council_graph.speakers.faults import quotable
from council_graph.speakers.host import HostSpeaker

_REJECTED_CHARACTERS = 40_000


@dataclass(frozen=True)
class Task(Generic[R]):
    """One call's worth of replies, by key. With `nested`, each reply sits under its key in one object."""

    call: CallInfo
    forms: Mapping[str, Form[R]]
    text: Callable[[Sequence[str]], str]
    breaches: Callable[[str, R], list[str]] = lambda key, reply: []
    nested: bool = False
    # No schema is sent, and the whole reply is read as its form's `text`.
    free: bool = False
    exploring: Exploring | None = None
    # Unless the speaker looks with tools of its own.
    lookups: Lookups | None = None


@dataclass
class Answers(Generic[R]):
    replies: dict[str, R] = field(default_factory=dict)
    # Why each key that has no reply has none.
    errors: dict[str, str] = field(default_factory=dict)
    fatal: str | None = None
    calls: list[Call] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    lookups: list[Lookup] = field(default_factory=list)
    # What the replies may quote, beside the sources.
    excerpts: list[Excerpt] = field(default_factory=list)


class SavedReplies(Protocol):
    """Holds a reply that was sent back for repair, so that a run killed meanwhile need not pay for it again."""

    def get(self, key: str) -> Response | None: ...

    def put(self, key: str, response: Response) -> None: ...


async def ask(
    speaker: Speaker,
    task: Task[R],
    debate: Debate,
    *,
    timeout: float,
    queue: CallQueue,
    note: Callable[[str], None],
    saved: SavedReplies | None = None,
) -> Answers[R]:
    answers: Answers[R] = Answers()
    if isinstance(speaker, HostSpeaker):
        saved = None  # its answers are in the checkpoints, and must be taken from there in order
    if task.lookups:
        saved = None  # a reply is of no use without the look-ups that led to it
    if speaker.caution:
        note(speaker.caution)
        speaker.caution = None
    wanted, conversation = list(task.forms), _opening(task, list(task.forms), debate)
    group = (debate.plan.run_id, task.call.step, speaker.identity)
    async with queue.place(group, capped=speaker.timed) as stopped:
        hearing = _Hearing(speaker, task, debate, answers, Retries(timeout, note, stopped), saved)
        try:
            for attempt in range(1, MOST_CALLS + 1):
                if conversation.problems:
                    note(f"asked again. {conversation.problems[0]}")
                call = replace(task.call, id=f"{task.call.id}-{attempt}")
                conversation, response = await hearing.reply(conversation, call)
                if not (problems := _take(answers, task, conversation, response, wanted)):
                    break
                if saved:
                    saved.put(_fingerprint(speaker, conversation, call), response)
                wanted = list(problems)
                stuck = response.ending == "cut" or (attempt > 1 and not response.text.strip())
                # Only the last reply goes back, since two may not fit a small model's context. Look-ups stay.
                conversation = (conversation if task.lookups else _opening(task, wanted, debate)).sent_back(
                    response.text[:_REJECTED_CHARACTERS],
                    [f"{key}: {problem}" if task.nested else problem for key, problem in problems.items()],
                    strict=conversation.strict and not stuck,
                )
        except Fault as fault:
            answers.errors |= dict.fromkeys(wanted, str(fault))
            answered = any(made.model == speaker.label for made in (*debate.calls, *answers.calls))
            if fault.kind == "fatal" or (fault.kind == "rejected" and not answered):
                answers.fatal = str(fault)
                queue.stop(group, Fault(str(fault), "fatal"))
    answers.errors = {key: error for key, error in answers.errors.items() if key not in answers.replies}
    return answers


@dataclass(frozen=True)
class _Hearing(Generic[R]):
    """The calls of one turn. Each is counted in `answers`."""

    speaker: Speaker
    task: Task[R]
    debate: Debate
    answers: Answers[R]
    retries: Retries
    saved: SavedReplies | None

    async def reply(self, conversation: Conversation, call: CallInfo) -> tuple[Conversation, Response]:
        """Each time that the speaker asks for look-ups instead, it gets their results and is asked again."""
        lookups, fitted = self.task.lookups, None
        while lookups and conversation.tools:
            size = estimate_tokens(conversation.text()) + picture_tokens(conversation.sources)
            if conversation.may_look and not lookups.may_go_on(self.answers.calls, size, self.retries):
                if not conversation.later:  # there is no room for even one
                    plain = replace(self.task, exploring=None, lookups=None)
                    conversation = _opening(plain, list(plain.forms), self.debate)
                    break
                conversation = conversation.told_to_answer()
            try:
                response = await self._call(conversation, call)
            except Fault as fault:
                if not (fault.overflowed and fitted):
                    raise
                lookups.cut_short, conversation = True, fitted.without_tools()
                break
            if not isinstance(response, ToolRequest):
                return conversation, response
            if conversation.may_look:
                results = await lookups.answer(response.message, self.answers.calls, self.retries)
                fitted, conversation = conversation, conversation.with_results(response.message, results)
            else:
                conversation = conversation.without_tools()
        return conversation, await self._call(conversation, call)

    async def _call(self, conversation: Conversation, call: CallInfo) -> Response:
        kept = self.saved and self.saved.get(_fingerprint(self.speaker, conversation, call))
        response = kept or await _hear(self.speaker, conversation, call, self.retries)
        notice = _count(self.answers, self.speaker, conversation, response)
        if notice and notice not in (*self.debate.notices, *self.answers.notices):
            self.answers.notices.append(notice)
            self.retries.note(notice.text)
        return response


def _opening(task: Task[Any], keys: Sequence[str], debate: Debate) -> Conversation:
    # Each field is described once, however many members reply with it.
    described: set[str] = set()
    plan, exploring, text = debate.plan, task.exploring, task.text(keys)
    schemas = {key: schema_for(task.forms[key], plan.short, described, bool(exploring)) for key in keys}
    schema = object_of(schemas) if task.nested else schemas[keys[0]]
    if exploring:
        text += "\n\n" + render("steps/explore.md", exploring=exploring, step=task.call.step)
    return Conversation(
        plan.question,
        plan.created[:10],
        debate.documents,
        text,
        None if task.free else schema,
        exploring=exploring,
        tools=[tool.spec for tool in task.lookups.tools] if task.lookups else (),
    )


def _fingerprint(speaker: Speaker, conversation: Conversation, call: CallInfo) -> str:
    asked = "\n".join((speaker.identity, call.id, conversation.text()))
    return hashlib.sha256(asked.encode(errors="replace")).hexdigest()


async def _hear(speaker: Speaker, conversation: Conversation, call: CallInfo, retries: Retries) -> Response:
    if blind := speaker.blind_to(conversation.sources):
        raise Fault(blind, "fatal")

    async def speak() -> Response:
        nonlocal conversation
        try:
            return await speaker.speak(conversation, call)
        except asyncio.CancelledError:
            # A slow server that pads its JSON without end meets the deadline before the cap.
            conversation = replace(conversation, strict=False)
            raise

    response = await (retries.run(speak) if speaker.timed else speak())
    # Half of a surrogate pair could be neither stored nor sent back for repair.
    return replace(response, text=response.text.encode(errors="replace").decode())


def _count(
    answers: Answers[R], speaker: Speaker, conversation: Conversation, response: Response
) -> Notice | None:
    sent = conversation.text(whole_schema=bool(conversation.tools) or not speaker.takes_schema)
    answers.calls.append(usage_of(speaker.label, sent, response, picture_tokens(conversation.sources)))
    return truncation(speaker.label, sent, response.input_tokens)


def _take(
    answers: Answers[R], task: Task[R], conversation: Conversation, response: Response, keys: list[str]
) -> dict[str, str]:
    """Keep the valid replies, and return what to tell the speaker about those to ask for again."""
    if response.ending == "refused":
        raise Fault(f"the model refused: {quotable(response.text)}", "turn")
    problems = {}
    for key in keys:
        try:
            if response.ending == "cut":
                raise Unreadable("the reply was cut at the token limit, so it must be shorter")
            schema = conversation.schema
            found = find_object(response.text, schema) if schema else {"text": response.text}
            reply = task.forms[key].read(found.get(key) if task.nested else found)
        except (Unreadable, ValidationError) as error:
            reason = describe(error) if isinstance(error, ValidationError) else str(error)
            problems[key] = answers.errors[key] = f"Invalid reply: {reason}."
            continue
        # A breach gets one repair, so only a key's first valid reply is held to the rules.
        if key not in answers.replies and (repairs := _repairs(task, key, reply)):
            problems[key] = " ".join(repairs)
        answers.replies[key] = reply
    return problems


def _repairs(task: Task[R], key: str, reply: R) -> list[str]:
    """Sums are checked in any reply that has evidence."""
    words, wrong = wording()["repairs"], wrong_sums(getattr(reply, "evidence", None) or [])
    sums = [words["wrong_sum"].format("; ".join(map(working, wrong)))] if wrong else []
    return [*sums, *(words[rule] for rule in task.breaches(key, reply))]
