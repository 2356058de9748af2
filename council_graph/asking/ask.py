"""Ask a speaker for replies, and send back those that are invalid or break a rule.

This sits above every kind of speaker, so that all of them obey the same rules.
"""

import asyncio
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol

from pydantic import ValidationError

from council_graph.asking.queue import CallQueue
from council_graph.asking.reading import Unreadable, find_object
from council_graph.asking.retry import Retries
from council_graph.asking.usage import truncation, usage_of
from council_graph.debate.budget import MOST_CALLS, picture_tokens
from council_graph.debate.record import Call, Debate, Notice
from council_graph.debate.replies import Form, R
from council_graph.debate.sums import working, wrong_sums
from council_graph.errors import describe
from council_graph.prompting.conversation import Conversation
from council_graph.prompting.schemas import object_of, schema_for
from council_graph.prompting.templates import wording
from council_graph.speakers.base import CallInfo, Fault, Response, Speaker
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


@dataclass
class Answers(Generic[R]):
    replies: dict[str, R] = field(default_factory=dict)
    # Why each key that has no reply has none.
    errors: dict[str, str] = field(default_factory=dict)
    fatal: str | None = None
    calls: list[Call] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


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
    if speaker.caution:
        note(speaker.caution)
        speaker.caution = None
    wanted, conversation = list(task.forms), _opening(task, list(task.forms), debate)
    group = (debate.plan.run_id, task.call.step, speaker.identity)
    async with queue.place(group, capped=speaker.timed) as stopped:
        retries = Retries(timeout, note, stopped)
        try:
            for attempt in range(1, MOST_CALLS + 1):
                if conversation.problems:
                    note(f"asked again. {conversation.problems[0]}")
                call = replace(task.call, id=f"{task.call.id}-{attempt}")
                key = _fingerprint(speaker, conversation, call)
                response = (saved and saved.get(key)) or await _hear(speaker, conversation, call, retries)
                notice = _count(answers, speaker, conversation, response)
                if notice and notice not in (*debate.notices, *answers.notices):
                    answers.notices.append(notice)
                    note(notice.text)
                if not (problems := _take(answers, task, conversation, response, wanted)):
                    break
                if saved:
                    saved.put(key, response)
                # Only the last reply goes back, since two may not fit a small model's context.
                wanted = list(problems)
                stuck = response.ending == "cut" or (attempt > 1 and not response.text.strip())
                conversation = _opening(task, wanted, debate).sent_back(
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


def _opening(task: Task[Any], keys: Sequence[str], debate: Debate) -> Conversation:
    # Each field is described once, however many members reply with it.
    described: set[str] = set()
    schemas = {key: schema_for(task.forms[key], debate.plan.short, described) for key in keys}
    schema = object_of(schemas) if task.nested else schemas[keys[0]]
    plan = debate.plan
    return Conversation(
        plan.question, plan.created[:10], debate.documents, task.text(keys), None if task.free else schema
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
    sent = conversation.text(whole_schema=not speaker.takes_schema)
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
