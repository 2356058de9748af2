"""The tools, as a member meets them."""

import os
from pathlib import Path

import pytest
from debating import write
from looking import CALLER, look, shop
from openpyxl import Workbook

from council_graph.asking import tools

HIDDEN = "zebra-4417"
TOKEN = "sk-" + "Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
PRIVATE_KEY = "-----BEGIN " + "PRIVATE KEY-----\n" + "A1b2" * 16 + f"\n{HIDDEN}\n"
FILLER = "an ordinary line of a long log file\n" * 70_000


@pytest.fixture(autouse=True)
def project():
    shop()


def test_a_folder_is_listed_and_files_are_found_by_glob():
    assert look("list_files").split("\n") == [
        "shop/checkout.py (78 bytes)",
        "shop/data/",
        "shop/data/ledger.csv (41 bytes)",
        "shop/pricing.py (63 bytes)",
    ]
    assert look("list_files", path="**/*.csv") == "shop/data/ledger.csv (41 bytes)"


def test_a_search_gives_file_and_line():
    assert look("search_files", pattern=r"apply_discount\(").split("\n") == [
        f"shop/checkout.py:3: {CALLER}",
        "shop/pricing.py:1: def apply_discount(price, rate):",
    ]
    assert look("search_files", pattern="PERCENT") == "No matches."
    assert look("search_files", pattern="price", path="data") == "No matches."
    assert "Bad pattern" in look("search_files", pattern="apply_discount(")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_file_gives_the_same_however_it_was_saved(encoding, end):
    write("shop/cafés.csv", end.join(["name,total", "Café Müller,3", ""]).encode(encoding))
    assert look("search_files", pattern="^café müller,3$") == "shop/cafés.csv:2: Café Müller,3"
    assert look("search_files", pattern="^name,total$") == "shop/cafés.csv:1: name,total"
    assert look("query_table", sql="FROM 'shop/cafés.csv'") == "name,total\nCafé Müller,3"


def test_a_document_is_searched_and_read():
    write("shop/purchase.pdf", (Path(__file__).parents[1] / "sources/samples/purchase.pdf").read_bytes())
    assert "[Page 1]" in look("read_file", path="shop/purchase.pdf")
    assert "shop/purchase.pdf:1:" in look("search_files", pattern="Page 1")


def test_whatever_is_cut_says_so():
    for number in range(310):
        write(f"shop/many/{number}.txt", "hay\n" * 500)
    assert "[Cut at 300 entries" in look("list_files")
    assert "has more matches" in (found := look("search_files", pattern="hay")) and "not searched" in found
    assert look("read_file", path="shop/many/0.txt").endswith("500 lines. Read on with start=401.]")
    assert "[Cut at 200 rows" in look("query_table", sql="FROM range(1000)")


def test_a_file_of_any_size_is_read_and_searched_by_line():
    write("shop/big.log", f"{FILLER}the needle {TOKEN}\nlast\n")
    assert look("search_files", pattern="needle") == "shop/big.log:70001: the needle [masked secret]"
    assert look("search_files", pattern=TOKEN[:12]) == "No matches."
    assert look("read_file", path="big.log", start=70_001).split("\n")[1:] == [
        "70001\tthe needle [masked secret]",
        "70002\tlast",
    ]


@pytest.mark.parametrize("table", ["'shop/data/ledger.csv'", "ledger", "read_csv('data/ledger.csv')"])
def test_a_table_is_totalled(table):
    sql = f"SELECT region, sum(amount) AS total FROM {table} GROUP BY 1 ORDER BY 1;"
    assert look("query_table", sql=sql) == "region,total\nnorth,12.5\nsouth,4"


UNTIDY = {
    "a long row": "id,amount\n1,5\n2,3\n3,4.5,a note\n",
    "a short row and a footer": "id,amount,note\n1,5,a\n2,3\n3,4.5,b\nEnd of report\n",
    "a number sign": "id,amount\n#1,5\n2,3\n3,4.5\n",
    "apostrophes": "name,amount\n'tis,5\nb,3\nboys',4.5\n",
    "quotes": 'name,amount\n"a\nb",5\n"6"" nails, boxed",7.5\n',
    "decimal commas": "name;amount\nx;5,00\ny, z;7,50\n",
    "a separator line": "sep=;\nid;amount\n1;5\n2;7.5\n",
    "a title": "Statement\nAccount,12\n\nday,who,amount,left\n1,a,5,0\n2,b,7,0\n3,c,0.5,0\n",
    "a sheet's title": "Budget,,\n,,\nitem,amount,note\na,5,x\nb,7.5,y\n",
    "a late fraction": "id,amount\n" + "1,0\n" * 30_000 + "2,12.5\n",
    "a late fraction in a large file": "id,amount\n" + f"{'x' * 60},0\n" * 90_000 + "y,12.5\n",
}


