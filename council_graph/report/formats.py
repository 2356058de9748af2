"""A result in each `--format`."""

from council_graph.report.discord import answer_pieces
from council_graph.report.markdown import render_followup
from council_graph.report.result import Result

# No piece holds this line, so a script can split on it.
_BETWEEN_PIECES = "\n\n---\n\n"


def render(result: Result, format_name: str, verdict_only: bool = False) -> str:
    if format_name == "json":
        return result.to_json(verdict_only=verdict_only) + "\n"
    if format_name == "html":
        return result.to_html(verdict_only=verdict_only)
    if format_name == "adr":
        return result.to_adr(verdict_only=verdict_only)
    if format_name == "discord":
        return _BETWEEN_PIECES.join(result.to_discord(verdict_only=verdict_only)) + "\n"
    return result.to_markdown(verdict_only=verdict_only)


def render_answer(result: Result, format_name: str) -> str:
    """The latest follow-up. A page and JSON stand alone, so they hold the whole run."""
    if format_name in ("markdown", "adr"):
        return render_followup(result, result.followups[-1]) + "\n"
    if format_name == "discord":
        return _BETWEEN_PIECES.join(answer_pieces(result)) + "\n"
    return render(result, format_name)
