"""`--format adr` and `--verdict-only`."""

import re

import pytest
import yaml
from debating import QUESTION, debate, hosted, saying
from markdown_it import MarkdownIt
from remembering import SMALL, decide
from report_hostile import ESCAPES, hostile, hostile_runs
from scripted import ScriptedModel

from council_graph import CouncilRunError, followup, outcome, track_record

FORMATS = ("markdown", "json", "html", "discord", "adr")
QUOTING = {
    "argument": "PRIVATE argument.",
    "evidence": [{"claim": "PRIVATE claim", "source": "S1", "quote": "PRIVATE salaries are high"}],
    "findings": [{"text": "PRIVATE finding", "severity": "critical"}],
}


@pytest.mark.parametrize("advice", ["Stay put.", ""], ids=["memo", "no memo"])
def test_the_verdict_alone_holds_nothing_else_in_any_format(council, advice):
    said = {
        "realist": QUOTING,
        "skeptic": QUOTING | {"stance": "B", "crux": "A failed load test."},
        "moderate": {"advice": advice, "summary": "Stay put.", "evidence": QUOTING["evidence"]},
    }
    source = {"name": "PRIVATE.md", "text": f"PRIVATE salaries are high. sk-{'Ab1' * 12}"}
    run, _ = debate(saying(said), f"Move? {'PRIVATE details. ' * 20}", sources=[source], store=True, **SMALL)
    followup(run, "PRIVATE doubt?", model=ScriptedModel(lambda call: QUOTING | {"affects_verdict": True}))
    outcome(run, "PRIVATE outcome.", went="badly")
    assert "PRIVATE.md" in run.warnings[0]
    for name in FORMATS:
        assert "PRIVATE outcome." in council("show", "last", "--format", name).out
        alone = council("show", "last", "--format", name, "--verdict-only").out
        assert "PRIVATE" not in alone
        assert all(part in alone for part in ("Stay put.", "A failed load test.", "undermines this verdict"))


def test_the_verdict_alone_still_owns_up_to_a_false_quote_and_a_wrong_sum():
    evidence = [
        {"claim": "So it says.", "source": "question", "quote": "Writes fell by half"},
        {"claim": "The total.", "source": "calculation", "expression": "6 * 7", "value": 48},
    ]
    result = decide(QUESTION, advice="Stay.", evidence=evidence)
    for shown in (result.to_markdown, result.to_json, result.to_html, result.to_adr):
        assert re.search(r"wrong sum: 6.*42.*found in no source", shown(verdict_only=True), re.S)


def test_a_new_debate_takes_the_flag_and_a_follow_up_refuses_it(council, endpoint):
    assert "turns" not in council(QUESTION, "-m", "duel", "--json", "--verdict-only", *endpoint.flags).json
    assert council("followup", "last", "Why?", "--verdict-only", *endpoint.flags).status == 2
    assert "--verdict-only" in council(QUESTION, "--model", "host", "--json", "--verdict-only").json["next"]
    assert hosted(council, QUESTION, "--one-round", "--verdict-only")[0]["status"] == "complete"


def test_a_failed_run_shares_no_advice():
    with pytest.raises(CouncilRunError) as failed:
        debate(saying({"moderate": "no"}), **SMALL)
    result = failed.value.result
    for text in (result.to_adr(), result.to_markdown(verdict_only=True), result.to_html(verdict_only=True)):
        assert "no verdict" in text.lower() and "Confidence" not in text


def test_a_decision_record_has_madrs_form_and_follows_the_outcome():
    options = {"map_domain": {"ballot": "alternatives", "options": ["Move now", "Stay"]}}
    result = decide(
        QUESTION, options, recommendation="B", advice="# Why\nIt is cheap.", review_on="2999-01-01"
    )
    for followed, status in ((None, "proposed"), (True, "accepted"), (False, "rejected")):
        if followed is not None:
            result = outcome(result, "It held.", went="well", not_followed=not followed)
        _, front, body = result.to_adr().split("---\n", 2)
        assert yaml.safe_load(front)["status"] == status
    assert str(yaml.safe_load(front)["date"]) == result.outcomes[-1].recorded[:10]
    assert re.findall(r"^#{2,3} (.*)", body, re.M) == [
        *("Context and Problem Statement", "Decision Drivers", "Considered Options", "Decision Outcome"),
        *("Consequences", "Confirmation", "More Information"),
    ]
    assert all(part in body for part in ('Chosen option: "Stay", because', "- Move now\n", "2999-01-01"))


def test_hostile_text_stays_text():
    text = hostile("http://127.0.0.1:9")
    result = outcome(hostile_runs("vote", text, urls=[])[1], text, went="badly")
    markdown = [result.to_adr(), result.to_markdown(), result.to_markdown(verdict_only=True)]
    pages = [result.to_html(), result.to_html(verdict_only=True), track_record().to_html()]
    for page in (*map(MarkdownIt("commonmark").enable("table").render, markdown), *pages):
        assert not re.search(r'<(script|img|iframe)|href="javascript', page)
        assert not any(escape in page for escape in ESCAPES)
