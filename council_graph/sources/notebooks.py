"""A Jupyter notebook's prose, code and printed results, without its pictures and its JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any

from council_graph.debate.markup import read_html
from council_graph.sources.unusable import damaged

_START = re.compile(rb'\s*\{\s*"cells"\s*:\s*\[\s*\{\s*"(?:attachments|cell_type)"')


def is_notebook(data: bytes, name: str) -> bool:
    return name.lower().endswith(".ipynb") or bool(_START.match(data))


def read_notebook(text: str, name: str) -> tuple[str, list[str]]:
    try:
        cells = json.loads(text)["cells"]
        blocks = ["\n".join(_cell(number, cell)) for number, cell in enumerate(cells, start=1)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise damaged(name) from error
    text = "\n\n".join(blocks).encode(errors="replace").decode() + "\n"  # JSON can spell half a character
    note = f"{name} has plots or other results that are not text, which the council cannot see."
    return text, [note] if "\n[Not read: " in text else []


def _cell(number: int, cell: dict[str, Any]) -> Iterator[str]:
    yield f"[Cell {number}]"
    source = _joined(cell["source"])
    yield f"```\n{source}\n```" if cell["cell_type"] == "code" else source
    yield from (f"[Not read: {picture}]" for picture in cell.get("attachments") or {})
    for output in cell.get("outputs", []):
        forms = output.get("data", {})
        if output["output_type"] == "error":
            yield f"[Error] {output['ename']}: {output['evalue']}"
        elif shown := _joined(output.get("text") or _richest_text(forms)):
            yield f"[Output]\n{shown}"
        yield from (f"[Not read: {kind}]" for kind in forms if kind.startswith("image/") or "plotly" in kind)


def _richest_text(forms: dict[str, Any]) -> str:
    plain = _joined(forms.get("text/markdown") or forms.get("text/latex") or forms.get("text/plain", ""))
    # A styled table has only its object's name for plain text.
    if "text/html" in forms and re.fullmatch(r"(<.*>)?", plain):
        return read_html(_joined(forms["text/html"]))
    return plain


def _joined(lines: str | list[str]) -> str:
    return "".join(lines).rstrip()
