import difflib
import html
import re
import textwrap

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from council_graph.debate.evidence import check_evidence, evidence_flags
from council_graph.debate.record import Source
from council_graph.debate.replies import Cited


def check(quote, text, name="plan.md"):
    cited = Cited(claim="It says so.", source="S1", quote=quote)
    return check_evidence([cited], [Source(id="S1", name=name, text=text)])[0]


PAGES = """[Page 1]
Board paper, page 1
The lease runs to
Confidential
1

[Page 2]
Board paper, page 2
the end of May, under a long-
term reten-
tion plan.
Confidential
2
"""


@pytest.mark.parametrize(
    ("name", "text", "quote"),
    [
        ("a.txt", "We  don’t\n\tship “betas” — ever.", 'we don\'t ship "betas" - ever'),
        ("a.txt", "Churn fell in May and rose in June.", "“...fell in May and rose…”."),
        ("a.txt", "Cafe\u0301 proﬁts, STRASSE", "Café profits, straße"),
        ("a.txt", "Uploads stop at 10 MB each", "stop at 10MB each"),
        ("a.txt", "Expect 10–15% growth a year", "10 - 15% growth"),
        ("a.txt", "Expect 10-15% growth a year", "15% growth a year"),
        ("a.txt", "Seats cost $10-$15 a month", "$15 a month"),
        ("a.txt", "Seats cost 10€-15€ a month", "15€ a month"),
        ("a.txt", "Revenue was $5 million", "5 million"),
        ("a.txt", "Margin was −5% in May", "was -5% in May"),
        ("a.txt", "We hired 15. Then we stopped.", "We hired 15."),
        ("a.txt", "- 5% growth a month", "5% growth a month"),
        ("a.txt", "Il reste 1\u202f500 clients", "reste 1 500 clients"),
        ("a.txt", "毛利率下降了\n１５％，需要调整。", "毛利率下降了15%"),
        ("a.txt", "截至2024，15家门店关闭。", "15家门店关闭"),
        ("a.txt", "解約率は「月に3.5%」です。", '解約率は"月に3.5%"'),
        ("a.txt", "We said so. " * 21 + "It is unaffordable", "We said so. " * 21 + "It is unafford"),
        ("a.txt", "It is cheap—compliant tools are not", "compliant tools are not"),
        ("a.txt", "We asked the vendor's lawyer", "We asked the vendor"),
        ("a.txt", "We closed at 5 meetings", "We closed at 5"),
        ("a.txt", "这个方案不可行，因为成本太高", "不可行，因为成本太高"),
        ("a.txt", "We handle 10⁶ requests", "handle 10^6 requests"),
        ("a.docx", "Each seat costs $40² a month.[^1] We agree.", "seat costs $40 a month. We agree"),
        ("a.md", r"It costs \$40 a seat \(net\) for user\_id", "It costs $40 a seat (net) for user_id"),
        ("a.md", "~~Launch in June~~ Launch is off", "Launch is off"),
        ("a.md", "The price is ~~$50~~ $40 a seat", "The price is $40 a seat"),
        ("a.md", "The price is ~~$50~~ $40 a seat", "is ~~$50~~ $40 a seat"),
        ("a.js", "const a = ~~width + ~~height;", "width + ~~height"),
        ("a.md", "| Plan | Seats |\n|---|--:|\n| **Pro** | 15 |", "Plan Seats Pro 15"),
        ("a.md", "| North |  | York | 9 | 12 |", "North, York, 9, 12"),
        ("a.md", "Plan | Seats\n--- | ---\nProfessional | 15", "Professional 15"),
        ("a.csv", 'plan,seats\n"Pro, yearly",15\n', "Pro, yearly 15"),
        ("a.xlsx", '[Sheet "A"]\nTotal,"9 {B2=SUM(1,8)}",12 {C2=B2+3}\n', "Total, 9, 12"),
        ("a.html", "<p>R&amp;D <b>won&#39;t</b>\n<a href='x'>co</a>st&nbsp;&euro;5</p>", "R&D won't cost €5"),
        ("stdin", "<tr><td>Professional</td><td>15</td><td>40</td></tr>", "Professional 15 40"),
        ("a.html", "<p>We handle 10<sup>6</sup> requests</p>", "handle 10⁶ requests"),
        ("a.html", '<a class="buy">Buy</a>', '<a class="buy">'),
        ("stdin", PAGES, "The lease runs to the end of May"),
        ("a.pdf", PAGES, "a long-term retention plan"),
        ("a.pdf", "[Page 1]\nIt is a longterm plan", "a long-term plan"),
        ("a.md", "We **must not** ship *before* `v2` is _done_", "must not ship before v2 is done"),
        ("a.md", "We must not ship yet", "We **must not** ship"),
        ("a.md", "See [the pricing page](https://example.com/p) first", "See the pricing page first"),
        ("a.md", 'See [the plan](wiki/Plan_(2026) "Plan") first', "See the plan first"),
        ("a.md", "See [the plan][1] first", "See the plan first"),
        ("a.txt", "Latency is <200ms at peak", "<200ms at peak"),
        ("a.md", "> Nobody asked\n> for this feature", "Nobody asked for this feature"),
        ("a.py", "# Retries are unsafe\n# after a timeout", "Retries are unsafe after a timeout"),
        ("a.py", "sizes = [1, 2, 3]", "sizes=[1,2,3]"),
        ("a.py", "last = items[n]-1", "items[n] - 1"),
        ("a.json", r'{"note": "Hello.\nPrices rise soon"}', "Prices rise soon"),
        ("a.csv", "year,seats,price\n2024,150,300\n", "2024,150"),
        ("stdin", "year,seats,price\n2024,1500,3000\n", "1500,3000"),
        ("a.xlsx", '[Sheet "Plan"]\n2024,1500,3000\n', "1500, 3000"),
        ("a.pdf", "[Page 1]\nOur reten-\ntion is long-\nlived", "Our retention is"),
        ("a.pdf", "[Page 1]\nOur reten-\ntion is long-\nlived", "is long-lived"),
    ],
)
def test_a_true_quote_is_found(name, text, quote):
    assert check(quote, text, name).check == "quoted"


