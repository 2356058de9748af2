"""PDF, Word, PowerPoint and Excel files, each built here."""

import io
import sys
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
import xlsxwriter
from docx import Document
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl import Workbook
from PIL import Image
from pptx import Presentation
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from council_graph.errors import CouncilInputError
from council_graph.sources.files import read_files


@pytest.fixture(autouse=True)
def _working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(document, *arguments):
    stream = io.BytesIO()
    document.save(stream, *arguments)
    return stream.getvalue()


def pdf(*pages, trailer="", drawn="", notes=""):
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in pages:
        lines = " ".join(f"({line}) Tj T*" for line in page.splitlines())
        content = f"BT /F 12 Tf 14 TL 72 720 Td {lines} ET {drawn}"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F {font}>>>>"
            f"/Annots[{notes}]/Contents {len(objects) + 2} 0 R>>",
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


def word(*paragraphs, numbering=None):
    """Each paragraph is the XML inside its w:p."""
    document = Document()
    for inside in paragraphs:
        document.element.body.insert(-1, parse_xml(f"<w:p {nsdecls('w', 'm')}>{inside}</w:p>"))
    if numbering:
        levels = "".join(
            f'<w:lvl w:ilvl="{depth}"><w:start w:val="{start}"/><w:numFmt w:val="{kind}"/>'
            f'<w:lvlText w:val="{shown}"/></w:lvl>'
            for depth, (start, kind, shown) in enumerate(numbering)
        )
        lists = document.part.numbering_part.element
        lists.insert(
            0, parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{levels}</w:abstractNum>')
        )
        lists.append(parse_xml(f'<w:num {nsdecls("w")} w:numId="90"><w:abstractNumId w:val="90"/></w:num>'))
    return saved(document)


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def clause(depth, text, style="Normal"):
    number = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="90"/></w:numPr>'
    return f'<w:pPr><w:pStyle w:val="{style}"/>{number}</w:pPr>{run(text)}'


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
        "[Slide 1]\n## Traction\n\n- €40k a month\n12 customers\n\n[Speaker notes] Two are pilots\n\n"
        "[Slide 2]\n[Picture: image.png]\n"
    )
    assert notes == ["deck.pptx has no text on slide 2; the council cannot see pictures or scans."]


def test_a_word_sentence_can_be_quoted_as_it_reads():
    runs = "<w:r><w:t>user_id*2 is </w:t></w:r><w:r><w:rPr><w:b/><w:i/><w:u w:val='single'/></w:rPr>"
    assert read("memo.docx", word(runs + "<w:t>15%</w:t></w:r>")) == ("user_id*2 is 15%\n", [])


def test_a_workbook_keeps_its_numbers():
    assert read("model.xlsx", workbook())[0] == (
        '[Sheet "Plan"]\n"Revenue, net",,1234567.891,7.5%,2026-03-01,(not calculated) {F1=C1*2},NA\n\n'
        '[Sheet "Old" (hidden)]\n007\n'
    )


def test_word_keeps_what_formatting_says_about_a_figure():
    text, _ = read(
        "memo.docx",
        word(
            run("10")
            + run("-", '<w:vertAlign w:val="superscript"/>')
            + run("3", '<w:vertAlign w:val="superscript"/>'),
            run("2")
            + run("n", '<w:vertAlign w:val="superscript"/>')
            + run(" on the 1")
            + run("st", '<w:vertAlign w:val="superscript"/>'),
            run("30") + '<w:r><w:ptab w:alignment="right"/></w:r>' + run("40"),
            run("log") + run("2", '<w:vertAlign w:val="subscript"/>') + run("8"),
            run("$50 ", "<w:strike/>") + run("$40") + run(" or $30", "<w:vanish/>"),
            '<w:del w:id="1" w:author="A"><w:r><w:delText>900</w:delText></w:r></w:del>'
            f'<w:ins w:id="2" w:author="A">{run("700")}</w:ins>',
            '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:textInput><w:default w:val="100"/>'
            "</w:textInput></w:ffData></w:fldChar></w:r><w:r><w:instrText>FORMTEXT</w:instrText></w:r>"
            f'<w:r><w:fldChar w:fldCharType="separate"/></w:r>{run("250")}'
            '<w:r><w:fldChar w:fldCharType="end"/></w:r>',
        ),
    )
    assert text == "10⁻³\n\n2^(n) on the 1st\n\n30\t40\n\nlog₂8\n\n~~$50~~ $40\n\n700\n\n250\n"


