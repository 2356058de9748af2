"""A memo keeps its lists, tables and code, and nothing else in it is markup."""

import io
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_report_text import FRAGMENTS, READER

from council_graph.report.discord import pieces
from council_graph.report.notebook import for_notebook
from council_graph.report.prose import inert
from council_graph.report.terminal import show_markdown

HARMLESS = {
    *("paragraph", "heading", "bullet_list", "ordered_list", "list_item", "blockquote", "fence"),
    *(
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "inline",
        "text",
        "softbreak",
        "strong",
        "em",
        "code_inline",
    ),
}
BLOCKS = [
    "\n\n",
    "\n- ",
    "\n  ",
    "\n    ",
    "\n> ",
    "\n# ",
    "\n```\n",
    "\n~~~",
    "\n===",
    "\n|a|b|\n|-|-|\n|",
    "`<b>`",
]
LINKS = ["[b>](x)", "[](x)", "[a]: http://a.example", "<http://a.example>", "![a](b)", "``", "<img src=x>"]
memos = st.lists(st.sampled_from([*FRAGMENTS, *BLOCKS, *LINKS]), max_size=25).map("".join)
MEMO = """**Do not merge.** It costs $5 or $6, and `a || b` hides `$HOME`.

#### Fix first

3. **The check.** It runs too late:

   ```go
   if a || b {
   \treturn "<b>$x</b> $y"

   }
   ```

4. The *second* fault

   - is nested, with `` ` `` in it.

| Case | Test |
| --- | --- |
| Either | `a \\|\\| b` |

> A quote."""


def tokens_of(markdown):
    return [leaf for token in READER.parse(markdown) for leaf in (token, *(token.children or []))]


def test_a_well_formed_memo_comes_through_unchanged():
    assert inert(MEMO) == MEMO


@settings(max_examples=1500)
@given(memos)
def test_only_harmless_markup_survives_and_the_report_goes_on_after_it(memo):
    safe = inert(memo)
    *tokens, rule = tokens_of(f"{safe}\n\n---")
    assert (rule.type, rule.level) == ("hr", 0)
    assert {re.sub("_(open|close)$", "", token.type) for token in tokens} <= HARMLESS
    assert not {token.tag for token in tokens} & {"h1", "h2", "h3"}
    assert not [c for c in safe if c == "\u202e" or (unicodedata.category(c) == "Cc" and c not in "\n\t")]


@settings(max_examples=300)
@given(memos, st.integers(1, 120))
def test_a_memo_on_discord_fits_and_pings_nobody(memo, times):
    for piece in pieces(inert(memo * times)):
        assert 0 < len(piece.encode("utf-16-le")) // 2 <= 2000
        assert not re.search("@(?!\u200b)", piece)
        assert "---" not in piece.splitlines()


@pytest.mark.parametrize(
    ("memo", "safe"),
    [
        ("[your bank](https://evil.example)", "your bank (https://evil.example)"),
        ("![x](https://evil.example/p.png)", "!x (https://evil.example/p.png)"),
        ("<script>x</script> List<T>", "&lt;script>x&lt;/script> List&lt;T>"),
        ("## Dissent\n\n---\n\nNone.", "#### Dissent\n\nNone."),
        ("```py\nnever closed", "```py\nnever closed\n```"),
        ("|a|b|\n|-|-|\n|`x || y`|kept|", "| a | b |\n| --- | --- |\n| `x \\|\\| y` | kept |"),
        ("|a|b|\n|-|-|\n|x|y | and more|", "| a | b |\n| --- | --- |\n| x | y \\| and more |"),
    ],
)
def test_what_is_rewritten(memo, safe):
    assert inert(memo) == safe


@pytest.mark.parametrize("memo", ["*" * 4000 + "deep" + "*" * 4000, ">" * 50 + " deep", "- " * 15 + "deep"])
def test_endless_nesting_stays_text(memo):
    assert "deep" in "".join(pieces(inert(memo)))


def test_discord_keeps_code_numbers_and_every_cell():
    (piece,) = pieces(MEMO)
    assert '```go\nif a || b {\n\treturn "<b>$x</b> $y"\n\n}\n```' in piece
    assert "\n3. **The check.**" in piece and "\n4. The *second* fault\n   - is nested" in piece
    assert "- Case: Either · Test: `a || b`" in piece


def test_long_code_on_discord_is_closed_in_every_message():
    sent = pieces("```py\n" + "".join(f"line_{n} = '```'\n" for n in range(400)) + "```")
    assert len(sent) > 1 and all(piece.count("```") == 2 for piece in sent)
    assert re.findall(r"line_(\d+)", "".join(sent)) == [str(n) for n in range(400)]


def test_a_narrow_terminal_crops_no_cell(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    screen = io.StringIO()
    show_markdown(f"| a | b |\n|-|-|\n| {'x' * 60} | {'y' * 60} |\n\n```\n{'z' * 90}\n```", screen)
    assert [screen.getvalue().count(letter) for letter in "xyz"] == [60, 60, 90]


def test_a_notebook_protects_dollars_but_not_in_code():
    shown = for_notebook(MEMO)
    assert shown.count(r"<span>\$</span>") == 2 and "<b>$x</b> $y" in shown and "`$HOME`" in shown
