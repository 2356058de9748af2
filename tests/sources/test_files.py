"""Text files, pipes and the limit."""

import io
import os
import threading
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from council_graph.errors import CouncilInputError
from council_graph.sources.files import read_files
from council_graph.sources.text import decode

PRIVATE_KEY = "-----BEGIN RSA PRIVATE" + " KEY-----\n" + "A" * 64 + "\n"


@pytest.fixture(autouse=True)
def _working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Endless(io.RawIOBase):
    served = 0

    def read(self, size):
        self.served += min(size, 100)
        assert self.served < 100_000, "the reader did not stop"
        return b"y" * min(size, 100)


# An accent directly before a sign ("ñ–£–") can make Windows-1252 bytes valid UTF-8, which no reader can tell.
@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([*"abc 015\n-€£“”’–", "és", "ür", "ña"]), max_size=60).map("".join))
@example("€5")
@example("Café")
@example("# coding: cp1251\né")
def test_every_way_of_saving_gives_the_same_text(text):
    for saved in (text, text.replace("\n", "\r\n")):
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
            assert decode(saved.encode(encoding), "plan") == text
        assert decode(("\ufeff" + saved).encode("utf-16-be"), "plan") == text


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
def test_utf8_is_never_mistaken_for_another_encoding(text):
    assert decode(text.encode(), "plan") == text


def test_decode_refuses_binary():
    with pytest.raises(CouncilInputError, match="logo is binary"):
        decode(b"GIF89a\0\0", "logo")


def test_sources_keep_their_order_and_are_read_once(tmp_path):
    Path("plan.md").write_text("Plan\n")
    Path("stdin").write_text("A file\n")
    Path("alias.md").symlink_to("plan.md")
    paths = [tmp_path / "plan.md", "-", "./plan.md", "alias.md", "-", "stdin"]
    reading = read_files(paths, limit=100, stdin=io.BytesIO(b"+new\r\n"))
    assert reading.texts == [("plan.md", "Plan\n"), ("stdin", "+new\n"), ("./stdin", "A file\n")]
    assert reading.notes == []


def test_a_named_pipe_is_read():
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=["x" * 90_000], daemon=True).start()
    assert read_files(["pipe"], limit=90_000).texts == [("pipe", "x" * 90_000)]


def test_a_name_cannot_carry_terminal_escapes():
    Path("a\x1b[2J\nb").write_text("x")
    assert read_files(["."], limit=10).texts == [("a\\x1b[2J\\nb", "x")]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("blank.md", b" \r\n", "blank.md is empty"),
        ("bom.md", b"\xef\xbb\xbf", "bom.md is empty"),
        ("film.mp4", b"\0" * 50_000, "film.mp4 is binary"),
        (".env", b"TOKEN=1", ".env is named like a file of secrets"),
        ("notes.txt", f"Deploy\n{PRIVATE_KEY}".encode(), "notes.txt holds a private key at line 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(name, data, message):
    Path(name).write_bytes(data)
    with pytest.raises(CouncilInputError, match=message):
        read_files([name], limit=1000)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("gone.md", "gone.md does not exist"),
        ("", "path is empty"),
        ("-", "standard input, and there is none"),
        ("https://example.com/plan", "is a link"),
        ("x" * 5000, "Cannot read xxx"),
    ],
    ids=["missing", "blank", "no stdin", "link", "too long"],
)
def test_a_bad_path_is_named(path, message):
    with pytest.raises(CouncilInputError, match=message):
        read_files([path], limit=1000)


def test_an_unreadable_file_is_an_error_if_named_and_a_note_in_a_folder(monkeypatch):
    Path("open.md").write_text("x")
    Path("locked.md").write_text("x")
    real_open = Path.open

    # File modes do not stop root, which CI often is.
    def guarded_open(path, *args):
        if path.name == "locked.md":
            raise PermissionError(13, "Permission denied")
        return real_open(path, *args)

    monkeypatch.setattr(Path, "open", guarded_open)
    assert read_files(["."], limit=10).notes == ["Left out of the working folder (unreadable): locked.md."]
    with pytest.raises(CouncilInputError, match=r"Cannot read locked\.md: Permission denied"):
        read_files([".", "locked.md"], limit=10)


@pytest.mark.parametrize(("character", "saved"), [("🚀", "🚀".encode()), ("\n", "\r\n".encode("utf-16-le"))])
def test_the_limit_counts_characters_not_bytes(character, saved):
    start = "x".encode("utf-16" if character == "\n" else "utf-8")
    Path("plan").write_bytes(start + saved * 4999)
    assert read_files(["plan"], limit=5000).texts == [("plan", "x" + character * 4999)]
    with pytest.raises(CouncilInputError, match="limit of 4,999 characters"):
        read_files(["plan"], limit=4999)


def test_the_refusal_names_the_largest_texts_even_those_not_reached():
    Path("a.md").write_text("a" * 600)
    Path("b.md").write_text("b" * 700)
    Path("film.mp4").write_bytes(b"\0" * 50_000)
    with Path("z.log").open("w") as log:
        log.write("z" * 10_000)
        log.truncate(5_000_000_000)
    with pytest.raises(CouncilInputError) as refusal:
        read_files(["."], limit=1000)
    largest = "Largest: z.log (5,000,000,000 bytes), b.md (700 characters), a.md (600 characters)."
    assert largest in str(refusal.value)
    assert "at least 5,000,001,300 characters in all" in str(refusal.value)
    assert "--max-source-chars" in str(refusal.value)
    with pytest.raises(CouncilInputError, match=r"Largest: z\.log"):
        read_files(["z.log"], limit=1000)


def test_the_refusal_says_how_far_over_the_limit_the_sources_are():
    Path("a.md").write_text("a" * 600)
    Path("b.md").write_text("b" * 700)
    with pytest.raises(CouncilInputError, match="have 1,300 characters in all, which is 300 over the limit"):
        read_files(["."], limit=1000)


def test_an_endless_pipe_is_refused():
    with pytest.raises(CouncilInputError, match=r"stdin \(over 5,000 characters\)"):
        read_files(["-"], limit=5000, stdin=Endless())
