"""Check what a speaker cites against the sources. A peer's turn is never one of them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from council_graph.debate.quotes import Quotable, Quote, is_tiny
from council_graph.debate.record import QUESTION, Excerpt, Source
from council_graph.debate.replies import LOOKUP, UNSOURCED, Cited
from council_graph.debate.result import Evidence, Question
from council_graph.debate.sums import check_sum

# Without its scheme, "www." and fragment, none of which makes it another page.
_LINK = re.compile(r"(?:https?://(?:www\.)?|(?<![a-z])www\.)([!$-&*-;=?-Z\\^_a-z~]+)", re.I)


def check_evidence(
    cited: Iterable[Cited], sources: Sequence[Source], asked: Sequence[Question] = ()
) -> list[Evidence]:
    return [
        checked
        for item in cited
        for checked in _with_sum(_or_assumed(_check(item, sources), asked), check_sum(item))
    ]


def _or_assumed(item: Evidence, asked: Sequence[Question]) -> Evidence:
    """To quote what the council said it would assume is no misquote, and proves nothing."""
    assumed = (Quotable("", question.assumption) for question in asked)
    if item.check == "not_found" and item.quote and any(text.locate(Quote(item.quote)) for text in assumed):
        return item.model_copy(update={"check": "unverified", "source": "assumption"})
    return item


def _with_sum(quote: Evidence, worked: Evidence | None) -> list[Evidence]:
    """An item has one check, so a wrong sum stands apart from its quote, and neither hides the other."""
    if worked is None:
        return [quote] if quote.claim or quote.quote else []
    if quote.check == "unverified":
        return [worked.model_copy(update={"quote": quote.quote})]
    if worked.check == "miscalculated":
        return [worked, quote.model_copy(update={"claim": ""})]
    return [quote.model_copy(update=worked.model_dump(include={"expression", "value", "result"}))]


def _check(item: Cited, sources: Sequence[Source]) -> Evidence:
    said = {
        "claim": item.claim,
        "source": item.source,
        "quote": item.quote or None,
        "file": item.file or None,
    }
    evidence = Evidence.model_validate({**said, "check": "unverified"})
    if not item.quote or is_tiny(item.quote):
        return evidence
    quote = Quote(item.quote)
    # The words decide: a true quote under the wrong id is credited to the source that has it.
    for source, text in sorted(_prepared(sources), key=lambda pair: not _is_named(pair[0], item)):
        if found := text.locate(quote):
            location = source.url or (source.name if source.id == QUESTION else _in_file(source, found.place))
            file = source.name if isinstance(source, Excerpt) and not source.url else None
            where = {"source": source.id, "location": location, "sentence": found.sentence, "file": file}
            return evidence.model_copy(update={"check": "quoted", **where})
    if _misquotes_a_text(item, quote, sources):
        return evidence.model_copy(update={"check": "not_found"})
    texts = [source.id for source in sources if not source.picture]
    # Code cannot read a picture, and words that name no text, as a finding's do, may be from one.
    is_open = item.source in (*UNSOURCED, LOOKUP) or (len(texts) < len(sources) and item.source not in texts)
    return evidence if is_open and not item.file else evidence.model_copy(update={"check": "not_found"})


def _is_named(source: Source, item: Cited) -> bool:
    if not item.file:
        return source.id == item.source
    named, own = f"/{item.file.partition(':')[0].removeprefix('./')}", f"/{source.name}"
    return isinstance(source, Excerpt) and (named.endswith(own) or own.endswith(named))


def _in_file(source: Source, place: str) -> str:
    """An excerpt's lines count from where it starts."""
    name, _, line = place.rpartition(":")
    if isinstance(source, Excerpt) and name == source.name and line.isdecimal():
        return f"{name}:{int(line) + source.first_line - 1}"
    return place


def _prepared(sources: Sequence[Source]) -> list[tuple[Source, Quotable]]:
    given = [source for source in sources if not isinstance(source, Excerpt)]
    return [
        *zip(given, _prepare(tuple((source.name, source.text) for source in given)), strict=True),
        *((part, _prepare_excerpt(part.name, part.text)) for part in sources if isinstance(part, Excerpt)),
    ]


@lru_cache(maxsize=16)
def _prepare(texts: tuple[tuple[str, str], ...]) -> list[Quotable]:
    """Kept by the debate and not by the file, so that a big folder fits and a server's memory is bounded."""
    return [Quotable(name, text) for name, text in texts]


# These grow with every step, so each is kept by itself.
_prepare_excerpt = lru_cache(maxsize=128)(Quotable)


def evidence_flags(
    evidence: Sequence[Evidence], prose: Iterable[str | None], sources: Sequence[Source]
) -> list[str]:
    flags = ["quote_not_found"] if any(item.check == "not_found" for item in evidence) else []
    if {item.source for item in evidence} & {source.id for source in sources if source.picture}:
        return flags  # any link may have been read from the picture that is cited
    # A checked quote is the source's own text, even where it stops halfway through a link.
    cited = (f"{item.claim} {item.quote if item.check != 'quoted' else ''}" for item in evidence)
    written = " ".join(filter(None, [*prose, *cited]))
    if links := {link.rstrip(".,;:!?/*").lower() for link in _LINK.findall(written)}:
        known = " ".join(f"{source.url or ''} {source.text}" for source in sources).lower()
        if not all(_has_link(known, link) for link in links):
            flags.append("unknown_link")
    return flags


def _misquotes_a_text(item: Cited, quote: Quote, sources: Sequence[Source]) -> bool:
    """A picture among the sources is no excuse for words that do not name it, and are nearly a text's."""
    pictures = [source.id for source in sources if source.picture]
    if not pictures or item.source in (*pictures, *UNSOURCED, LOOKUP):
        return False
    return any(text.has_half_of(quote) for _, text in _prepared(sources))


def _has_link(text: str, link: str) -> bool:
    """Whole, or as the parent of a longer path: "a.com/report" is not in "a.com/report-2024"."""
    whole = rf"(?<![\w.-])(?:www\.)?{re.escape(link)}(?!\.?[\w-])"
    return link in text and bool(re.search(whole, text, re.ASCII))
