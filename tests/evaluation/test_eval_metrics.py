"""The bootstrap, pooling and the word count."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council_graph.evaluation.advice import Advice, count_words, pool
from council_graph.evaluation.cases import Case, Dealt
from council_graph.evaluation.judging import Marks, Matches
from council_graph.evaluation.metrics import figures
from council_graph.evaluation.scoring import row_for, score

CASE = Case(question="Which?", options=["yes", "no"], answer="yes")


def accuracy(single, council):
    def scored(arm, right):
        return score(CASE, arm, Advice(choice="yes" if right else "no"), Matches(named_by=[]), Marks())

    rows = [
        row_for(Dealt(CASE, n, n, None), {"single": scored("single", a), "council": scored("council", b)}, [])
        for n, (a, b) in enumerate(zip(single, council, strict=True))
    ]
    return figures(rows, ["single", "council"], 0)["accuracy"]


def test_the_interval_matches_the_binomial_one():
    half = [True, False] * 32
    estimate = accuracy(half, half).arms["single"]
    margin = 1.96 * (0.25 / 64) ** 0.5
    assert (estimate.low, estimate.high) == pytest.approx((0.5 - margin, 0.5 + margin), abs=0.02)


@settings(max_examples=5)
@given(st.lists(st.booleans(), min_size=1, max_size=6))
def test_arms_that_agree_on_every_case_differ_by_exactly_nothing(rights):
    difference = accuracy(rights, rights).differences["council - single"]
    assert (difference.low, difference.value, difference.high) == (0, 0, 0)


def test_arms_that_win_different_cases_leave_the_difference_open():
    difference = accuracy([True, False] * 4, [False, True] * 4).differences["council - single"]
    assert difference.low < difference.value == 0 < difference.high


def test_a_pool_needs_a_winner_and_half_of_its_samples():
    yes, no, failed = Advice(choice="yes"), Advice(choice="no"), Advice(error="timed out")
    assert pool([yes, no, failed]).choice is None
    assert pool([no, yes, yes, failed]).choice == "yes"
    assert "1 of 3" in pool([yes, failed, failed]).error


def test_marks_are_not_words():
    text = "## Verdict\n\n**Why:** it's *cheap* → ✓\n\n1. Read [the plan](https://example.com/a)\n- Pay `$5`\nnow"
    assert count_words(text) == 10
