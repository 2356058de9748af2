"""The report as one HTML file, with no script and nothing to fetch."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from council_graph.debate.result import OTHER, Evidence, ResultData
from council_graph.debate.sums import working
from council_graph.report import details, markdown, phrases, transcript, verdict
from council_graph.report.alone import memo_alone
from council_graph.report.chart import chart_of
from council_graph.report.memo import memo_of
from council_graph.report.parsing import PARSER
from council_graph.report.text import inline, one_line

_TEMPLATES = Path(__file__).with_name("templates")
_TONES = 5


def render_page(result: ResultData) -> str:
    tones = {option.id: f"tone-{n % _TONES}" for n, option in enumerate(result.options)}
    return render_template(
        "page.html",
        result=result,
        say=phrases.Phrases.of(result, linked=True),
        memo=memo_of(result),
        chart=chart_of(result),
        evidence=_evidence(result),
        tones=tones,
        has_other=any(turn.stance == OTHER for turn in result.turns),
    )


def render_page_alone(result: ResultData) -> str:
    return render_template("alone.html", result=result, memo=memo_alone(result))


def render_template(name: str, **values: object) -> str:
    style = (_TEMPLATES / "page.css").read_text(encoding="utf-8")
    style_hash = b64encode(sha256(style.encode()).digest()).decode()
    return _environment().get_template(name).render(**values, style=Markup(style), style_hash=style_hash)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "blocks": lambda text: Markup(PARSER.render(text)),
        "line": lambda text: Markup(PARSER.renderInline(text)),
        "text": lambda text: Markup(PARSER.renderInline(inline(text))),
        "plain": one_line,
    }
    environment.globals |= {
        "details": details,
        "markdown": markdown,
        "phrases": phrases,
        "transcript": transcript,
        "verdict": verdict,
    }
    return environment


def _evidence(result: ResultData) -> dict[str, list[tuple[Evidence, list[str]]]]:
    """By check: each distinct item, with the turns that cited it."""
    cited = [(item, turn.id) for turn in result.turns for item in turn.evidence]
    cited += [(item, "Moderator") for item in (result.verdict.evidence if result.verdict else [])]
    by_check: dict[str, dict[str, tuple[Evidence, list[str]]]] = {check: {} for check in phrases.MARKS}
    for item, turn_id in cited:
        _, turns = by_check[item.check].setdefault(item.quote or item.claim + working(item), (item, []))
        if turn_id not in turns:
            turns.append(turn_id)
    return {check: list(items.values()) for check, items in by_check.items()}
