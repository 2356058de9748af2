"""Whatever the text, it renders as itself: in Markdown, in a terminal and on Discord."""

import io
import json
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from council_graph.report.discord import pieces
from council_graph.report.terminal import show_markdown
from council_graph.report.text import inline, link, one_line, paragraphs, printable_json, table

READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
FRAGMENTS = [
    *"\\`*_~[]()<>&#|!-+=.:@1a \n\t\r\x1b\x9b\x85\u202e\u2028é語😀",
    *(
        "**",
        "~~",
        "```",
        "---",
        "1. ",
        "&lt;",
        "&#27;",
        "<b>",
        "<!--",
        "](",
        "![",
        "http://a.example",
        "<1@b.c>",
    ),
    *("@everyone", "<@1>", "<@&1>", " #"),
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=12).map("".join)
PLACES = {
    "{}": ["paragraph"],
    "# {}": ["heading"],
    "- {}": ["bullet_list", "list_item", "paragraph"],
    "> {}": ["blockquote", "paragraph"],
    "**{}**": ["paragraph", "strong"],
}


def read(markdown):
    """The elements that open, and the text, with code spans in their backticks."""
    tokens = [leaf for token in READER.parse(markdown) for leaf in token.children or [token]]
    elements = [t.type.removesuffix("_open") for t in tokens if t.nesting >= 0]
    text = "".join(f"`{t.content}`" if t.type == "code_inline" else t.content for t in tokens)
    return [name for name in elements if name not in ("text", "code_inline", "inline")], text


def unspaced(text):
    """A code span loses the spaces just inside it."""
    return re.sub(r" ?` ?", "`", text)


@pytest.mark.parametrize("place", PLACES)
@settings(max_examples=400)
@given(texts.filter(one_line))
def test_escaped_text_renders_as_the_same_text(place, text):
    elements, shown = read(place.format(inline(text)))
    assert (elements, unspaced(shown)) == (PLACES[place], unspaced(one_line(text)))


@settings(max_examples=300)
@given(texts, texts)
def test_two_texts_cannot_make_markup_between_them(first, second):
    elements, shown = read(f"a {inline(first)} ({inline(second)})")
    assert (elements, unspaced(shown)) == (
        ["paragraph"],
        unspaced(f"a {one_line(first)} ({one_line(second)})"),
    )


@given(texts)
def test_a_cell_stays_in_its_column(text):
    elements, shown = read(table(["a", "b"], [[inline(text), "end"]]))
    assert elements.count("td") == 2
    assert unspaced(shown) == unspaced(f"ab{one_line(text)}end")


@given(texts, texts)
def test_a_link_is_one_link_and_only_to_the_web(label, path):
    assert read(f"a {link(label, f'https://a.example/{path}')}")[0] == ["paragraph", "link"]
    assert read(f"a {link(label, f'javascript:{path}')}")[0] == ["paragraph"]


@given(texts)
def test_no_control_character_reaches_a_terminal(text):
    screen = io.StringIO()
    show_markdown(paragraphs(text), screen)
    dumped = printable_json(json.dumps(text, ensure_ascii=False))

    assert json.loads(dumped) == text
    for output in (paragraphs(text), screen.getvalue(), dumped):
        assert not [c for c in output if c == "\u202e" or (unicodedata.category(c) == "Cc" and c != "\n")]


def test_ordinary_prose_needs_no_escapes():
    prose = "Costs $5 (about 3 * 4 < 15%), per user_id & `a_b*`; see [1] or C#."
    assert inline(prose) == prose


def test_words_on_either_side_of_any_line_break_stay_apart():
    assert one_line("a\rb\x0cc\u2028d\x85e") == "a b c d e"


@given(texts, st.integers(1, 900), st.sampled_from(list(PLACES)))
def test_discord_pieces_fit_and_ping_nobody(text, times, place):
    for piece in pieces(place.format(inline(f"a {text}" * times))):
        assert 0 < len(piece.encode("utf-16-le")) // 2 <= 2000
        assert not re.search("@(?!\u200b)", piece)
        assert "---" not in piece.splitlines()


@given(texts, st.integers(1, 400))
def test_discord_pieces_lose_no_text(text, times):
    def letters(shown):
        return "".join(filter(str.isalnum, shown))

    assert letters("".join(pieces(paragraphs(text * times)))) == letters(text * times)


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("# big", "\\# big"),
        ("-# small", "\\-# small"),
        ("||spoiler|| <b> & __x__", "\\|\\|spoiler\\|\\| \\<b> & \\_\\_x\\_\\_"),
        ("[bank](https://a.example/x_y)", "[bank\\](<https://a.example/x_y>)"),
    ],
)
def test_discord_markup_in_text_is_escaped_and_links_fetch_no_preview(text, sent):
    assert pieces(inline(text)) == [sent]
