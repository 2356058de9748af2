"""A report as Jupyter shows it, where two dollar signs would make maths of the text between them."""

import re

from council_graph.report.prose import CODE

_DOLLAR = re.compile(rf"{CODE.pattern}|(?P<dollar>\\?\$)|\\.|\]\([^)\s]*\)", re.S)


def for_notebook(markdown: str) -> str:
    """A backslash stops the Markdown parser, and the span stops MathJax, which runs on the page after it."""
    return _DOLLAR.sub(lambda match: r"<span>\$</span>" if match["dollar"] else match[0], markdown)