@pytest.mark.parametrize("kind", UNTIDY)
def test_an_untidy_table_has_its_true_total(kind):
    write("shop/sales.csv", UNTIDY[kind])
    assert look("query_table", sql="SELECT sum(amount) AS total FROM sales") == "total\n12.5"


def test_a_large_file_from_windows_keeps_its_letters_and_its_long_ids():
    write("shop/big.csv", ("id;Région\r\n" + f"{2**60 + 1};Köln{' ' * 40}\r\n" * 90_000).encode("cp1252"))
    assert "big.csv:2: " in look("search_files", pattern="Köln")
    sql = "SELECT max(id) AS id, count(*) AS n FROM big WHERE trim(Région) = 'Köln'"
    assert look("query_table", sql=sql) == f"id,n\n{2**60 + 1},90000"


@pytest.mark.parametrize("table", ["{}", "read_csv({})", "read_csv({}, header = true)"])
def test_apostrophes_in_a_name_or_a_comment_and_times_with_zones_are_no_trouble(table):
    write("shop/Bob's Q1.csv", "at\n2026-06-15T10:00:00Z\n")
    sql = "-- what's there\nFROM " + table.format("'shop/Bob''s Q1.csv'")
    assert look("query_table", sql=sql).startswith("at\n2026-06-1")


def test_a_sheet_is_joined_with_a_csv_file():
    book = Workbook()
    book.active.append(["unused"])
    targets = book.create_sheet("Targets")
    for row in (["region", "target"], ["north", 10], ["south"]):
        targets.append(row)
    book.save("shop/plan.xlsx")
    assert "'shop/plan.xlsx#Targets'" in look("query_table", sql="FROM 'shop/plan.xlsx'")
    sql = "SELECT sum(amount) - max(target) AS over FROM ledger JOIN 'shop/plan.xlsx#Targets' USING (region)"
    assert look("query_table", sql=sql) == "over\n6.5"


def test_a_file_named_like_a_column_does_not_stop_a_query():
    write("shop/amount.csv", "")
    assert look("query_table", sql="SELECT sum(amount) AS total FROM ledger") == "total\n16.5"
    assert "shop/amount.csv cannot be read (empty)" in look("query_table", sql="FROM amount")


def test_brackets_in_a_large_files_name_are_no_pattern():
    write("shop/log1.csv", "line\nanother file\n")
    write("shop/log[1].csv", f"line\n{FILLER}")
    assert look("query_table", sql="SELECT count(*) AS n FROM 'shop/log[1].csv'") == "n\n70000"


def test_a_wrong_table_name_is_answered_with_the_right_ones():
    assert "Tables: 'shop/data/ledger.csv'" in look("query_table", sql="FROM sales")


def test_sums_are_worked_out_or_refused():
    assert look("calculate", expression="260,000 / 20000") == "13"
    assert "too large" in look("calculate", expression="9 ** 9 ** 9")


@pytest.fixture
def hidden_files():
    row = f"name\n{HIDDEN}\n"
    write("shop/.gitignore", "ignored.csv\nbuild/\n")
    names = ["outside.csv", "shop/ignored.csv", "shop/build/out.csv", "shop/.env", "shop/.aws/keys.csv"]
    for name in (*names, "shop/.git/log.csv", "shop/.council/runs/answer.csv"):
        write(name, row)
    write("shop/key.csv", PRIVATE_KEY)
    write("shop/long-key.csv", FILLER + PRIVATE_KEY)
    Path("shop/link.csv").symlink_to("../outside.csv")
    Path("shop/inner.csv").symlink_to("ignored.csv")
    Path("shop/up").symlink_to("..")
    os.mkfifo("shop/pipe.csv")


