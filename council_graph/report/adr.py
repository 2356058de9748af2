"""A decision record to commit to a repository, with the front matter and headings of MADR 4."""

import json
import re

from council_graph.debate.result import OTHER, Outcome, ResultData, Verdict
from council_graph.report.alone import NO_VERDICT, cautions, notes_alone
from council_graph.report.markdown import plain_title, proposal, title
from council_graph.report.memo import count_of, memo_of
from council_graph.report.past_decision import outcome_line
from council_graph.report.prose import inert
from council_graph.report.text import blocks, bullets, inline, one_line, paragraphs
from council_graph.report.verdict import NO_SIDE, Part

# Past this a question is a pasted document, which does not belong in the record.
_QUESTION_CHARACTERS = 2_000


def render_adr(result: ResultData, *, verdict_only: bool = False) -> str:
    verdict, outcomes = result.verdict, [] if verdict_only else result.outcomes
    if verdict is None:
        return blocks(f"# {title(result)}", NO_VERDICT) + "\n"
    sections = [
        ("## Context and Problem Statement", _context(result, verdict_only)),
        ("## Decision Drivers", bullets([inline(reason.text) for reason in verdict.reasons])),
        ("## Considered Options", bullets(_options(result, verdict))),
        ("## Decision Outcome", blocks(_chosen(result, verdict), inert(verdict.advice or ""))),
        ("### Consequences", bullets([outcome_line(outcome) for outcome in outcomes])),
        ("### Confirmation", _confirmation(verdict)),
        ("## More Information", _more(result, verdict, verdict_only)),
    ]
    body = (blocks(heading, text) for heading, text in sections if text)
    return blocks(_front_matter(result, outcomes), f"# {title(result)}", cautions(result), *body) + "\n"


def _front_matter(result: ResultData, outcomes: list[Outcome]) -> str:
    """The council only proposes. Whether the asker took its advice is known once there is an outcome."""
    status = "proposed" if not outcomes else "accepted" if outcomes[-1].followed else "rejected"
    date = re.sub(r"[^\d-]", "", (outcomes[-1].recorded if outcomes else result.created)[:10])
    consulted = json.dumps(f"an AI council of {len(result.members)}")
    return f"---\nstatus: {status}\ndate: {date}\nconsulted: {consulted}\n---"


def _context(result: ResultData, verdict_only: bool) -> str:
    if verdict_only:
        return blocks(title(result), proposal(result))
    fits = len(result.question) <= _QUESTION_CHARACTERS
    facts = f"**New facts:** {inline(result.revisit.facts, _QUESTION_CHARACTERS)}" if result.revisit else ""
    return blocks(paragraphs(result.question if fits else plain_title(result)), proposal(result), facts)


def _options(result: ResultData, verdict: Verdict) -> list[str]:
    others = [held.alternative for held in verdict.cruxes if held.stance == OTHER and held.alternative]
    return list(dict.fromkeys(map(inline, [*(option.label for option in result.options), *others])))


def _chosen(result: ResultData, verdict: Verdict) -> str:
    labels = (option.label for option in result.options if option.id == verdict.recommendation)
    label = inline(f'"{one_line(next(labels, "Another course"))}"')
    if verdict.outcome == "no_side":
        chosen = NO_SIDE
    elif verdict.outcome == "need_fact":
        leaning = f" The council leans to {label}." if verdict.recommendation else ""
        chosen = f"No option is chosen yet, because one fact must come first.{leaning}"
    else:
        chosen = f"Chosen option: {label}, because of the drivers above."
    return f"{chosen} {inline(verdict.summary)}"


def _confirmation(verdict: Verdict) -> str:
    parts = [
        Part("Review on", [inline(verdict.review_on)] if verdict.review_on else [], 0),
        Part(
            "What would overturn this", [inline(verdict.would_overturn)] if verdict.would_overturn else [], 0
        ),
        Part("Next steps", [] if verdict.advice else list(map(inline, verdict.next_steps)), 0, numbered=True),
    ]
    return blocks(*(part.text for part in parts if part.items))


def _more(result: ResultData, verdict: Verdict, verdict_only: bool) -> str:
    memo = None if verdict_only else memo_of(result)
    notes = memo.notes if memo else notes_alone(result, verdict)
    revisits = f" It revisits run {inline(result.revisit.of)}." if result.revisit else ""
    origin = f"Written by AI models, in run {inline(result.run_id)} of Council Graph.{revisits}"
    return blocks(count_of(result, dated=False), *(note.text for note in notes), origin)
