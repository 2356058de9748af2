"""What the readers of Office files are known to miss or misread, so that the user is told."""

import re

from council_graph.sources.packages import Parts

_WORD = r"word/(document|footnotes|endnotes)\d*\.xml"
_SLIDE = r"ppt/slides/[^/]+\.xml"
_SHEET = r"xl/worksheets/[^/]+\.xml"

# The parts to look in, what gives the thing away, and the warning.
_BLIND_SPOTS = [
    (
        f"{_WORD}|{_SLIDE}",
        rb"<m:(?:f|sSup|sSub|sSubSup|rad|nary|m)>",
        "equations, which lose their layout: a power or a fraction can read as one number",
    ),
    (
        _WORD,
        rb'<w:position w:val="[4-9]"/>(?:<w:[^<>]*+>){0,9}</w:rPr><w:t[^<>]*+>\d',
        "digits raised by hand, which can read as part of the number before them",
    ),
    (
        _WORD,
        rb'<w:sym w:font="(?:Symbol|Wingdings)',
        "signs from a symbol font, such as ≥ or a tick, which can read as other characters",
    ),
    (
        _WORD,
        rb'<w:gridBefore w:val="[1-9]',
        "table rows that start after the first column, whose cells can read as too far left",
    ),
    (
        _SLIDE,
        rb'<p:(?:nvSpPr|nvGrpSpPr)>\s*+<p:cNvPr [^<>]*hidden="(?:1|true)"',
        "hidden shapes, whose text is read as if it were shown",
    ),
    (
        f"{_WORD}|{_SLIDE}|{_SHEET}",
        rb"<(?:w:altChunk|o:OLEObject|p:oleObj|oleObject) ",
        "embedded files, which are not read",
    ),
    (
        r"(word|ppt)/charts/chartEx[^/]*\.xml",
        rb"<cx:",
        "waterfall, funnel or other newer charts, which are not read",
    ),
    (r"xl/(comments/)?comments?\d*\.xml", rb"<comment ", "comments, which are not read"),
    (r"xl/drawings/[^/]+\.xml", rb"<xdr:txBody>", "text boxes, which are not read"),
]


def blind_spots(parts: Parts, name: str) -> list[str]:
    found = [
        what
        for where, sign, what in _BLIND_SPOTS
        if any(re.fullmatch(where, path) and re.search(sign, xml) for path, xml in parts.items())
    ]
    if _numbers_by_unlinked_style(parts):
        found.append("numbered styles whose numbers may differ from those that Word prints")
    return [f"{name} has {what}." for what in found]


def _numbers_by_unlinked_style(parts: Parts) -> bool:
    """anydoc counts a style at the top level unless its list names it, as Word's own files always do."""
    styles = parts.get("word/styles.xml", b"").split(b"<w:style ")
    deeper = (style for style in styles if re.search(rb'<w:ilvl w:val="[1-8]"/>\s*+<w:numId', style))
    ids = {found for style in deeper for found in re.findall(rb'w:styleId="([^"]+)"', style)}
    used, linked = (
        set(re.findall(rb'<w:pStyle w:val="([^"]+)"', parts.get(f"word/{part}.xml", b"")))
        for part in ("document", "numbering")
    )
    return bool(ids & used - linked)
