"""What a caller gets: a result that can show itself, or an error that holds one."""

from typing import Any

from council_graph.debate.result import ResultData
from council_graph.report.discord import report_pieces
from council_graph.report.markdown import render_markdown
from council_graph.report.notebook import for_notebook
from council_graph.report.page import render_page


class Result(ResultData):
    """A debate, whole: who sat, what they said, what code counted, and the verdict."""

    def to_markdown(self) -> str:
        """The full report, verdict first."""
        return render_markdown(self)

    def to_html(self) -> str:
        """The full report as one page that needs no script and no network."""
        return render_page(self)

    def to_discord(self) -> list[str]:
        """The full report as Discord messages of at most 2,000 characters, which ping nobody."""
        return report_pieces(self)

    def _repr_markdown_(self) -> str:
        return for_notebook(self.to_markdown())


class CouncilRunError(RuntimeError):
    """The debate stopped short of a verdict. `result` holds everything that was finished.

    If the token budget stopped it, `least_budget` is the smallest that lets it go on.
    """

    def __init__(self, message: str, result: Result, least_budget: int | None = None) -> None:
        super().__init__(message)
        self.result, self.least_budget = result, least_budget

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.result, self.least_budget)