@pytest.mark.parametrize(
    ("name", "text", "quote"),
    [
        ("a.txt", "Churn is 1.5% a month", "Churn is 15% a month"),
        ("a.txt", "Churn is 15% a month", "Churn is 1.5% a month"),
        ("a.txt", "Churn is 15% a month", "5% a month"),
        ("a.txt", "Churn is 1.5% a month", "5% a month"),
        ("a.txt", "Churn is 1.5% a month", ".5% a month"),
        ("a.txt", "Churn is .5% a month", "5% a month"),
        ("a.txt", "Churn is 1.5% a month", "Churn is 1."),
        ("a.txt", "Churn is 1,5% im Monat", "5% im Monat"),
        ("a.txt", "We have 1,500 users", "500 users"),
        ("a.txt", "We now have 1,500 users", "We now have 1"),
        ("a.txt", "Il reste 1\u202f500 clients", "500 clients"),
        ("a.txt", "Il reste 1\u00a0500 clients", "Il reste 1"),
        ("a.txt", "Es kostet 1’500 Franken", "500 Franken"),
        ("a.txt", "In week 1 5 users left", "week 15 users left"),
        ("a.txt", "1. 5% growth a month", "1.5% growth a month"),
        ("a.txt", "Margin was -5% in May", "Margin was 5% in May"),
        ("a.txt", "Margin was -5% in January", "5% in January"),
        ("a.txt", "Margin was -5% in May", "Margin was - 5% in May"),
        ("a.txt", "Margin was +5% in May", "was -5% in May"),
        ("a.txt", "- 5% growth a month", "-5% growth a month"),
        ("a.txt", "Expect 10-15% growth", "-15% growth"),
        ("a.txt", "Expect 10-15% growth", "Expect 1015% growth"),
        ("a.txt", "Net was -$5 million", "$5 million"),
        ("a.txt", "Net was -$5 million", "5 million"),
        ("a.txt", "Net was $5 million", "-$5 million"),
        ("a.txt", "Net was $5 million", "was €5 million"),
        ("a.txt", "Net was (5) million", "Net was 5 million"),
        ("a.txt", "We store 10² records", "We store 102 records"),
        ("a.txt", "We are unprofitable this year", "profitable this year"),
        ("a.txt", "增长率为-5%左右波动", "5%左右波动"),
        ("a.txt", "下降了十五个百分点", "五个百分点"),
        ("a.md", "The limit is 2**3**2 items", "The limit is 232 items"),
        ("a.md", "Margin was **-5%** in May", "Margin was 5% in May"),
        ("a.py", "total = (price\n    - 5)", "total = (price 5)"),
        ("a.py", "if used <= limit:", "if used < limit:"),
        ("a.html", '<span style="text-decoration:line-through">Ship on Friday</span> No', "Ship on Friday"),
        ("a.py", "if used != limit: stop()", "= limit: stop()"),
        ("a.txt", "Latency is <200ms at peak", "200ms at peak"),
        ("a.txt", "Seats cost >$40 a month", "$40 a month"),
        ("a.txt", "We raised $5 B in all", "We raised $5"),
        ("a.txt", "这个方案不太可行，因为成本太高", "可行，因为成本太高"),
        ("a.csv", 'month,note\nMay,"1,500 units sold"\n', "500 units sold"),
        ("a.csv", "Monat;Quote;Ort\nMai;1,5;Hamburg\n", "5;Hamburg"),
        ("a.csv", "month,net,region\nMay,-500,north\n", "500,north"),
        ("a.pdf", "[Page 1]\nExpect 10-\n15 users", "Expect 10 15 users"),
        ("a.pdf", "[Page 1]\nWe are un-\nprofitable this year", "profitable this year"),
        ("a.pdf", "[Page 1]\nWe will\nnot\n\n[Page 2]\nrenew it", "We will renew it"),
        ("a.txt", "Sadly we can't meet the date", "Sadly we can"),
        ("a.txt", "Sadly we cannot meet the date", "Sadly we can"),
        ("a.txt", "The vendor doesn’t comply", "The vendor does"),
        ("a.txt", "The patent is worthless", "The patent is worth"),
        ("a.txt", "The move is risk-free", "The move is risk"),
        ("a.txt", "The vendor is non-compliant with the standard", "compliant with the standard"),
        ("a.txt", "The vendor is non‑\ncompliant with the standard", "compliant with the standard"),
        ("a.txt", "The round closed at $5M", "closed at $5"),
        ("a.txt", "The round closed at $5 million", "closed at $5"),
        ("a.txt", "Prices will rise by 5%", "will rise by 5"),
        ("a.txt", "Delivery takes 2-9 weeks", "Delivery takes 2"),
        ("a.txt", "We have sold 3/4 of the stock", "4 of the stock"),
        ("a.txt", "We must handle 10⁶ requests", "We must handle 10"),
        ("a.txt", "We must handle 10⁶ requests", "handle 10 requests"),
        ("a.txt", "这个方案不可行，因为成本太高", "可行，因为成本太高"),
        ("a.txt", "我们没有足够的资金", "足够的资金"),
        ("a.txt", "この計画は実現できません", "この計画は実現でき"),
        ("a.txt", "이 계획은 불가능합니다", "가능합니다"),
        ("a.py", "if (!approved_by_legal) ship()", "approved_by_legal) ship()"),
        ("a.py", "run(not_verified=True)", "verified=True"),
        ("a.py", "mode = readable | writable", "readable writable"),
        ("a.md", "~~Launch in June~~ Launch is off", "Launch in June"),
        ("a.md", "We will ~~launch in\nJune or July~~ wait", "We will launch in June"),
        ("a.md", "| North | 9 | 12 |", "North 912"),
        ("a.html", "<p><del>Launch in <b>June</b></del> is off</p>", "Launch in June"),
        ("a.html", "<p>We handle 10<sup>6</sup> requests</p>", "handle 106 requests"),
        ("a.html", "<td>Paid seats 1</td><td>5</td>", "Paid seats 15"),
    ],
)
def test_a_quote_that_says_something_else_is_not(name, text, quote):
    assert check(quote, text, name).check == "not_found"


