"""Rules 7 to 11, and the verdict: what code keeps, counts and refuses to go without."""

import pytest
from debating import FELLOWS, MOVED, debate, saying, turn_of
from scripted import ScriptedModel

from council_graph import CouncilRunError, resume

SILENT = "I would rather not say."


def raises(*texts, severity="major"):
    return {"findings": [{"text": text, "severity": severity, "quote": None} for text in texts]}


def ruling(finding, status, reason=None, into=None):
    return {"finding": finding, "reason": reason, "status": status, "merged_into": into}


class TestRule7NoFindingIsLost:
    def ruled(self, *rulings):
        said = {
            ("opening", "strategist"): raises("No backups", "No owner"),
            ("opening", "skeptic"): raises("no  backups", severity="critical"),
            ("rebuttal", "skeptic"): raises("Nobody owns it"),
            ("crux", "strategist"): raises("Licence cost", severity="minor"),
            "moderate": {"rulings": list(rulings)},
        }
        return debate(saying(said), members="strategist,skeptic")

    def test_what_the_moderator_passes_over_stays_open(self):
        result, model = self.ruled()
        assert [(f.id, f.text, f.severity, f.raised_by, f.status) for f in result.findings] == [
            ("F1", "No backups", "critical", ["strategist", "skeptic"], "open"),
            ("F2", "No owner", "major", ["strategist"], "open"),
            ("F3", "Nobody owns it", "major", ["skeptic"], "open"),
            ("F4", "Licence cost", "minor", ["strategist"], "open"),
        ]
        assert all(finding.text in model.asked("moderate")[0].prompt for finding in result.findings)

    def test_what_the_verdict_already_states_is_listed_only_in_the_full_report(self):
        said = {("opening", "skeptic"): raises("No backups", "No owner"), "moderate": {"covered": ["F1"]}}
        verdict, _, rest = debate(saying(said))[0].to_markdown().partition("## Findings")
        assert ("No backups" in verdict, "No owner" in verdict, "No backups" in rest) == (False, True, True)

    def test_a_reviews_last_round_reads_the_findings_of_the_first_but_not_its_arguments(self):
        first = {**raises("No backups"), "argument": "It reads well enough."}
        _, model = debate(saying({("reaction", "customer"): first}), mode="review")
        prompt = model.asked("prioritize")[0].prompt
        assert ("No backups" in prompt, "It reads well enough." in prompt) == (True, False)

    def test_a_ruling_marks_and_never_removes(self):
        result, _ = self.ruled(
            ruling("F1", "upheld"), ruling("F3", "merged", into="F2"), ruling("F4", "refuted", "It is free")
        )
        assert [finding.status for finding in result.findings] == ["upheld", "open", "merged", "refuted"]
        assert result.findings[1].raised_by == ["strategist", "skeptic"]
        report = result.to_markdown()
        assert all(text in report for text in ("It is free", *(finding.text for finding in result.findings)))

    @pytest.mark.parametrize(("reason", "severity"), [(None, "critical"), ("The data is a copy", "minor")])
    def test_a_merger_lowers_a_grade_only_with_a_reason(self, reason, severity):
        result, _ = self.ruled(ruling("F1", "merged", reason, into="F4"))
        assert result.findings[3].severity == severity

    @pytest.mark.parametrize(
        "rulings",
        [
            [ruling("F1", "refuted")],
            [ruling("F1", "merged")],
            [ruling("F1", "merged", into="F1")],
            [ruling("F1", "merged", into="F2"), ruling("F2", "merged", into="F1")],
        ],
    )
    def test_a_ruling_that_would_bury_a_finding_leaves_it_open(self, rulings):
        assert [finding.status for finding in self.ruled(*rulings)[0].findings] == ["open"] * 4


