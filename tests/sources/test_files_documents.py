"""PDF, Word, PowerPoint and Excel files, each built here."""

import io
import sys
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
from openpyxl import Workbook
from PIL import Image
from pptx import Presentation

from council_graph.errors import CouncilInputError
from council_graph.sources.files import read_files


@pytest.fixture(autouse=True)
def _working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(document, *arguments):
    stream = io.BytesIO()
    document.save(stream, *arguments)
    return stream.getvalue()


def pdf(*pages, trailer=""):
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in pages:
        lines = " ".join(f"({line}) Tj T*" for line in page.splitlines())
        content = f"BT /F 12 Tf 14 TL 72 720 Td {lines} ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F {font}>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(content)}>>stream\n{content}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, start=1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode("cp1252")


def zipped(parts):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()


def word(runs):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    body = f'<w:document xmlns:w="{namespace}"><w:body><w:p>{runs}</w:p></w:body></w:document>'
    return zipped({"word/document.xml": body})


def deck():
    slides = Presentation()
    first, second = (slides.slides.add_slide(slides.slide_layouts[layout]) for layout in (1, 6))
    first.shapes.title.text = "Traction"
    first.placeholders[1].text = "€40k a month\v12 customers"
    first.notes_slide.notes_text_frame.text = "Two are pilots"
    second.shapes.add_picture(io.BytesIO(saved(Image.new("1", (8, 8)), "PNG")), 0, 0)
    return saved(slides)


def workbook():
    book = Workbook()
    book.active.title = "Plan"
    book.active.append(["Revenue, net", None, 1234567.891, 0.075, datetime(2026, 3, 1), "=C1*2", "NA"])
    book.active["D1"].number_format = "0.0%"
    book.create_sheet("Old").append(["007"])
    book["Old"].sheet_state = "hidden"
    return saved(book)


def read(name, data, limit=1000):
    Path(name).write_bytes(data)
    reading = read_files([name], limit=limit)
    return reading.texts[0][1], reading.notes


def test_a_pdf_has_page_markers_and_names_its_blank_pages():
    text, notes = read("plan.pdf", pdf("Costs €5\nA well-\nknown risk", "", "The end"))
    assert text == "[Page 1]\nCosts €5\nA well-\nknown risk\n\n[Page 2]\n(no text)\n\n[Page 3]\nThe end\n"
    assert notes == ["plan.pdf has no text on page 2; the council cannot see pictures or scans."]


def test_a_deck_has_slide_markers_and_speaker_notes_and_names_picture_slides():
    text, notes = read("deck.pptx", deck())
    assert text == (
        "[Slide 1]\n# Traction\n€40k a month\n12 customers\n\n### Notes:\nTwo are pilots\n\n"
        "[Slide 2]\n[Picture: image.png]\n"
    )
    assert notes == ["deck.pptx has no text on slide 2; the council cannot see pictures or scans."]


def test_a_word_sentence_can_be_quoted_as_it_reads():
    runs = "<w:r><w:t>user_id*2 is </w:t></w:r><w:r><w:rPr><w:b/><w:i/><w:u w:val='single'/></w:rPr>"
    assert read("memo.docx", word(runs + "<w:t>15%</w:t></w:r>")) == ("user_id*2 is 15%\n", [])


def test_a_workbook_keeps_its_numbers():
    assert read("model.xlsx", workbook())[0] == (
        '[Sheet "Plan"]\n"Revenue, net",,1234567.891,7.5%,2026-03-01,=C1*2,NA\n\n'
        '[Sheet "Old" (hidden)]\n007\n'
    )


@pytest.mark.parametrize("data", [pdf("Plan"), workbook()], ids=["pdf", "xlsx"])
def test_a_document_can_be_piped(data):
    assert "Plan" in read_files(["-"], limit=1000, stdin=io.BytesIO(data)).texts[0][1]


OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504)
PASSWORD = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>"
BAD = {
    "scan.pdf": (lambda: saved(Image.new("1", (8, 8)), "PDF"), "has no text"),
    "blank.docx": (lambda: word(""), "has no text"),
    "cut.pdf": (lambda: pdf("Plan")[:40], "is damaged"),
    "cut.pptx": (lambda: deck()[:5000], "is damaged"),
    "login-page.pdf": (lambda: b"<html>Sign in</html>", "is damaged"),
    "locked.pdf": (lambda: pdf("Plan", trailer=PASSWORD), "is encrypted"),
    "locked.xlsx": (lambda: OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
    "old.doc": (lambda: OLD_OFFICE, "is in an old Office format"),
    "bomb.docx": (lambda: word(" " * 31_000_000), "unpacks to 31 MB"),
    "code.zip": (lambda: zipped({"a.py": "x"}), "is binary"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_document_is_an_error_if_named_and_a_note_in_a_folder(name):
    build, message = BAD[name]
    with pytest.raises(CouncilInputError, match=f"{name} {message}"):
        read(name, build())
    Path("plan.md").write_text("Plan")
    reading = read_files(["."], limit=1000)
    assert reading.texts == [("plan.md", "Plan")]
    assert reading.notes[0].endswith(f"{name}.")


@pytest.mark.parametrize(
    "data",
    [pdf("long " * 10), word(f"<w:r><w:t>{'long' * 20}</w:t></w:r>"), deck(), workbook()],
    ids=["pdf", "docx", "pptx", "xlsx"],
)
def test_a_document_over_the_limit_is_refused(data):
    with pytest.raises(CouncilInputError, match=r"Largest: report \(over 20 characters\)"):
        read("report", data, limit=20)


@pytest.mark.parametrize(
    ("module", "data"), [("pypdfium2", pdf("x")), ("markitdown", deck())], ids=["pdf", "pptx"]
)
def test_a_missing_extra_is_named(module, data, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(CouncilInputError, match="Reading report needs the documents extra"):
        read("report", data)
