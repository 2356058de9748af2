"""Text that is saved wrapped in something else: mail, notebooks, diffs and mixed encodings."""

import io
import json
from email.message import EmailMessage
from pathlib import Path

import pytest

from council_graph.errors import CouncilInputError
from council_graph.sources.files import read_files

PICTURE = "iVBORw0K" * 2000


def read(name, content, limit=1000):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    reading = read_files([name], limit=limit)
    return reading.texts[0][1], reading.notes


def letter(subject):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "sales@example.com", subject
    return mail


def test_mail_is_read_as_it_is_shown_and_names_the_attachments_that_are_not():
    earlier = letter("Preis")
    earlier.set_content("Цена 500", charset="koi8-r", cte="base64")
    mail = letter("Größe")
    mail.set_content("Open this in a browser")
    page = "<style>p{}</style><p>Now <s>€9</s>\n€7</p><tr><td rowspan=2><p>Pro</p></td><td>15</td></tr>"
    mail.add_alternative(page, subtype="html", cte="quoted-printable")
    mail.add_attachment(earlier)
    mail.add_attachment("a,b", filename="seats.csv")
    mail.add_attachment("PASSWORD=x", filename=".env")
    mail.add_attachment(bytes(20_000), "application", "pdf", filename="offer.pdf")
    text, (note,) = read("offer.eml", mail.as_bytes())
    assert text == (
        "From: sales@example.com\nSubject: Größe\n\nNow ~~€9~~ €7\nPro (spans 2 rows) | 15 |\n\n"
        "From: sales@example.com\nSubject: Preis\n\nЦена 500\n\n[Attachment: seats.csv]\na,b\n\n"
        "[Attachment, not read: .env]\n\n[Attachment, not read: offer.pdf]\n"
    )
    assert note.startswith("offer.eml has attachments that are not read: .env, offer.pdf.")


@pytest.mark.parametrize(("start", "line_end"), [("", "\r"), ("", "  \r\n"), ("\ufeff", "\n")])
def test_mail_that_an_editor_saved_again_is_still_decoded(start, line_end):
    mail = letter("Price")
    mail.set_content("€18,900", cte="base64")
    assert read("a.eml", start + mail.as_string().replace("\n", line_end))[0].endswith("\n\n€18,900\n")


def test_every_letter_of_a_mailbox_is_read():
    box = b""
    for price in ("€1", "€2"):
        mail = letter("Price")
        mail.set_content(price, cte="base64")
        box += b"From sales@example.com Tue Mar  3 09:15:00 2026\n" + mail.as_bytes() + b"\n"
    assert [line for line in read("box.mbox", box)[0].split("\n") if "€" in line] == ["€1", "€2"]


def test_a_notebook_gives_errors_and_styled_tables_and_a_broken_one_is_refused():
    table = {"text/plain": ["<Styler at 0x1>"], "text/html": ["<tr><td>May</td>", "<td>4.7</td></tr>"]}
    outputs = [
        {"output_type": "execute_result", "data": table},
        {"output_type": "error", "ename": "KeyError", "evalue": "'june'", "traceback": ["\x1b[31m"]},
    ]
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": "show()", "outputs": outputs}]})
    assert read("a.ipynb", notebook) == (
        "[Cell 1]\n```\nshow()\n```\n[Output]\nMay | 4.7 |\n[Error] KeyError: 'june'\n",
        [],
    )
    with pytest.raises(CouncilInputError, match=r"a\.ipynb is damaged"):
        read("a.ipynb", notebook[:-9])


def test_a_picture_inside_markdown_takes_none_of_the_limit():
    text, notes = read("plan.md", f"Plan ![](data:image/png;base64,{PICTURE}) ends")
    assert text == "Plan ![](data:image/png;base64,…) ends"
    assert notes == ["plan.md has pictures or other files embedded as base64, which are left out."]


def change(path, *lines):
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n" + "".join(
        f"{line}\n" for line in lines
    )


def test_a_diff_leaves_out_lock_files_and_secrets_however_long_or_miscounted():
    code = change("app.py", "-retries = 3", "+retries = 9")
    diff = (
        change("web/yarn.lock", *["+  integrity sha512"] * 2000)
        + change(".env", "-A=1", "+A=2", "+B=3")
        + code
    )
    reading = read_files(["-"], limit=1000, stdin=io.BytesIO(diff.encode()))
    text = reading.texts[0][1]
    assert text.endswith(f"+++ b/.env\n[Changes left out: possible secrets]\n{code}")
    assert "integrity" not in text
    assert reading.notes == [
        "Left out of stdin (lock files): web/yarn.lock.",
        "Left out of stdin (possible secrets): .env.",
    ]


def test_a_deleted_or_renamed_file_of_secrets_is_left_out_of_a_plain_diff():
    diff = "--- .env.local\t2026-01-01\n+++ /dev/null\n@@ -1 +0,0 @@\n-A=1\n--- a/.env\n+++ b/old\n@@ -1 +1 @@\n A=1\n"
    assert "A=1" not in read("a.patch", diff)[0]


def test_a_file_of_secrets_is_left_out_of_a_diff_of_words():
    code = change("app.py", "retries = [-3-]{+9+}")
    text, _ = read("a.diff", change(".env", "B=1", "[-A=1-]{+A=2+}") + code)
    assert text.endswith(f"+++ b/.env\n[Changes left out: possible secrets]\n{code}")


@pytest.mark.parametrize("gutter", ["| ", "| |   ", "  ", "> ", "\t"])
@pytest.mark.parametrize(
    "lines", [("-A=hunter1", "", "+A=hunter2"), ("B=1", "", "[-A=hunter1-]{+A=hunter2+}")]
)
def test_a_file_of_secrets_is_left_out_of_a_diff_in_a_graph_or_a_quotation(gutter, lines):
    def behind(diff):
        return "".join(f"{gutter}{line}".rstrip() + "\n" for line in diff.splitlines())

    code, secret = behind(change("app.py", "-retries = 3", "+retries = 9")), behind(change(".env", *lines))
    text, notes = read("log.txt", f"* 594c456 Two\n{secret}{code}{secret}* d088027 One\n")
    assert "hunter" not in text and code in text and text.endswith("]\n* d088027 One\n")
    assert notes == ["Left out of log.txt (possible secrets): .env."]


def test_a_diff_of_words_by_colour_is_warned_about():
    _, (note,) = read("a.diff", change("a.py", "days = \x1b[31m30\x1b[m\x1b[32m60\x1b[m"))
    assert "by colour alone" in note


@pytest.mark.parametrize("words", ["Выручка выросла", "成本太高", "„Größe“ ≥ 5 µm"])
def test_one_stray_byte_spoils_nothing_else(words):
    assert read("a.txt", words.encode() + b" isn\x92t") == (f"{words} isn’t", [])


@pytest.mark.parametrize(("words", "encoding"), [("Выручка", "cp1251"), ("成本太高", "gbk")])
def test_another_scripts_encoding_is_warned_about(words, encoding):
    _, (note,) = read("a.txt", words.encode(encoding))
    assert note.startswith("a.txt is not UTF-8")


def test_a_mail_keeps_what_a_style_strikes_or_raises():
    struck, power = '<span style="text-decoration: line-through">', '<span style="vertical-align:super">'
    body = f"<p>Pay {struck}50</span>40 for 10{power}6</span> calls</p>"
    text, _ = read("a.eml", f"From: a@example.com\nSubject: Price\nContent-Type: text/html\n\n{body}")
    assert "Pay ~~50~~40 for 10⁶ calls" in text