def test_clauses_and_headings_have_the_numbers_that_word_prints():
    levels = [(4, "decimal", "%1."), (1, "decimal", "%1.%2"), (3, "lowerRoman", "%3.")]
    clauses = [clause(0, "Fees", "Heading1"), clause(1, "Same"), clause(1, "Late"), clause(2, "Once")]
    clauses += [clause(2, "Twice"), run("Same"), clause(0, "Term"), clause(1, "Same")]
    text, notes = read("deal.docx", word(*clauses, numbering=levels))
    assert " ".join(text.split()) == "# 4. Fees 4.1 Same 4.2 Late iii. Once iv. Twice Same 5. Term 5.1 Same"
    assert notes == []


def test_merged_cells_leave_the_others_in_their_columns_and_margins_are_read():
    document = Document()
    table = document.add_table(3, 3)
    table.cell(0, 0).merge(table.cell(1, 1)).text = "North"
    for place, text in {(0, 2): "9", (1, 2): "14", (2, 0): "a|b", (2, 2): "6"}.items():
        table.cell(*place).text = text
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.add_comment(document.add_paragraph("Agreed").runs, "Not yet", author="Legal")
    assert read("fleet.docx", saved(document))[0] == (
        "| North |  | 9 |\n| --- | --- | --- |\n|  |  | 14 |\n| a\\|b |  | 6 |\n\n"
        "Agreed\n\n[Comment by Legal] Not yet\n\n[Header] Draft\n"
    )


@pytest.mark.parametrize(
    ("inside", "warning"),
    [
        ("<m:oMath><m:f><m:num/><m:den/></m:f></m:oMath>", "equations"),
        (run("6", '<w:position w:val="8"/>'), "digits raised by hand"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>', "signs from a symbol font"),
    ],
)
def test_what_no_reader_gets_right_is_warned_about(inside, warning):
    (note,) = read("memo.docx", word(run("10") + inside))[1]
    assert note.startswith(f"memo.docx has {warning}")


def test_a_numbered_style_that_its_list_does_not_name_is_warned_about():
    document = Document()
    level = f'<w:numPr {nsdecls("w")}><w:ilvl w:val="1"/><w:numId w:val="1"/></w:numPr>'
    document.styles["Heading 2"].element.pPr.append(parse_xml(level))
    document.add_paragraph("Terms")
    assert read("deal.docx", saved(document))[1] == []
    document.add_heading("Fees", 2)
    assert "numbers may differ" in read("deal.docx", saved(document))[1][0]


def test_each_point_of_a_chart_stays_with_its_own_place():
    slides = Presentation()
    shapes = slides.slides.add_slide(slides.slide_layouts[6]).shapes
    scatter = XyChartData()
    scatter.add_series("Spring").add_data_point(19, 412)
    scatter.add_series("Autumn").add_data_point(25, 300)
    shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 0, 9, 9, scatter)
    gaps = CategoryChartData(number_format="0%")
    gaps.categories = [datetime(2026, month, 1) for month in (1, 2, 3)]
    gaps.add_series("Forecast", [None, 0.1, 0.3])
    shapes.add_chart(XL_CHART_TYPE.LINE, 0, 9, 9, 9, gaps)
    assert read("deck.pptx", saved(slides))[0] == (
        "[Slide 1]\n[Chart]\nSpring — 19: 412\nAutumn — 25: 300\n\n"
        "[Chart]\nForecast — 2026-02-01: 10%; 2026-03-01: 30%\n"
    )


def test_a_sheet_shows_formulas_and_what_is_hidden_struck_or_raised():
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet = book.add_worksheet("Plan")
        sheet.write("A1", -40, book.add_format({"num_format": "[$€-407]#,##0"}))
        sheet.write("B1", 50, book.add_format({"font_strikeout": True}))
        sheet.write("C1", 501, book.add_format({"num_format": "00000"}))
        sheet.write_rich_string("A2", "10", book.add_format({"font_script": 1}), "6")
        sheet.write_formula("A5", "=A1*2", None, -80)
        sheet.write_array_formula("B5:B5", "{=SUM(A1:B1)}")
        sheet.set_row(1, options={"hidden": True})
        sheet.set_column("C:C", options={"hidden": True})
    text, notes = read("model.xlsx", stream.getvalue())
    assert text == (
        '[Sheet "Plan"]\n[Hidden column C]\n-€40,~~50~~,00501\n(hidden row) 10⁶\n'
        "[Row 5]\n-80 {A5=A1*2},(not calculated) {B5=SUM(A1:B1)}\n"
    )
    assert notes[0].startswith("model.xlsx has formulas that were never calculated")