@pytest.mark.parametrize("quote", [None, "", " ", "the", "15%", '"..."', "|--------|", "下降"])
def test_a_tiny_quote_proves_nothing(quote):
    assert check(quote, "the 15% 下降 ... |--------|").check == "unverified"


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("plan.md", "# Plan\n\nIn 2025\n5 say prices\nrise soon", "plan.md:4"),
        ("deck.pptx", "[Slide 1]\nHello\n\n[Slide 2]\nPrices rise soon", "deck.pptx, slide 2"),
        ("memo.pdf", "[Page 1]\nPrices rise soon\n\n[Page 2]\nBye", "memo.pdf, page 1"),
        ("plan.xlsx", '[Sheet "Q1"]\nnote,Prices rise soon', 'plan.xlsx, sheet "Q1"'),
    ],
)
def test_a_checked_quote_says_where_it_stands(name, text, place):
    assert check("prices rise soon", text, name).location == place


DIFF = r"""Subject: Retry more often

diff --git a/app/pay.py b/app/pay.py
--- a/app/pay.py
+++ b/app/pay.py
@@ -40,5 +40,6 @@ def charge(card):
     client = connect()
-    retries = 3
--- legacy switch
+    retries = 30
+    timeout = None
+++ counter moves

     return client.charge(card)
@@ -90 +91 @@
-old_ending = True
\ No newline at end of file
+new_ending = True
--- a/gone.py
+++ /dev/null
@@ -1 +0,0 @@
-import legacy_billing
--- /dev/null
+++ "b/caf\303\251 menu.md"
@@ -0,0 +1,2 @@
+We **never** refund
+after thirty days
"""


