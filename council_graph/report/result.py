"""What a caller gets: a result that can show itself, or an error that holds one."""

import json
from typing import Any

from council_graph.debate.result import ResultData
from council_graph.report.adr import render_adr
from council_graph.report.alone import fields_alone, render_alone
from council_graph.report.discord import pieces, report_pieces
from council_graph.report.markdown import render_markdown
from council_graph.report.notebook import for_notebook
from council_graph.report.page import render_page, render_page_alone
from council_graph.report.text import printable_json


class Result(ResultData):
    """A debate, whole: who sat, what they said, what code counted, and the verdict."""

    def to_markdown(self, *, verdict_only: bool = False) -> str:
        """The full report, verdict first. In every format, `verdict_only` gives the memo and dissent alone."""
        return render_alone(self) if verdict_only else render_markdown(self)

    def to_html(self, *, verdict_only: bool = False) -> str:
        """The full report as one page that needs no script and no network."""
        return render_page_alone(self) if verdict_only else render_page(self)

    def to_discord(self, *, verdict_only: bool = False) -> list[str]:
        """The full report as Discord messages of at most 2,000 characters, which ping nobody."""
        return pieces(render_alone(self)) if verdict_only else report_pieces(self)

    def to_adr(self, *, verdict_only: bool = False) -> str:
        """A decision record in MADR's form, to commit to a repository."""
        return render_adr(self, verdict_only=verdict_only)

    def to_json(self, *, verdict_only: bool = False) -> str:
        """What `--json` prints."""
        if verdict_only:
            return printable_json(json.dumps(fields_alone(self), ensure_ascii=False, indent=2))
        return printable_json(self.model_dump_json(indent=2))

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
