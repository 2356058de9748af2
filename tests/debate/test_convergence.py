"""When a repeating step stops, and what each round reports."""

import pytest
from debating import MODES, MOVED, debate, saying
from hypothesis import given
from hypothesis import strategies as st

from council_graph.debate.similarity import alike
from council_graph.debate.tally import agreement

PANEL = "strategist,skeptic"
LANGUAGES = {
    "English": {
        "question": "Should we move to Postgres?",
        "first": "The nightly import locks the database for twenty minutes, and customers notice the delay.",
        "reworded": "The nightly import locks our database for about twenty minutes, and users notice that delay.",
        "new": "Nobody on the team has restored a backup, so a managed service is the safer purchase.",
    },
    "Chinese": {
        "question": "我们应该迁移到 Postgres 吗？",
        "first": "每晚的导入任务会把数据库锁住二十分钟，客户已经注意到了延迟。",
        "reworded": "每晚的导入任务都会把数据库锁住大约二十分钟，用户已经注意到延迟。",
        "new": "团队里没有人恢复过备份，所以购买托管服务更加稳妥。",
    },
}
in_each_language = pytest.mark.parametrize("words", LANGUAGES.values(), ids=LANGUAGES)


def examined(script, **arguments):
    result, _ = debate(script, **{"mode": "examine", "members": PANEL, **arguments})
    return result.convergence.stop_reason, result.convergence.rounds[-1].round


def by_round(member, said):
    """`said` maps a round to what `member` says from then on."""

    def script(call):
        begun = [number for number in said if call.member == member and number <= (call.round or 0)]
        return MOVED | said[max(begun)] if begun else None

    return script


@in_each_language
@pytest.mark.parametrize(
    ("stances", "stop", "rounds"),
    [
        ("AAAAA", "consensus", 2),
        ("BAAAA", "consensus", 3),
        ("BBBBB", "stable_disagreement", 2),
        ("ABBBB", "stable_disagreement", 3),
        ("BABAB", "max_rounds", 5),
        ("ABABA", "max_rounds", 5),
        ("BABAA", "consensus", 5),
    ],
)
def test_the_stop_follows_the_stances(words, stances, stop, rounds):
    said = {n: {"stance": stance, "argument": words["first"]} for n, stance in enumerate(stances, 1)}
    assert examined(by_round("skeptic", said), question=words["question"]) == (stop, rounds)


@in_each_language
def test_rewording_is_not_new(words):
    said = {1: "first", 2: "reworded", 3: "new"}
    script = by_round("skeptic", {number: {"argument": words[key]} for number, key in said.items()})
    result, _ = debate(script, question=words["question"], members="skeptic")
    assert [metrics.novelty for metrics in result.convergence.rounds] == [1, 0, 1]


@pytest.mark.parametrize("mode", ["deliberate", "examine"])
@pytest.mark.parametrize("stances", [("A", "B"), ("OTHER", "OTHER")])
def test_members_who_are_sure_of_different_things_never_agree(mode, stances):
    said = {
        m: {"stance": stance, "confidence": 9} for m, stance in zip(PANEL.split(","), stances, strict=True)
    }
    convergence = debate(saying(said), mode=mode, members=PANEL, max_rounds=3)[0].convergence
    assert convergence.stop_reason == "stable_disagreement"
    assert {(metrics.agreement, metrics.dispersion) for metrics in convergence.rounds} == {(0, 0)}


def test_an_opponent_who_falls_silent_makes_no_consensus():
    said = {("cross_examine", "skeptic"): "no reply", "skeptic": {"stance": "B", "confidence": 9}}
    assert examined(saying(said)) == ("stable_disagreement", 2)


def test_a_split_after_the_repeating_step_is_no_consensus():
    script = by_round("skeptic", {3: {"stance": "B"}})
    assert examined(script, mode="deliberate", max_rounds=3) == ("stable_disagreement", 3)


@pytest.mark.parametrize(
    ("confidence", "threshold", "rounds"),
    [(8, None, 2), (6, None, 2), (9, None, 3), (8, 0, 3), (9, 0.19, 3), (9, 0.2, 2), (10, 0.3, 2)],
)
def test_confidence_is_compared_in_whole_points(confidence, threshold, rounds):
    script = by_round("skeptic", {2: {"confidence": confidence}})
    assert examined(script, convergence=threshold) == ("consensus", rounds)


@pytest.mark.parametrize(
    ("before", "now", "rounds"),
    [(None, "critical", 3), (None, "major", 2), ("critical", "critical", 2), ("minor", "critical", 3)],
)
def test_only_a_new_critical_finding_keeps_the_debate_going(before, now, rounds):
    def raised(severity):
        return {"findings": [{"text": "The import loses rows", "severity": severity}] if severity else []}

    assert examined(by_round("skeptic", {1: raised(before), 2: raised(now)})) == ("consensus", rounds)


@pytest.mark.parametrize("mode", ["deliberate", "brainstorm", "review"])
def test_max_rounds_repeats_round_two_of_the_fellows(mode):
    restless = by_round("skeptic", {number: {"confidence": 7 + 2 * (number % 2)} for number in range(1, 9)})
    assert examined(restless, mode=mode) == ("rounds_done", 3)
    assert examined(restless, mode=mode, max_rounds=3) == ("max_rounds", 5)
    assert examined(None, mode=mode, max_rounds=3) == ("consensus", 3)


def test_the_metrics_of_a_round():
    said = {"coach": {"stance": "B", "confidence": 3}, "devil": {"stance": "B"}, "creator": "no reply"}
    (metrics,) = debate(saying(said), mode="roundtable")[0].convergence.rounds
    assert metrics.model_dump() == {
        "round": 1,
        "agreement": pytest.approx(2 / 6, abs=1e-4),
        "dispersion": pytest.approx(0.03**0.5, abs=1e-4),
        "novelty": 1,
        "mean_confidence": 6,
    }


@pytest.mark.parametrize("mode", MODES)
def test_every_report_of_several_rounds_has_the_diagnostics(mode):
    result, _ = debate(mode=mode, members=PANEL, depth="quick")
    assert result.convergence.stop_reason == "rounds_done"
    assert ("Novelty" in result.to_markdown()) == (mode not in ("vote", "roundtable"))


@given(st.lists(st.sampled_from(["A", "B", "OTHER"]), min_size=2, max_size=20))
def test_agreement_is_whole_only_for_one_named_stance(stances):
    assert 0 <= agreement(stances) == agreement(sorted(stances)) <= 1
    assert (agreement(stances) == 1) == (set(stances) in ({"A"}, {"B"}))


@given(st.text(), st.text())
def test_likeness_is_symmetric_and_ignores_spacing_and_punctuation(first, second):
    assert alike(first, second) == alike(second, first)
    assert alike(first, " ".join(first) + "!")
