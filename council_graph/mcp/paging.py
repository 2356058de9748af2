"""Long text in pages that no client cuts."""

from council_graph.errors import CouncilInputError
from council_graph.mcp.words import say

# Clients cut at 40,000 characters or 25,000 tokens. Counting bytes keeps Chinese within the second.
PAGE_BYTES = 36_000


def pages(text: str) -> list[str]:
    found, rest = [], text.encode(errors="replace")
    while len(rest) > PAGE_BYTES:
        page = rest[:PAGE_BYTES].decode(errors="ignore")
        found.append(page[: page.rfind("\n", len(page) // 2) + 1] or page)
        rest = rest[len(found[-1].encode()) :]
    return [*found, rest.decode()]


def page_of(text: str, page: int, call: str) -> str:
    """`call` is how to ask for this text again, up to its last argument: `result(run="3f9c01ab"`."""
    found = pages(text)
    if page > len(found):
        raise CouncilInputError(f"There is no page {page}: the last is {len(found)}.")
    if page == len(found):
        return found[-1]
    return f"{found[page - 1]}\n\n{say('more', page=page, pages=len(found), call=call, next=page + 1)}"
