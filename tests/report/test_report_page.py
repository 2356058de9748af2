"""`--format html`, in a real browser."""

import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright
from pypdfium2 import PdfDocument
from report_debates import ARGUMENTS, MODES, debate
from report_hostile import ESCAPES, hostile, hostile_runs

from council_graph import CouncilRunError

OWN_ELEMENTS = """html head meta title style body header main footer aside section article div span p h1 h2 h3
time a b strong em code blockquote ul ol li dl dt dd table thead tbody tr th td details summary svg line rect
circle text"""
CONTRASTS = """() => {
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const light = colour => channels(colour).slice(0, 3).map(c => c / 255)
    .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, n) => sum + c * [0.2126, 0.7152, 0.0722][n], 0.05);
  const paper = e => {
    const colour = getComputedStyle(e).backgroundColor;
    return channels(colour)[3] === 0 ? paper(e.parentElement) : colour;
  };
  return [...document.querySelectorAll("body :not(svg, svg *)")].map(e => {
    const ratio = light(getComputedStyle(e).color) / light(paper(e));
    return Math.max(ratio, 1 / ratio);
  });
}"""


class Listening(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.send_error(404)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def trap():
    with ThreadingHTTPServer(("127.0.0.1", 0), Listening) as server:
        server.paths, server.origin = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = shutil.which("chromium")
    if chromium is None:
        if os.environ.get("CI"):
            pytest.fail("CI needs chromium on PATH. Run scripts/install-test-tools.")
        pytest.skip("chromium is not on PATH; scripts/install-test-tools installs it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            env={"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": os.defpath},
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )


@pytest.fixture
def load(browser, workspace):
    def opened(html, **settings):
        file = workspace / "report.html"
        file.write_text(html, encoding="utf-8")
        page = browser.new_page(**settings)
        page.fetched, page.complaints = [], []
        page.on("request", lambda request: request.url == file.as_uri() or page.fetched.append(request.url))
        page.on("console", lambda message: page.complaints.append(message.text))
        page.goto(file.as_uri())
        return page

    yield opened
    for context in browser.contexts:
        context.close()


@pytest.mark.parametrize("mode", MODES)
def test_hostile_text_runs_nothing_and_fetches_nothing(mode, load, trap):
    text = hostile(trap.origin)
    urls = ["javascript:window.ran=1", f'{trap.origin}/")![i]({trap.origin}/d)<img src=x>']
    for result in hostile_runs(mode, text, urls=urls):
        html = result.to_html()
        # With the policy off, only the escaping stands in the way.
        page = load(html, bypass_csp=True, viewport={"width": 390, "height": 800})
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")

        assert page.evaluate("window.ran") is None
        assert page.fetched == trap.paths == []
        assert set(page.evaluate("[...document.querySelectorAll('*')].map(e => e.localName)")) <= set(
            OWN_ELEMENTS.split()
        )
        attributes = page.evaluate("[...document.querySelectorAll('*')].flatMap(e => e.getAttributeNames())")
        assert not [name for name in attributes if name.startswith(("on", "src", "style"))]
        links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
        assert all(link.startswith(("#turn-", f"{trap.origin}/%22")) for link in links)
        assert text[: text.index("\x1b")].strip() in page.inner_text("#transcript")
        assert not any(escape in html for escape in ESCAPES)
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_policy_stops_markup_that_escaping_missed(load, trap):
    html = debate("vote").to_html().replace("<main>", f"<main>{hostile(trap.origin)}")
    unguarded = load(html, bypass_csp=True)
    assert unguarded.evaluate("window.ran") == 1
    assert "/a" in trap.paths
    trap.paths.clear()

    assert load(html).evaluate("window.ran") is None
    assert trap.paths == []


def test_the_verdict_is_first_and_the_chart_reads_without_colour(load):
    page = load(debate(silent=(2, 2)).to_html())

    assert page.complaints == []
    assert page.locator("main > *").first.inner_text().startswith("⚠ No response from realist")
    assert page.locator("section").first.get_attribute("id") == "verdict"
    chart = page.locator("#chart").aria_snapshot()
    assert 'row "Strategist A, confidence 8 of 10 B, confidence 5 of 10 ↪ from A ▼ down 3 B, conf' in chart
    assert 'row "Realist B, confidence 6 of 10 no response B, confidence 8 of 10"' in chart
    heights = [dot.bounding_box()["y"] for dot in page.locator("#chart tbody tr").first.locator("rect").all()]
    assert heights[0] < heights[2] < heights[1]
    shown = page.inner_text("main")
    for words in ("merged into F2", "refuted", "✓ Quoted", "✗ Not found", "Who moved", "Minority report"):
        assert words in shown


def test_the_transcript_is_folded_but_opens_by_keyboard_by_link_and_in_print(load):
    page = load(debate().to_html())
    opening = page.locator("#transcript").get_by_text(ARGUMENTS[1][0])
    assert not opening.is_visible()

    printed = " ".join(sheet.get_textpage().get_text_bounded() for sheet in PdfDocument(page.pdf()))
    assert ARGUMENTS[4][2] in " ".join(printed.split())

    page.locator("#transcript summary").first.focus()
    page.keyboard.press("Enter")
    assert opening.is_visible()

    cited = page.locator("#verdict a").last
    turn = page.locator(cited.get_attribute("href"))
    assert not turn.is_visible()
    cited.press("Enter")
    turn.wait_for(state="visible", timeout=5000)


def test_light_and_dark_differ_and_both_have_enough_contrast(load):
    html = debate("review", silent=(2, 2)).to_html()
    pages = [load(html, color_scheme=scheme) for scheme in ("light", "dark")]

    assert len({page.evaluate("getComputedStyle(document.body).color") for page in pages}) == 2
    assert all(min(page.evaluate(CONTRASTS)) >= 4.5 for page in pages)


def test_a_failed_run_has_no_verdict_on_its_page(load):
    with pytest.raises(CouncilRunError) as failure:
        debate("duel", silent=(1, 2))
    page = load(failure.value.result.to_html())

    assert page.locator("#verdict").count() == 0
    assert "not the council's advice" in page.inner_text("#no-verdict")