def test_a_pdf_keeps_a_power_and_the_empty_cells_of_a_table():
    power = "BT /F 12 Tf 72 600 Td (Load is 10) Tj /F 8 Tf 5 Ts (6) Tj /F 12 Tf 0 Ts ( a day) Tj ET"
    rows = [("Region", "Depot", "Vans"), ("North", "York", "9"), ("", "Leeds", "14")]
    cells = " ".join(
        f"BT /F 12 Tf {72 + 90 * x} {500 - 16 * y} Td ({cell}) Tj ET"
        for y, row in enumerate(rows)
        for x, cell in enumerate(row)
    )
    text, notes = read("plan.pdf", pdf("Plan", drawn=f"{power} {cells}"))
    assert "Load is 10⁶ a day" in " ".join(text.split())
    header, _, last = text.splitlines()[-3:]
    assert (last.index("Leeds"), last.index("14")) == (header.index("Depot"), header.index("Vans"))
    assert notes == []


@pytest.mark.parametrize(("mark", "shown"), [("1", "¹"), ("12", "¹²")])
def test_a_pdfs_footnote_mark_stays_apart_from_the_number_after_it(mark, shown):
    note = f"BT /F 8 Tf 72 600 Td 5 Ts ({mark}) Tj /F 12 Tf 0 Ts (2019 prices, for 35 sites) Tj ET"
    text, notes = read("plan.pdf", pdf("Plan for 2020\n2021 too", drawn=note))
    assert " ".join(text.split()) == f"[Page 1] Plan for 2020 2021 too {shown}2019 prices, for 35 sites"
    assert notes == []


def test_a_pdfs_number_after_a_lowered_digit_is_no_power():
    line = "BT /F 12 Tf 72 600 Td (CO) Tj /F 8 Tf -3 Ts (2) Tj /F 12 Tf 0 Ts ( 5 tonnes) Tj ET"
    assert "CO2 5 tonnes" in " ".join(read("plan.pdf", pdf("Plan", drawn=line))[0].split())


def test_a_pdf_page_loses_its_layout_sooner_than_a_figure():
    power = "BT /F 12 Tf 72 600 Td (Load is 10) Tj /F 8 Tf 5 Ts (6) Tj /F 12 Tf 0 Ts (, not 106) Tj ET"
    text, _ = read("plan.pdf", pdf("A well-\nknown risk", drawn=power))
    assert text == "[Page 1]\nA well-\nknown risk\nLoad is 10⁶\n, not 106\n"


def test_a_pdf_gives_its_comments_and_warns_of_struck_text():
    comment = "<</Subtype/Text/Rect[9 9 20 20]/Contents(Too early)>>"
    text, notes = read("plan.pdf", pdf("Launch in June", drawn="72 724 m 150 724 l S", notes=comment))
    assert text == "[Page 1]\nLaunch in June\n[Comment] Too early\n"
    assert notes == ["plan.pdf has struck-out text, which is read as if it stood, on page 1."]
    assert read("plan.pdf", pdf("Underlined", drawn="72 718 m 125 718 l S"))[1] == []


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
    "bomb.docx": (lambda: zipped({"word/document.xml": " " * 31_000_000}), "unpacks to 31 MB"),
    "hollow.docx": (lambda: zipped({"word/document.xml": "<w:p/>" * 300_000}), "has 300,000 paragraphs"),
    "code.zip": (lambda: zipped({"a.py": "x"}), "is binary"),
}


def test_rtf_comes_with_a_warning():
    Path("memo.rtf").write_text(r"{\rtf1\ansi Pay {\strike 40} 50}")
    assert "memo.rtf is RTF, which is read as raw markup" in read_files(["memo.rtf"], limit=1000).notes[0]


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
    ("module", "data"), [("liteparse", pdf("x")), ("office_oxide", deck())], ids=["pdf", "pptx"]
)
def test_a_missing_extra_is_named(module, data, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    for reader in ("pdfs", "office"):
        monkeypatch.delitem(sys.modules, f"council_graph.sources.{reader}", raising=False)
    with pytest.raises(CouncilInputError, match="Reading report needs the documents extra"):
        read("report", data)
