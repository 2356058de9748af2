"""The asker's side of a report: what was asked and assumed, what was added and when, and what came after."""

import re

from council_graph.debate.result import Followup, Note, ResultData
from council_graph.report.text import blocks, bullets, inline, paragraphs

_NOTE_SHOWN = 160


def assumed(result: ResultData) -> list[str]:
    """The assumptions that stayed, unless the memo has their very words."""
    memo = _words(result.verdict.advice or "") if result.verdict else ""
    staying = (asked.assumption for asked in result.questions if not asked.answered)
    return [inline(assumption) for assumption in staying if _words(assumption) not in memo]


def added_late(result: ResultData) -> list[str]:
    return [
        f"{inline(note.when.capitalize())}: {_gist(note, result)}"
        for note in result.notes
        if not note.answers
    ]


def exchange(result: ResultData) -> str:
    otherwise = "Assumed" if result.verdict else "Otherwise it assumes"
    questions = [
        f"{inline(asked.text)} "
        + ("Answered." if asked.answered else f"{otherwise}: {inline(asked.assumption)}")
        for asked in result.questions
    ]
    notes = [
        blocks(
            f"**You {'answered' if note.answers else 'added this'} {inline(note.when)}** "
            f"({inline(note.created[:16].replace('T', ' '))}; {', '.join(map(inline, note.sources))})",
            paragraphs(note.text),
            bullets(_files(note, result)),
        )
        for note in result.notes
    ]
    return blocks(bullets(questions, numbered=True), *notes)


def undermined(result: ResultData) -> str | None:
    numbers = [str(n) for n, asked in enumerate(result.followups, 1) if asked.affects_verdict]
    if not numbers:
        return None
    which = (
        f"Follow-ups {', '.join(numbers)} undermine" if numbers[1:] else f"Follow-up {numbers[0]} undermines"
    )
    return _revisit_offer(f"{which} this verdict.", result)


def undermining(result: ResultData, followup: Followup) -> str | None:
    return _revisit_offer("This undermines the verdict.", result) if followup.affects_verdict else None


def _revisit_offer(warning: str, result: ResultData) -> str:
    return (
        f'> ⚠ **{warning}** Before you act on it: `council revisit {inline(result.run_id)} "the new facts"`'
    )


def _gist(note: Note, result: ResultData) -> str:
    said = [f"“{inline(note.text, _NOTE_SHOWN)}”"] if note.text else []
    count = len(_files(note, result))
    return " and ".join([*said, *([f"{count} file{'s' * (count > 1)}"] if count else [])])


def _files(note: Note, result: ResultData) -> list[str]:
    """A note's own text is the first of its sources."""
    return [inline(source.name) for source in result.sources if source.id in note.sources[bool(note.text) :]]


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])
