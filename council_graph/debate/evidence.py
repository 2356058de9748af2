"""Check what a speaker cites against the sources. A peer's turn is never one of them."""

import re
from collections.abc import Iterable, Sequence

from council_graph.debate.quotes import is_tiny, locate
from council_graph.debate.record import QUESTION, Source
from council_graph.debate.replies import UNSOURCED, Cited
from council_graph.debate.result import Evidence

_LINK = re.compile(r"(?:https?://|www\.)[!#-&*-;=?-Z\\^_a-z~]+", re.I)


def check_evidence(cited: Iterable[Cited], sources: Sequence[Source]) -> list[Evidence]:
    return [_check(item, sources) for item in cited if item.claim or item.quote]


def _check(item: Cited, sources: Sequence[Source]) -> Evidence:
    evidence = Evidence(claim=item.claim, source=item.source, quote=item.quote or None, check="unverified")
    if not item.quote or is_tiny(item.quote):
        return evidence
    # The words decide: a true quote under the wrong id is credited to the source that has it.
    for source in sorted(sources, key=lambda source: source.id != item.source):
        if place := locate(item.quote, source.name, source.text):
            location = source.url or (source.name if source.id == QUESTION else place)
            return evidence.model_copy(update={"check": "quoted", "source": source.id, "location": location})
    return evidence if item.source in UNSOURCED else evidence.model_copy(update={"check": "not_found"})


def evidence_flags(
    evidence: Sequence[Evidence], prose: Iterable[str | None], sources: Sequence[Source]
) -> list[str]:
    flags = ["quote_not_found"] if any(item.check == "not_found" for item in evidence) else []
    written = " ".join(filter(None, [*prose, *(f"{item.claim} {item.quote or ''}" for item in evidence)]))
    links = {link.rstrip(".,;:!?/*") for link in _LINK.findall(written)}
    if any(
        not any(link in source.text or link in (source.url or "") for source in sources) for link in links
    ):
        flags.append("unknown_link")
    return flags