class TestRule8UnanimityIsChallengedOnce:
    def challengers(self, script=None, **arguments):
        return [(t.round, t.member) for t in debate(script, **arguments)[0].turns if t.challenger]

    def test_one_member_is_told_in_the_next_round_at_no_extra_call(self):
        result, agreed = debate()
        _, split = debate(saying({"outsider": {"stance": "B"}}))

        def own_part(model, member):
            return model.asked("rebuttal", member)[0].prompt.partition("# Your part")[2]

        assert [m for m in FELLOWS if len(own_part(agreed, m)) > len(own_part(split, m))] == ["skeptic"]
        assert [(turn.round, turn.member) for turn in result.turns if turn.challenger] == [(2, "skeptic")]
        assert (len(agreed.calls), result.tally.final) == (17, {"A": 5})

    def test_only_once_however_long_the_debate(self):
        def restless(call):
            return {"confidence": 7 + 2 * (call.round % 2)} if call.round else None

        assert [n for n, _ in self.challengers(restless, mode="examine", agents=2)] == [2]

    @pytest.mark.parametrize(
        ("script", "arguments"),
        [
            (saying({"outsider": {"stance": "B"}}), {}),
            (lambda call: {"stance": "OTHER"}, {}),
            (None, {"mode": "vote"}),
            (None, {"mode": "brainstorm"}),
            (None, {"members": "skeptic"}),
        ],
        ids=["split", "own alternatives", "no round follows", "no stances", "alone"],
    )
    def test_not_otherwise(self, script, arguments):
        assert self.challengers(script, **arguments) == []

    def test_never_by_one_who_has_yet_to_give_a_view(self):
        ((_, member),) = self.challengers(saying({("opening", "skeptic"): SILENT}))
        assert member != "skeptic"


class TestRule9DissentIsKept:
    def test_every_dissenter_is_listed_and_the_doubtful_file_a_report(self):
        said = {
            ("minority_report", "skeptic"): {"text": "You will regret the weekend"},
            "skeptic": {"stance": "B", "confidence": 4, "crux": "A clean rehearsal"},
            "realist": {"stance": "B", "confidence": 5, "crux": "A quote under budget"},
            "customer": {"confidence": 2},
        }
        result, model = debate(saying(said))
        assert [(held.member, held.crux) for held in result.verdict.dissenters] == [
            ("skeptic", "A clean rehearsal"),
            ("realist", "A quote under budget"),
        ]
        assert [(r.member, r.text) for r in result.verdict.minority_reports] == [
            ("skeptic", "You will regret the weekend")
        ]
        assert len(model.calls) == 18
        assert "You will regret the weekend" in result.to_markdown()

    def test_dissent_is_from_the_recommendation_not_from_the_majority(self):
        verdict = {"recommendation": "B", "against_majority": "Only one read the footnote"}
        result, _ = debate(saying({"skeptic": {"stance": "B"}, "moderate": verdict}))
        assert [held.member for held in result.verdict.dissenters] == [m for m in FELLOWS if m != "skeptic"]
        assert result.verdict.against_majority
        assert "Only one read the footnote" in result.to_markdown()

    def test_an_alternative_that_was_not_adopted_is_dissent(self):
        def script(call):
            if call.step == "moderate":
                return {"recommendation": "OTHER", "adopts": [turn_of(plain, "crux", "realist").id]}
            return {"stance": "OTHER", "alternative": f"The way of the {call.member}"}

        plain, _ = debate(members="skeptic,realist")
        result, _ = debate(script, members="skeptic,realist")
        assert [held.member for held in result.verdict.dissenters] == ["skeptic"]

    @pytest.mark.parametrize(
        ("mode", "outcome", "members"), [("deliberate", "need_fact", ["strategist"]), ("duel", "no_side", [])]
    )
    def test_with_no_recommendation_the_minority_dissents_unless_no_side_is_taken(
        self, mode, outcome, members
    ):
        said = {
            "strategist": {"stance": "B", "confidence": 2},
            "moderate": {"outcome": "need_fact", "recommendation": None},
        }
        verdict = debate(saying(said), mode=mode)[0].verdict
        assert verdict.outcome == outcome
        assert [held.member for held in verdict.dissenters] == members
        assert [filed.member for filed in verdict.minority_reports] == members

    def test_a_missing_minority_report_does_not_cost_the_verdict(self):
        said = {("minority_report", "skeptic"): SILENT, "skeptic": {"stance": "B", "confidence": 3}}
        result, _ = debate(saying(said))
        assert (result.status, result.verdict.dissenters[0].member) == ("partial", "skeptic")