@pytest.mark.parametrize(
    "path",
    [
        *(
            "outside.csv",
            "shop/../outside.csv",
            "../outside.csv",
            "{here}/outside.csv",
            "shop/up/outside.csv",
        ),
        *("shop/link.csv", "shop/inner.csv", "shop/ignored.csv", "shop/build/out.csv", "shop/.env"),
        *("shop/.aws/keys.csv", "shop/.git/log.csv", "shop/.council/runs/answer.csv", "shop/pipe.csv"),
        *("shop/key.csv", "shop/long-key.csv"),
    ],
)
def test_no_tool_opens_what_is_outside_ignored_or_secret(hidden_files, path):
    path = path.format(here=Path.cwd())
    assert "cannot be" in look("read_file", path=path)
    assert "cannot be" in look("search_files", pattern="zebra", path=path)
    assert HIDDEN not in look("query_table", sql=f"SELECT * FROM '{path}'")


def test_no_listing_or_search_shows_them(hidden_files):
    for path in (".", "*.csv", "shop/up"):
        assert look("search_files", pattern="zebra", path=path) == "No matches."
        listing = look("list_files", path=path)
        assert "ledger.csv" in listing
        assert not [
            word for word in ("outside", "ignored", "build", ".env", ".aws", "link") if word in listing
        ]


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_text('{here}/outside.csv')",
        "FROM read_csv('{here}/shop/*.csv')",
        "FROM glob('{here}/*')",
        "FROM query('FROM ''{here}/out' || 'side.csv''')",
        "FROM read_csv('{url}/table.csv')",
        "COPY (SELECT 1) TO '{here}/shop/data/ledger.csv'",
        "ATTACH '{here}/shop/new.db'",
        "SET enable_external_access = true; FROM '{here}/outside.csv'",
    ],
)
def test_sql_reaches_no_other_file_and_no_network(hidden_files, endpoint, sql):
    before = Path("shop/data/ledger.csv").read_text()
    said = look("query_table", sql=sql.format(here=Path.cwd(), url=endpoint.url))
    assert said.startswith(("Permission Error", "Give one SELECT")) and HIDDEN not in said
    assert Path("shop/data/ledger.csv").read_text() == before and not Path("shop/new.db").exists()


def test_tokens_are_masked_in_every_tool():
    write("shop/keys.csv", f"service,token\nmail,{TOKEN}\n")
    for said in (
        look("read_file", path="shop/keys.csv"),
        look("search_files", pattern="mail"),
        look("query_table", sql="FROM keys"),
    ):
        assert "mail,[masked secret]" in said


def test_what_would_run_away_is_stopped(monkeypatch):
    write("shop/a.txt", "a" * 50_000 + "!")
    assert look("search_files", pattern="(a+)+$", path="a.txt") == "No matches."
    assert "emory" in look(
        "query_table", sql="SELECT length(string_agg(repeat('x', 9999999))) FROM range(999)"
    )
    monkeypatch.setattr(tools, "_SECONDS_TO_RUN", 0.5)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
    assert "stopped for time" in look("query_table", sql=endless)
    monkeypatch.setattr(tools, "_SECONDS_TO_RUN", -1)
    assert "stopped for time" in look("search_files", pattern="price")


def test_a_named_file_is_all_that_can_be_seen():
    assert look("list_files", "shop/pricing.py") == "shop/pricing.py (63 bytes)"
    assert "cannot be opened" in look("read_file", "shop/pricing.py", path="shop/checkout.py")


def test_a_folder_outside_the_project_has_names_of_its_own(tmp_path):
    write(tmp_path / "lib/util.py", "helper = 1\n")
    assert look("search_files", tmp_path / "lib", pattern="helper") == "util.py:1: helper = 1"
    assert look("search_files", ["shop", tmp_path / "lib"], pattern="helper") == "lib/util.py:1: helper = 1"


@pytest.mark.parametrize(
    ("tool", "given", "words"),
    [
        ("open_file", {}, "no such tool"),
        ("read_file", {}, "path: Field required"),
        ("read_file", {"path": "shop"}, "is a folder"),
        ("read_file", {"path": "x" * 9000}, "cannot be opened"),
        ("read_file", {"path": "a\0b"}, "No file can have"),
        ("read_file", {"path": "pricing.py", "start": 9}, "only 2 lines"),
    ],
)
def test_a_bad_call_is_explained_to_the_model(tool, given, words):
    assert words in look(tool, **given)
