"""The figures that a chart in a Word or PowerPoint file keeps, as lines of text.

office-oxide closes the gaps in a series and gives every series the first one's x values, which moves figures.
"""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from council_graph.sources.figures import figure
from council_graph.sources.packages import Parts

STAND_IN = re.compile("(?:Title: )?(\ue000[0-9]+\ue000)")

_CHART = re.compile(r"(word|ppt)/(.+/)?charts/chart(?!Ex)[^/]*\.xml")
_TITLE_ONLY = (
    '<c:chartSpace xmlns:c="http://schemas.openxmlformats.org/drawingml/2006/chart" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><c:chart><c:title><c:tx><c:rich>'
    "<a:p><a:r><a:t>{}</a:t></a:r></a:p></c:rich></c:tx></c:title></c:chart></c:chartSpace>"
)


def lift_charts(parts: Parts) -> tuple[Parts, dict[str, str]]:
    """The parts with a stand-in to mark each chart's place, and each stand-in's text."""
    stand_ins = {path: f"\ue000{n}\ue000" for n, path in enumerate(parts) if _CHART.fullmatch(path)}
    marked = {path: _TITLE_ONLY.format(mark).encode() for path, mark in stand_ins.items()}
    return parts | marked, {mark: _text(parts[path]) for path, mark in stand_ins.items()}


def _text(xml: bytes) -> str:
    chart = ElementTree.fromstring(xml)
    titles = [_words(title) for title in chart.iterfind(".//{*}title")]
    lines = [f"[Chart] {'; '.join(filter(None, titles))}".rstrip()]
    for series in chart.iterfind(".//{*}ser"):
        places = _points(series, "cat") or _points(series, "xVal")
        sizes = _points(series, "bubbleSize")
        points = [
            f"{places.get(n, n + 1)}: {value}" + (f" (size {sizes[n]})" if n in sizes else "")
            for n, value in (_points(series, "val") or _points(series, "yVal")).items()
        ]
        lines.append(f"{_words(series.find('{*}tx')) or 'Series'} — {'; '.join(points)}")
    return "\n".join(lines)


def _words(element: Element | None) -> str:
    if element is None:
        return ""
    return "".join(text.text or "" for tag in "tv" for text in element.iterfind(f".//{{*}}{tag}"))


def _points(series: Element, axis: str) -> dict[int, str]:
    """By position. Where categories have levels, a group's name goes before its first member's."""
    number_format = series.findtext(f"{{*}}{axis}//{{*}}formatCode")
    points: dict[int, str] = {}
    for point in series.iterfind(f"{{*}}{axis}//{{*}}pt"):
        position, text = int(point.get("idx", 0)), point.findtext("{*}v") or ""
        if number_format and re.fullmatch(r"-?\d+(\.\d+)?(E[-+]?\d+)?", text, re.I):
            text = figure(float(text), point.get("formatCode", number_format))
        points[position] = f"{text} {points.get(position, '')}".strip()
    return points
