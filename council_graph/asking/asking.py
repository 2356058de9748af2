"""Ask a speaker for replies, and ask again for those that are invalid or break a rule.

This sits above every kind of speaker, so that all of them obey the same rules.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic

from pydantic import ValidationError

from council_graph.asking.faults import Rejected
from council_graph.asking.reading import Unreadable, find_object
from council_graph.asking.retry import Alarm, Deadline, persist
from council_graph.debate.budget import estimate_tokens
from council_graph.debate.record import Call, Debate, Notice
from council_graph.debate.replies import Form, R
from council_graph.errors import describe
from council_graph.prompting.prompt import Prompt
from council_graph.prompting.schemas import object_of, schema_for
from council_graph.prompting.templates import wording
from council_graph.speakers.base import Cue, Drafts, Fault, Speaker, Speech

MOST_CALLS = 3
_REJECTED_CHARACTERS = 40_000
# A count below any model's context is a server that does not really count.
_SMALLEST_CONTEXT = 500


@dataclass(frozen=True)
class Ask(Generic[R]):
    """One call's worth of replies, by key. With `nested`, each reply sits under its key in one object."""

    cue: Cue
    forms: Mapping[str, Form[R]]
    task: Callable[[Sequence[str]], str]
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


def prompt_for(ask: Ask[Any], keys: Sequence[str], debate: Debate) -> Prompt:
    # Each field is described once, however many members reply with it.
    described: set[str] = set()
    schemas = {key: schema_for(ask.forms[key], debate.plan.short, described) for key in keys}
    schema = object_of(schemas) if ask.nested else schemas[keys[0]]
    return Prompt(debate.plan.question, debate.documents, ask.task(keys), None if ask.free else schema)


async def consult(
    speaker: Speaker,
    ask: Ask[R],
    debate: Debate,
    timeout: float,
    note: Callable[[str], None],
    drafts: Drafts | None = None,
    alarm: Alarm | None = None,
) -> Answers[R]:
    answers: Answers[R] = Answers()
    deadline = Deadline(timeout)

    async def hear(prompt: Prompt, cue: Cue) -> Speech:
        call = partial(speaker.speak, prompt, cue)
        speech = await (persist(call, deadline, note, alarm) if speaker.timed else call())
        # Half of a surrogate pair could be neither stored nor sent back for repair.
        return replace(speech, text=speech.text.encode(errors="replace").decode())

    problems: dict[str, str] = dict.fromkeys(ask.forms, "")
    rejected = ""
    for attempt in range(1, MOST_CALLS + 1):
        prompt = prompt_for(ask, list(problems), debate)
        if attempt > 1:
            complaints = [f"{key}: {problem}" if ask.nested else problem for key, problem in problems.items()]
            prompt = replace(prompt, problems=complaints, rejected=rejected[:_REJECTED_CHARACTERS])
            note(f"asked again. {complaints[0]}")
        cue = replace(ask.cue, id=f"{ask.cue.id}-{attempt}")
        try:
            speech = (drafts and drafts.find(speaker, prompt, cue)) or await hear(prompt, cue)
            _account(answers, speaker, prompt, speech)
            if speech.ending == "refused":
                raise Fault(f"the model refused: {speech.text[:200] or 'no reason was given'}", "turn")
        except Fault as fault:
            # A model that has answered in this debate objects to this one prompt, not to our requests.
            answered = any(made.model == speaker.label for made in (*debate.calls, *answers.calls))
            if fault.kind == "fatal" and not (answered and isinstance(fault, Rejected)):
                answers.fatal = str(fault)
            answers.errors |= dict.fromkeys(problems, str(fault))
            break
        problems, rejected = _take(answers, ask, prompt, speech, list(problems)), speech.text
        if not problems:
            break
        if drafts:
            drafts.keep(speaker, prompt, cue, speech)
    answers.errors = {key: error for key, error in answers.errors.items() if key not in answers.replies}
    return answers


def _take(
    answers: Answers[R], ask: Ask[R], prompt: Prompt, speech: Speech, keys: list[str]
) -> dict[str, str]:
    """Keep the valid replies, and return what to tell the speaker about those to ask for again."""
    problems = {}
    for key in keys:
        try:
            if speech.ending == "cut":
                raise Unreadable("the reply was cut at the token limit, so it must be shorter")
            found = (
                find_object(speech.text, prompt.schema["properties"])
                if prompt.schema
                else {"text": speech.text}
            )
            reply = ask.forms[key].read(found.get(key) if ask.nested else found)
        except (Unreadable, ValidationError) as error:
            reason = describe(error) if isinstance(error, ValidationError) else str(error)
            problems[key] = answers.errors[key] = f"Invalid reply: {reason}."
            continue
        # A breach gets one repair, so only a key's first valid reply is held to the rules.
        if key not in answers.replies and (broken := ask.breaches(key, reply)):
            problems[key] = " ".join(wording()["repairs"][rule] for rule in broken)
        answers.replies[key] = reply
    return problems


def _account(answers: Answers[R], speaker: Speaker, prompt: Prompt, speech: Speech) -> None:
    sent, counted = prompt.text(spell_out_schema=not speaker.takes_schema), speech.input_tokens
    estimated = estimate_tokens(sent)
    answers.calls.append(
        Call(
            model=speaker.label,
            input_tokens=counted,
            output_tokens=speech.output_tokens,
            cached_tokens=speech.cached_tokens,
            cache_write_tokens=speech.cache_write_tokens,
            estimated_input=estimated,
            estimated_output=estimate_tokens(speech.text),
        )
    )
    if counted and _SMALLEST_CONTEXT <= counted < estimated and _was_cut(sent, counted):
        text = (
            f"The server for {speaker.label} counted far fewer prompt tokens than were sent, so it probably "
            "truncated the prompt, and members did not read everything. Raise its context size "
            "(OLLAMA_CONTEXT_LENGTH, for Ollama)."
        )
        answers.notices.append(Notice(text=text, gap=True))


def _was_cut(sent: str, counted: int) -> bool:
    """Our count is rough, so it takes a wide gap, or a smaller one that ends at a usual context size."""
    # By characters: a count of bytes would overstate Chinese, which takes three for each.
    least = len(" ".join(sent.split())) // 4
    at_a_limit = any(abs(counted - 2**power) <= 4 for power in range(10, 18))
    return least > max(2 * counted, counted + 4000) or (at_a_limit and least > 1.2 * counted)