@pytest.mark.parametrize(
    ("quote", "place"),
    [
        ("retries = 30\n    timeout = None", "app/pay.py:41"),
        ("+    retries = 30\n+    timeout = None", "app/pay.py:41"),
        ("client = connect() retries = 30", "app/pay.py:40"),
        ("retries = 3", "app/pay.py:41 (removed)"),
        ("client = connect() retries = 3", "app/pay.py:41 (removed)"),
        ("-- legacy switch", "app/pay.py:42 (removed)"),
        ("return client.charge(card)", "app/pay.py:45"),
        ("new_ending = True", "app/pay.py:91"),
        ("import legacy_billing", "gone.py:1 (removed)"),
        ("We never refund after thirty days", "café menu.md:1"),
        ("Retry more often", "stdin:1"),
        ("retries = 300", None),
        ("client.charge(card) new_ending = True", None),
    ],
)
def test_a_quote_from_a_diff_shows_the_changed_files_line(quote, place):
    assert check(quote, DIFF, "stdin").location == place


VOCABULARY = "churn Revenue don't naïve Straße выручка 毛利率 (net) x_y a*b **bold** - # = end."
words = st.sampled_from(VOCABULARY.split())
figures = st.from_regex(r"[-+]?[$€]?[1-9][0-9]{0,2}(,[0-9]{3})?(\.[0-9]{1,2})?%?", fullmatch=True)
tokens = st.lists(words | figures, max_size=6)
spaces = st.sampled_from([" ", "  ", "\n", "\t", " \n  "])
names = st.sampled_from(["a.txt", "a.md", "a.py", "a.pdf", "stdin"])


@given(tokens, tokens, tokens, names, st.data())
def test_any_passage_is_found_however_it_is_spaced_or_cased(before, passage, after, name, data):
    passage = [*passage[:3], "anchorword", *passage[3:]]
    text = "".join(token + data.draw(spaces) for token in [*before, *passage, *after])
    quote = "".join(token + data.draw(spaces) for token in passage)
    restyle = data.draw(st.sampled_from([str, str.upper, lambda s: s.replace("'", "’").replace("-", "−")]))
    assert check(restyle(quote), text, name).check == "quoted"


@given(st.text(), st.text(), st.text(), names)
def test_a_line_of_any_characters_is_found(before, line, after, name):
    line = f"start {line} finish"
    assert check(line, f"{before}\n{line}\n{after}", name).check == "quoted"


SENTENCE_WORDS = (
    "we can't cannot non-compliant long-term $5M 10⁶ 1,500 -5% 3/4 R&D user_id (net) 不可行 café 5 <"
)
sentences = st.lists(st.sampled_from(SENTENCE_WORDS.split()), max_size=9).flatmap(
    lambda words: st.tuples(st.sampled_from(["Today", "Million", "15"]), st.sampled_from(".?!")).map(
        lambda ends: " ".join([ends[0], *words, "anchorword"]) + ends[1]
    )
)


def as_pages(text):
    lines = textwrap.wrap(text, 30, break_long_words=False)
    pages = (lines[at : at + 2] for at in range(0, len(lines), 2))
    return "\n".join(f"[Page {n}]\n{chr(10).join(page)}\n{n}\n" for n, page in enumerate(pages, 1))


SAVED_AS = {
    "a.txt": lambda said: textwrap.fill(" ".join(said), 30, break_long_words=False),
    "quoted.md": lambda said: textwrap.indent(SAVED_AS["a.txt"](said), "> "),
    "escaped.md": lambda said: re.sub(r"[$_(<]", r"\\\g<0>", "\n\n".join(said)),
    "table.md": lambda said: "".join(f"| {one.replace(' ', ' | ', 1)} |\n" for one in said),
    "a.html": lambda said: "".join(f"<p><b>{html.escape(one).replace(' ', '</b> ', 1)}</p>" for one in said),
    "a.diff": lambda said: "".join(difflib.unified_diff([], SAVED_AS["a.txt"](said).splitlines(True))),
    "a.pdf": lambda said: as_pages(" ".join(said)),
}


