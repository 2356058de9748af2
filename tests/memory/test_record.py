"""How verdicts and members turned out."""

import pytest
from debating import QUESTION, debate, saying
from remembering import copy_of, decide
from scripted import ScriptedModel

from council_graph import outcome, revisit, track_record

DISSENT = {"skeptic": {"stance": "B", "confidence": 9}}


def three(counts):
    return counts["well"], counts["mixed"], counts["badly"]


def test_outcomes_are_counted_by_confidence_and_by_stance(council):
    run = decide(QUESTION, DISSENT, confidence=8, review_on="2020-01-01").run_id
    for went in ["well"] * 8 + ["mixed", "badly"]:
        outcome(copy_of(run), "So it went.", went=went)
    changed = copy_of(run, confidence=4)
    outcome(changed, "Fine so far.", went="well"), outcome(changed, "Then it broke.", went="badly")
    outcome(copy_of(run), "We did otherwise.", went="badly", not_followed=True)
    outcome(copy_of(run, outcome="no_side", recommendation=None), "We chose.", went="well")

    record = council("list", "--record", "--json").json
    bands = record["followed"]["by_confidence"]
    assert (record["with_outcome"], record["due"]) == (13, 1)
    assert [three(bands[band]) for band in ("7-8", "5-6", "1-4")] == [(8, 1, 1), (0, 0, 0), (0, 0, 1)]
    assert bands["7-8"]["went_well"] == {"value": 0.8, "low": 0.49, "high": 0.943}
    assert bands["1-4"]["went_well"] is None
    assert (three(record["not_followed"]["all"]), three(record["no_side"])) == ((0, 0, 1), (1, 0, 0))
    realist, skeptic = record["members"]
    assert three(realist["backed"]["by_confidence"]["7-8"]) == (8, 1, 2)
    assert three(skeptic["dissented"]["by_confidence"]["9-10"]) == (8, 1, 2)
    assert skeptic["backed"]["all"]["count"] == realist["dissented"]["all"]["count"] == 0

    table, page = (council("list", "--record", "--format", name).out for name in ("markdown", "html"))
    assert "| 7-8 | 10 | 8 | 1 | 1 | 80% (49–94%) |" in table and "| 1-4 | 1 | 0 | 0 | 1 | too few |" in table
    assert 'aria-label="8 well, 1 mixed, 1 badly"' in page and "80% (49–94%)" in page


def test_a_handful_claims_nothing(council):
    assert "No verdict has an outcome yet" in council("list", "--record").out
    outcome(decide(QUESTION), "Fine.", went="well")
    shown = track_record().to_markdown()
    assert "too few to judge" in shown and "100%" not in shown


@pytest.mark.parametrize(("recommendation", "counted"), [("A", (1, 0, 0)), ("B", (1, 0, 1))])
def test_a_revisit_counts_apart_only_if_it_changed_the_advice(recommendation, counted):
    first = decide(QUESTION, recommendation="A")
    outcome(first, "A bad start.", went="badly")
    model = ScriptedModel(saying({"moderate": {"recommendation": recommendation}}))
    outcome(revisit(first, "A bad start.", model=model), "A good end.", went="well")
    assert three(dict(track_record().followed.all)) == counted


def test_members_composed_for_one_question_have_no_record():
    outcome(debate(mode="examine", one_round=True, store=True)[0], "Fine.", went="well")
    record = track_record()
    assert (record.followed.all.count, record.members) == (1, [])


@pytest.mark.parametrize("flags", [["--record", "--due"], ["--record", "postgres"], ["--format", "html"]])
def test_flags_that_do_not_go_together_are_refused(council, flags):
    ran = council("list", *flags)
    assert ran.status == 2 and "--record" in ran.err
