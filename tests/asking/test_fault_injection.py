"""A slice of benchmarks/faults.py: every mode once, without the faults that take real time to get over."""

import runpy
from pathlib import Path

import pytest

from council_graph.debate import tally

HARNESS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "faults.py"))
QUICK = [name for name in HARNESS["FAULTS"] if name not in ("hang", "trickle", "429")]


@pytest.mark.parametrize("seed", range(7))
def test_a_debate_in_which_a_fifth_of_requests_fail_ends_in_the_right_tally(seed):
    done = HARNESS["trial"](seed, timeout=600, faults=QUICK)
    assert done.statuses in (["complete"], ["partial"])
    assert done.right_tally and not done.traceback


def test_debates_that_fail_outright_resume_to_the_right_tally():
    trials = [HARNESS["trial"](seed, 0.7, 600, ["prose"], most_resumes=40) for seed in (0, 3, 5)]
    assert any("failed" in done.statuses for done in trials)
    for done in trials:
        assert done.statuses[-1] in ("complete", "partial") and done.right_tally and not done.traceback


def test_the_harness_notices_a_wrong_tally(monkeypatch):
    count = tally.count
    monkeypatch.setattr(
        tally, "count", lambda debate: count(debate).model_copy(update={"final": {"APPROVE": 9}})
    )
    done = HARNESS["trial"](3, share=0)
    assert done.statuses == ["complete"] and not done.right_tally
