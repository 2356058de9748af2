"""Hand a PDF or an Office file to its reader. Their libraries are imported on first use."""

import warnings
from collections.abc import Iterable
from pathlib import PurePath

from council_graph.sources.blind_spots import blind_spots
from council_graph.sources.packages import unpack
from council_graph.sources.unusable import TooLong, Unusable, damaged, encrypted, listed, too_large

MAX_DOCUMENT_BYTES = 100_000_000

_PDF, _ZIP, _OLD_OFFICE = b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OFFICE_SUFFIXES = ("", ".docx", ".docm", ".pptx", ".pptm", ".ppsx", ".xlsx", ".xlsm")


def is_document(head: bytes, name: str) -> bool:
    """Goes by a file's first bytes, as a pipe has no extension to go by."""
    suffix = PurePath(name).suffix.lower()
    if head.startswith(_ZIP):
        return suffix in _OFFICE_SUFFIXES
    return head.startswith((_PDF, _OLD_OFFICE)) or (suffix == ".pdf" and _PDF in head[:1024])


def read_document(data: bytes, name: str, limit: int) -> tuple[str, list[str]]:
    """The document's text, and notes on what in it could not be read."""
    if data.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise encrypted(name)
        raise Unusable(
            f"{name} is in an old Office format. Save it as .docx, .pptx, .xlsx or PDF.", "old Office formats"
        )
    try:
        return _read_office(data, name, limit) if data.startswith(_ZIP) else _read_pdf(data, name, limit)
    except (Unusable, TooLong):
        raise
    except ImportError as error:
        raise Unusable(
            f"Reading {name} needs the documents extra. In Council Graph's folder, run "
            "`pip install '.[documents]'`, or save the file as text.",
            "documents, which need the documents extra",
        ) from error
    except MemoryError:
        raise too_large(name, "needs more memory than there is") from None
    except Exception as error:  # Each parser has many ways of its own to fail on a damaged file.
        raise damaged(name) from error


def _read_pdf(data: bytes, name: str, limit: int) -> tuple[str, list[str]]:
    from council_graph.sources.pdfs import read_pages

    pages, doubts = read_pages(data[data.index(_PDF) :], name, limit)
    text, notes = _join("page", pages, name)
    return text, notes + doubts


def _read_office(data: bytes, name: str, limit: int) -> tuple[str, list[str]]:
    parts = unpack(data, name)
    folders = {part.partition("/")[0] for part in parts}
    if "word" in folders:
        from council_graph.sources.office import read_word

        text, notes = read_word(parts, name, limit)
        if not _has_text(text):
            raise _no_text(name)
    elif "ppt" in folders:
        from council_graph.sources.office import read_slides

        slides, doubts = read_slides(parts, name, limit)
        text, notes = _join("slide", slides, name)
        notes += doubts
    elif "xl" in folders:
        from council_graph.sources.workbooks import read_sheets

        with warnings.catch_warnings(action="ignore", category=UserWarning):
            sheets, doubts = read_sheets(parts, name, limit)
        text, notes = _join("sheet", sheets, name)
        notes += doubts
    else:
        raise Unusable(f"{name} is an archive, not a document. Unpack it and give the folder.", "binary")
    return text, notes + blind_spots(parts, name)


def _join(unit: str, parts: Iterable[tuple[str, str]], name: str) -> tuple[str, list[str]]:
    """Pages, slides or sheets, each under its marker."""
    sections, blank = [], []
    for label, text in parts:
        if not _has_text(text):
            blank.append(label)
        sections.append(f"[{unit.title()} {label}]\n{text.rstrip() or '(no text)'}\n")
    if len(blank) == len(sections):
        raise _no_text(name)
    units = unit if len(blank) == 1 else f"{unit}s"
    note = f"{name} has no text on {units} {listed(blank)}; the council cannot see pictures or scans."
    return "\n".join(sections), [note] if blank else []


def _has_text(text: str) -> bool:
    return any(line.strip() and not line.startswith("[Picture") for line in text.split("\n"))


def _no_text(name: str) -> Unusable:
    return Unusable(
        f"{name} has no text: it is blank, a scan or only pictures. Run OCR on it, or give the original.",
        "scans or documents with no text",
    )
