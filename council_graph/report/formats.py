"""A result in each `--format`."""

from council_graph.debate.result import Result
from council_graph.report.markdown import render_markdown


def render(result: Result, format_name: str) -> str:
    if format_name == "json":
        return result.model_dump_json(indent=2) + "\n"
    return render_markdown(result)