@pytest.mark.parametrize("name", SAVED_AS)
@given(st.lists(sentences, min_size=1, max_size=5))
def test_any_whole_sentence_of_a_source_is_found(name, said):
    text = SAVED_AS[name](said)
    assert [sentence for sentence in said if check(sentence, text, name).check != "quoted"] == []


@pytest.mark.parametrize(
    ("name", "text", "sentence"),
    [
        (
            "a.md",
            "Costs rose. We will not\nlaunch in June, Dr. Lee said. Fine.",
            "We will not launch in June, Dr. Lee said.",
        ),
        ("a.md", "# Straße 1 2…\n- If sales hold, launch in June\n- Hire", "- If sales hold, launch in June"),
        ("a.html", "<p>Hi.</p><p>Never <b>launch</b> in June.</p>", "Never launch in June."),
        ("a.diff", "@@ -1 +1 @@\n-x = 1\n+# do not launch in June\n", "# do not launch in June"),
        ("a.txt", "好。除非 launch in June 。不好。", "除非 launch in June 。"),
        ("a.txt", "so " * 99 + "launch in June" + " so" * 99, f"…{'so ' * 66}launch in June{' so' * 66}…"),
        ("a.md", "We agreed. Launch in June. Hire later.", None),
    ],
)
def test_a_checked_quote_comes_with_the_rest_of_its_sentence(name, text, sentence):
    evidence = check("launch in June", text, name)
    assert (evidence.check, evidence.sentence) == ("quoted", sentence)


def changed(figure, data):
    digit = data.draw(st.sampled_from([match.start() for match in re.finditer(r"\d", figure)]))
    other = data.draw(st.sampled_from("0123456789"))
    unsigned = figure.lstrip("+-")
    variants = [
        figure[:digit] + other + figure[digit + 1 :],
        figure[:digit] + other + figure[digit:],
        figure[:digit] + figure[digit + 1 :],
        figure[:digit] + "." + figure[digit:],
        figure.replace(".", ""),
        *(sign + unsigned for sign in ("", "+", "-")),
    ]
    return data.draw(st.sampled_from([variant for variant in variants if variant != figure]))


@given(figures, names, st.sampled_from(["{} since January", "Margin was {}", "was {} since"]), st.data())
def test_a_changed_digit_sign_or_point_is_never_found(figure, name, frame, data):
    wrong = changed(figure, data)
    assume(re.search(r"\d", wrong))
    text = f"Margin was {figure} since January."
    assert check(frame.format(figure), text, name).check == "quoted"
    assert check(frame.format(wrong), text, name).check == "not_found"


@given(st.sets(st.integers(0, 40), min_size=1), st.sets(st.integers(0, 40)))
def test_every_added_line_of_a_diff_is_placed_in_the_new_file(kept, earlier):
    old, new = ([f"setting_{n} = {n}\n" for n in sorted(numbers)] for numbers in (earlier, kept))
    diff = "".join(difflib.unified_diff(old, new, "a/app.py", "b/app.py", n=1))
    for number, line in enumerate(new, 1):
        if line not in old:
            assert check(line, diff, "stdin").location == f"app.py:{number}"


@pytest.mark.parametrize(
    "unit", ["a", "1", "1,", " ", " *a", "[a](", "- ", "~~a", "<s>", "<sup>", "a-b", "|", "$1"]
)
def test_a_long_repetitive_source_is_searched_to_its_end(unit):
    text = unit * (100_000 // len(unit)) + "\nthe very last line"
    assert check(unit * 140 + "not in there", text).check == "not_found"
    assert check("the very last line", text).location == "plan.md:2"


@pytest.mark.parametrize(
    ("link", "known"),
    [
        ("https://example.com/report-2024.", True),
        ("(http://www.Example.com/report-2024/#costs)", True),
        ("https://example.com", True),
        ("https://example.org/pricing", True),
        ("[it](https://example.net/page?id=12)", True),
        ("awww.that hurts", True),
        ("https://example.com/report", False),
        ("https://example.co", False),
        ("https://ample.com", False),
        ("www.example.net/page?id=1", False),
    ],
)
def test_a_link_must_be_in_a_source(link, known):
    text = "See https://example.com/report-2024, or example.org/pricing."
    sources = [Source(id="W1", name="Page", text=text, url="https://example.net/page?id=12")]
    assert evidence_flags([], [f"As {link} shows"], sources) == ([] if known else ["unknown_link"])
