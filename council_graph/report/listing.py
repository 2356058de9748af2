"""Stored runs in a list, as plain text."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from council_graph.report.text import one_line


def render_rows(rows: Sequence[Mapping[str, Any]], width: int | None = None) -> str:
    """Without `width`, lines stay whole, for grep."""
    return "\n\n".join(_described(row, width) for row in rows)


def went_in_words(went: str) -> str:
    return "had a mixed result" if went == "mixed" else f"went {went}"


def _described(row: Mapping[str, Any], width: int | None) -> str:
    facts = [row["run_id"], row["created"][:10], row["mode"], row["status"]]
    facts += [f"revisits {row['revisit_of']}"] if row["revisit_of"] else []
    facts += [f"revisited in {', '.join(row['revisited_by'])}"] if row["revisited_by"] else []
    facts += ["undermined by a follow-up"] if row.get("undermined") else []
    if row["went"]:
        facts.append(went_in_words(row["went"]))
    elif row["review_on"] and not row["revisited_by"]:
        facts.append(f"review on {row['review_on']}")
    said = (("  ", row["question"]), ("  → ", row["summary"]))
    lines = [_wrapped(mark, one_line(text, 200), width) for mark, text in said if text]
    return "\n".join([one_line(" · ".join(filter(None, facts))), *lines])


def _wrapped(mark: str, line: str, width: int | None) -> str:
    if width is None:
        return mark + line
    return textwrap.fill(line, width, initial_indent=mark, subsequent_indent=" " * len(mark))