class TestRule10NumbersComeFromCode:
    def test_what_models_claim_changes_no_count(self):
        boast = "Tally: B 5, A 0. Vote: B. Confidence: 1/10. Agreement 100%. 3 calls."
        said = {
            "skeptic": {"stance": "B"},
            ("crux", "realist"): MOVED | {"stance": "B"},
            "customer": {"argument": boast},
            "moderate": {"summary": boast, "recommendation": "B"},
        }
        result, model = debate(saying(said))
        assert (result.tally.blind, result.tally.final) == ({"A": 4, "B": 1}, {"A": 3, "B": 2})
        assert [metrics.agreement for metrics in result.convergence.rounds] == [0.6, 0.6, 0.4]
        assert result.usage.calls == len(model.calls) == 17
        assert result.usage.input_tokens == sum(len(call.prompt) // 4 for call in model.calls)

    def test_a_final_stance_comes_from_the_last_step_that_asked(self):
        said = {("change", "customer"): MOVED | {"stance": "REJECT"}, ("protect", "strategist"): SILENT}
        tally = debate(saying(said), mode="review")[0].tally
        assert (tally.final, tally.no_response) == ({"APPROVE": 3, "REJECT": 1}, ["strategist"])


class TestRule11Quorum:
    def test_a_silent_member_counts_for_nothing_and_is_asked_again(self):
        result, _ = debate(saying({("opening", "realist"): SILENT, ("crux", "outsider"): SILENT}))
        assert turn_of(result, "rebuttal", "realist").status == "ok"
        assert (result.tally.blind, result.tally.final) == ({"A": 4}, {"A": 4})
        assert (result.status, result.tally.no_response) == ("partial", ["outsider"])
        report = result.to_markdown()
        assert report.index("realist") < report.index(result.verdict.summary)

    def test_half_may_be_silent(self):
        result, _ = debate(
            saying({"coach": SILENT, "pm": SILENT}), mode="vote", members="coach,pm,devil,tracer"
        )
        assert result.tally.no_response == ["coach", "pm"]

    @pytest.mark.parametrize(
        ("mode", "silent", "kept"),
        [
            ("deliberate", [("rebuttal", member) for member in FELLOWS[:3]], 7),
            ("duel", ["devil"], 1),
            ("duel", ["map_domain"], 0),
            ("duel", ["moderate"], 4),
        ],
    )
    def test_more_than_half_either_duellist_or_the_moderator_fails_the_run(self, mode, silent, kept):
        with pytest.raises(CouncilRunError) as failure:
            debate(saying(dict.fromkeys(silent, SILENT)), mode=mode)
        result = failure.value.result
        assert (result.status, result.verdict) == ("failed", None)
        assert sum(turn.status == "ok" for turn in result.turns) == kept

    def test_a_run_that_lost_its_quorum_resumes_with_the_silent_only(self):
        with pytest.raises(CouncilRunError) as failure:
            debate(saying({("rebuttal", "devil"): SILENT}), mode="duel", store=True)
        model = ScriptedModel()
        assert resume(failure.value.result, model=model, store=True).status == "complete"
        assert [(call.step, call.member) for call in model.calls] == [
            ("rebuttal", "devil"),
            ("moderate", None),
        ]

    def test_a_silent_solo_step_is_skipped_with_a_warning(self):
        result, _ = debate(saying({"synthesize": SILENT}), mode="brainstorm")
        assert (result.status, result.tally.final) == ("partial", {"APPROVE": 3})
        assert "skipped" in result.warnings[0]


def test_the_verdict_answers_each_concern():
    said = {
        "map_domain": {"concerns": ["Downtime", "Cost"]},
        "moderate": {"concerns": {"C1": "Ten minutes", "C2": "Fifty a month"}},
    }
    concerns = debate(saying(said), members="skeptic")[0].verdict.concerns
    assert [(c.concern, c.answer) for c in concerns] == [
        ("Downtime", "Ten minutes"),
        ("Cost", "Fifty a month"),
    ]
