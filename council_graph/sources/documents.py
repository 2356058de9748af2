"""The text of PDF, Word, PowerPoint and Excel files. Their libraries are imported on first use."""

import io
import re
import threading
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import PurePath

from council_graph.sources.unusable import TooLong, Unusable, listed

MAX_DOCUMENT_BYTES = 100_000_000
_MAX_UNPACKED_BYTES = 200_000_000
_MAX_XML_BYTES = 30_000_000

_PDF, _ZIP, _OLD_OFFICE = b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OFFICE_SUFFIXES = (".docx", ".pptx", ".xlsx")
_PICTURE = re.compile(r"!\[([^\[\]\n]*)\]\([^()\n]*\)")
_NO_ESCAPES = {"escape_asterisks": False, "escape_underscores": False}
_PDFIUM = threading.Lock()  # PDFium is not thread-safe.


def is_document(head: bytes, name: str) -> bool:
    """Goes by a file's first bytes, as a pipe has no extension to go by."""
    suffix = PurePath(name).suffix.lower()
    if head.startswith(_ZIP):
        return suffix in ("", ".docm", ".pptm", ".ppsx", ".xlsm", *_OFFICE_SUFFIXES)
    return head.startswith((_PDF, _OLD_OFFICE)) or (suffix == ".pdf" and _PDF in head[:1024])


def read_document(data: bytes, name: str, limit: int) -> tuple[str, list[str]]:
    """The document's text, and notes on what in it could not be read."""
    if data.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise _encrypted(name)
        raise Unusable(
            f"{name} is in an old Office format. Save it as .docx, .pptx, .xlsx or PDF.", "old Office formats"
        )
    try:
        if data.startswith(_ZIP):
            return _read_office(data, name, limit)
        with _PDFIUM:
            return _join("page", _pdf_pages(data, name), name, limit)
    except (Unusable, TooLong):
        raise
    except ImportError as error:
        raise _missing_extra(name) from error
    except Exception as error:  # Each parser has many ways of its own to fail on a damaged file.
        if isinstance(error.__cause__, ImportError):
            raise _missing_extra(name) from error
        raise damaged(name) from error


def damaged(name: str) -> Unusable:
    return Unusable(f"{name} is damaged and cannot be opened. Save or export it again.", "damaged")


def _encrypted(name: str) -> Unusable:
    return Unusable(f"{name} is encrypted. Save a copy without the password.", "encrypted")


def _missing_extra(name: str) -> Unusable:
    return Unusable(
        f"Reading {name} needs the documents extra. In Council Graph's folder, run "
        "`pip install '.[documents]'`, or save the file as text.",
        "documents, which need the documents extra",
    )


def _no_text(name: str) -> Unusable:
    return Unusable(
        f"{name} has no text: it is blank, a scan or only pictures. Run OCR on it, or give the original.",
        "scans or documents with no text",
    )


def _join(unit: str, parts: Iterable[tuple[str, str]], name: str, limit: int) -> tuple[str, list[str]]:
    """Pages, slides or sheets, each under its marker."""
    sections, blank, length = [], [], 0
    for label, text in parts:
        if not _PICTURE.sub("", text).strip():
            blank.append(label)
        sections.append(f"[{unit.title()} {label}]\n{_tidy(text) or '(no text)'}\n")
        length += len(sections[-1])
        if length > limit:
            raise TooLong(length)
    if len(blank) == len(sections):
        raise _no_text(name)
    units = unit if len(blank) == 1 else f"{unit}s"
    note = f"{name} has no text on {units} {listed(blank)}; the council cannot see pictures or scans."
    return "\n".join(sections), [note] if blank else []


def _tidy(text: str) -> str:
    text = _PICTURE.sub(lambda picture: f"[Picture: {picture[1]}]" if picture[1] else "[Picture]", text)
    return "\n".join(text.splitlines()).strip()


def _pdf_pages(data: bytes, name: str) -> Iterator[tuple[str, str]]:
    # MarkItDown's own PDF converter drops page boundaries, and cannot stop at the limit.
    import pypdfium2  # type: ignore[import-untyped]

    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise _encrypted(name) from error
        raise
    with closing(pdf):
        for number, page in enumerate(pdf, start=1):
            with closing(page):
                text = page.get_textpage().get_text_range()
            # PDFium puts U+FFFE for a hyphen that ends a line.
            yield str(number), text.replace("\ufffe", "-\n").replace("\0", "")


def _read_office(data: bytes, name: str, limit: int) -> tuple[str, list[str]]:
    package = _unpack(data, name)
    with zipfile.ZipFile(package) as archive:
        folders = {part.partition("/")[0] for part in archive.namelist()}
    package.seek(0)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        if "word" in folders:
            return _word_text(package, name, limit), []
        if "ppt" in folders:
            return _join("slide", _slides(package), name, limit)
        if "xl" in folders:
            from council_graph.sources.workbooks import sheets

            return _join("sheet", sheets(package, limit), name, limit)
    raise Unusable(f"{name} is an archive, not a document. Unpack it and give the folder.", "binary")


def _unpack(data: bytes, name: str) -> io.BytesIO:
    """An uncompressed copy, so that no parser inflates a part beyond the size that was checked."""
    package = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as packed, zipfile.ZipFile(package, "w") as unpacked:
        parts = packed.infolist()
        total = sum(part.file_size for part in parts)
        xml = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
        if total > _MAX_UNPACKED_BYTES or xml > _MAX_XML_BYTES:
            raise Unusable(
                f"{name} unpacks to {total / 1e6:,.0f} MB, too much to open safely. "
                "Export the part that matters as PDF, CSV or text.",
                "documents too large to open",
            )
        for part in parts:
            if part.flag_bits & 1:
                raise _encrypted(name)
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise damaged(name)
            with packed.open(part) as stream:
                unpacked.writestr(part.filename, stream.read(part.file_size))
    return package


def _word_text(package: io.BytesIO, name: str, limit: int) -> str:
    # Converting a book takes far longer than counting its letters.
    runs = re.finditer(rb"<w:t(?: [^<>]*)?>([^<&]*)", package.getvalue())
    if (length := sum(len(run[1].decode(errors="ignore").strip()) for run in runs)) > 2 * limit:
        raise TooLong(length // 2)  # Word stores a text box twice.

    from markitdown import StreamInfo
    from markitdown.converters import DocxConverter

    # Emphasis marks and escapes in the middle of a sentence would keep a true quote from being found.
    converter = DocxConverter()  # type: ignore[no-untyped-call]
    markdown = converter.convert(package, StreamInfo(), strip=["strong", "em", "u"], **_NO_ESCAPES).markdown
    if not _PICTURE.sub("", markdown).strip():
        raise _no_text(name)
    return _tidy(markdown) + "\n"


def _slides(package: io.BytesIO) -> Iterator[tuple[str, str]]:
    from markitdown import StreamInfo
    from markitdown.converters import PptxConverter

    converter = PptxConverter()  # type: ignore[no-untyped-call]
    markdown = converter.convert(package, StreamInfo(), **_NO_ESCAPES).markdown
    pieces = re.split(r"^<!-- Slide number: (\d+) -->$", markdown, flags=re.MULTILINE)
    return zip(pieces[1::2], pieces[2::2], strict=True)
