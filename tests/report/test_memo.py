"""Complete openings, the moderator's memo, what code adds beneath it, and `--one-round`."""

import json
import re
import sys
from pathlib import Path

import pytest
from debating import FELLOWS, MODES, MOVED, QUESTION, debate, hosted, saying, sittings, write
from langchain_core.messages import HumanMessage
from report_debates import debate as rich_debate
from scripted import ScriptedModel
from test_report_formats import SECTIONS, in_words
from test_report_prose import MEMO

from council_graph import CouncilInputError, as_tool, build_graph, convene, followup, revisit
from council_graph.paths import PROMPTS

PLAN = {"name": "plan.md", "text": "The import locks the database for twenty minutes."}
QUOTED = {"claim": "The lock is long.", "source": "S1", "quote": "locks the database for twenty minutes"}
ADVISED = {"moderate": {"advice": MEMO}}


def found(text, severity="major", quote=None, fix=None):
    return {"text": text, "severity": severity, "quote": quote, "fix": fix}


def beneath(result):
    return result.to_markdown().partition("\n---\n")[2].partition("→ Go deeper")[0]


def skill_output(council, script, *flags):
    result, _ = hosted(council, QUESTION, *flags, script=script)
    return council("resume", result["run_id"], "--json")


class TestOpenings:
    @pytest.mark.parametrize("mode", MODES)
    def test_they_have_no_cap_on_words_or_findings(self, mode):
        opening = next(call for call in debate(mode=mode)[1].calls if call.round == 1)
        fields = opening.schema["properties"]
        assert "only adviser" in opening.prompt and "Keep the argument under" not in opening.prompt
        assert "maxLength" not in fields["argument"] and "maxItems" not in fields["findings"]

    def test_every_finding_reaches_peers_the_moderator_and_the_report_with_its_fix(self):
        raised = [found(f"Flaw number {n}.", fix=f"Use `a || {n}`.") for n in range(12)]
        result, model = debate(saying({("opening", "realist"): {"findings": raised}}))
        assert [finding.fix for finding in result.findings] == [finding["fix"] for finding in raised]
        read = [model.asked("rebuttal", "skeptic")[0].prompt, model.asked("moderate")[0].prompt]
        for text in (*read, result.to_markdown()):
            assert all(f"Fix: {finding['fix']}" in text for finding in raised)

    def test_a_member_who_missed_them_still_gives_a_complete_one(self):
        _, model = debate(saying({("opening", "realist"): "no"}))
        assert "only adviser" in model.asked("rebuttal", "realist")[0].prompt

    def test_a_short_debate_stays_small_and_has_no_memo(self):
        result, model = debate(saying(ADVISED), short=True)
        findings = model.asked("opening")[0].schema["properties"]["findings"]
        assert (findings["maxItems"], list(findings["items"]["properties"])) == (1, ["text", "severity"])
        assert "only adviser" not in model.asked("opening")[0].prompt
        assert result.verdict.advice is None


class TestTheMemoComesFirst:
    @pytest.mark.parametrize("mode", MODES)
    def test_in_every_report_which_keeps_its_other_sections(self, mode):
        result = rich_debate(mode)
        result.verdict.advice = MEMO
        for report in in_words(result):
            assert report.index("Do not merge.") < report.index(result.verdict.summary)
            assert [words for words in SECTIONS[mode] if words not in report] == []
        assert MEMO in result.to_markdown()
        assert "<td><code>a || b</code></td>" in result.to_html() and "<pre>" in result.to_html()

    def test_in_the_skill_the_tool_and_the_graphs_message(self, council):
        model = ScriptedModel(saying(ADVISED))
        assert skill_output(council, saying(ADVISED)).json["verdict_markdown"].startswith(MEMO)
        assert as_tool(model=model).invoke({"question": QUESTION}).startswith(MEMO)
        message = build_graph(model=model).invoke({"messages": [HumanMessage(QUESTION)]})["messages"][-1]
        assert message.text.partition("## Verdict\n\n")[2].startswith(MEMO)

    def test_on_discord_however_long_it_is(self):
        result, _ = debate(saying({"moderate": {"advice": "Move now.\n\n" + "It is cheap.\n\n" * 400}}))
        assert "Move now." in result.to_discord()[0]

    def test_in_a_terminal(self, council, endpoint, monkeypatch):
        endpoint.script = lambda call: {"advice": MEMO}
        for stream in (sys.stdout, sys.stderr):
            monkeypatch.setattr(stream, "isatty", lambda: True)
        shown = re.sub(r"\x1b\[[\d;]*m", "", council(QUESTION, *endpoint.flags).out)
        assert shown.lstrip().startswith("Do not merge.") and "if a || b {" in shown

    def test_later_calls_read_it_and_a_search_finds_it(self, council):
        run, _ = debate(saying(ADVISED), store=True)
        model = ScriptedModel(saying({"moderate": {"advice": "It stands."}}))
        followup(run, "Why?", model=model, store=True)
        assert revisit(run, "It is fixed.", model=model, store=True).verdict.advice == "It stands."
        assert all("It runs too late" in call.prompt for call in model.calls)
        assert [entry["run_id"] for entry in council("list", "nested", "--json").json] == [run.run_id]


def test_the_moderator_answers_blind_first_and_no_member_or_revisit_reads_that():
    run, model = debate(saying({"map_domain": {"own_answer": "My first view."}}), store=True)
    revisit(run, "It is fixed.", model=model, store=True)
    assert [n for n, call in enumerate(model.calls, 1) if "My first view." in call.prompt] == [17]


class TestWithoutAMemo:
    @pytest.mark.parametrize("advice", [{}, {"advice": None}, {"advice": " "}])
    def test_a_reply_still_gives_a_verdict_with_no_repair(self, advice):
        def script(call):
            if call.step == "moderate":
                reply = json.loads(call.answer(None))
                del reply["advice"]
                return json.dumps(reply | advice)
            return None

        result, model = debate(script)
        assert (result.verdict.advice, len(model.calls)) == (None, 17)
        assert f"## Verdict\n\n**{result.verdict.summary}**" in result.to_markdown()

    def test_a_mode_file_that_shapes_none_is_asked_for_none(self):
        shipped = (PROMPTS / "modes/deliberate.toml").read_text(encoding="utf-8")
        write(
            "council/modes/mine.toml", shipped.partition("[verdict.memo]")[0].replace("complete = true", "")
        )
        result, model = debate(saying(ADVISED), mode="mine")
        assert (
            result.verdict.advice is None and "advice" not in model.asked("moderate")[0].schema["properties"]
        )


class TestBeneathTheMemo:
    def test_the_tallies_and_dissent_are_in_words_and_quotes_have_their_place(self):
        said = {
            ("crux", "skeptic"): MOVED | {"stance": "B", "crux": "A restore that works."},
            "moderate": {"advice": MEMO, "evidence": [QUOTED]},
        }
        lines = beneath(debate(saying(said), options=["Move", "Stay"], sources=[PLAN])[0])
        assert "**Confidence 7/10.** Blind → final vote: 5 → 4 for “Move”, 0 → 1 for “Stay”." in lines
        assert (
            "One member (Skeptic, 7/10) prefers “Stay”. What would change its mind: A restore that works."
            in lines
        )
        assert "✓ “The import locks the database for twenty minutes.” (plan.md:1)" in lines
        assert not re.search(r"\bT\d", lines)

    def test_a_plan_of_a_members_own_that_the_moderator_adopts_is_no_dissent(self):
        def script(call):
            if call.step == "moderate":
                return {"advice": MEMO, "adopts": re.findall(r"^\[(T\d+)\]", call.prompt, re.M)}
            own = {"stance": "OTHER", "alternative": "Move, at night."}
            return {"realist": own, "skeptic": {"stance": "B"}}.get(call.member)

        # Naming a turn cannot hide a vote for another of the options.
        assert [held.member for held in debate(script)[0].verdict.dissenters] == ["skeptic"]

    def test_a_brainstorms_vote_names_the_proposal_that_it_was_on(self):
        result, _ = debate(
            saying({"synthesize": {"proposal": "Import at night."}, **ADVISED}), mode="brainstorm"
        )
        assert "It was on this proposal: Import at night." in beneath(result)

    def test_dissent_is_kept_when_a_fact_is_needed(self):
        waits = {"advice": MEMO, "outcome": "need_fact", "recommendation": None}
        lines = beneath(debate(saying({"skeptic": {"stance": "B"}, "moderate": waits}))[0])
        assert "Get the missing fact first." in lines and "**Dissent:** One member (Skeptic" in lines

    def test_every_serious_finding_that_stands_and_was_left_out_is_listed(self):
        names = ["Stated", "Refuted", "Twin", "Kept", "Regraded", "Unexplained", "Open", "Also", "Fourth"]
        raised = [*(found(f"{name} flaw.", fix="Mend it.") for name in names), found("Small flaw.", "minor")]
        rulings = [
            {"finding": "F2", "status": "refuted", "reason": "It is handled."},
            {"finding": "F3", "status": "merged", "merged_into": "F4"},
            {"finding": "F5", "status": "upheld", "regrade": "minor", "reason": "It costs a minute."},
            {"finding": "F6", "status": "upheld", "regrade": "minor"},
        ]
        said = {
            ("opening", "realist"): {"findings": raised},
            "moderate": {"advice": MEMO, "rulings": rulings, "covered": ["F1", "F3"]},
        }
        lines = beneath(debate(saying(said))[0])
        assert re.findall(r"(\w+) flaw\.", lines) == ["Unexplained", "Open", "Also", "Fourth"]
        assert "Unexplained flaw. (major) Fix: Mend it." in lines

    @pytest.mark.parametrize("moderator", [{}, {"advice": MEMO}, {"advice": MEMO, "covered": ["F1"]}])
    def test_a_finding_whose_quote_is_not_found_is_marked(self, moderator):
        raised = [found("It never ends.", quote="locks the database for ever and a day")]
        said = {("opening", "realist"): {"findings": raised}, "moderate": moderator}
        top = debate(saying(said), sources=[PLAN])[0].to_markdown().partition("→ Go deeper")[0]
        assert "✗" in next(line for line in top.splitlines() if "It never ends." in line)

    def test_a_link_that_no_source_has_is_flagged(self):
        result, _ = debate(saying({"moderate": {"advice": "See [this](https://made.example/up)."}}))
        assert "a link is in no source" in beneath(result)


class TestTheSkillsLimit:
    @staticmethod
    def crowded(advice, dissenters):
        def script(call):
            if call.step == "moderate":
                return {"advice": advice, "evidence": [QUOTED | {"source": "question", "quote": QUESTION}]}
            raised = [found(f"{call.member} flaw {n}. " + "It matters. " * 20) for n in range(4)]
            against = {"stance": "REJECT", "crux": "A proof. " * 20} if dissenters(call.member) else {}
            return {"findings": raised, **against}

        return script

    def test_the_memo_and_the_dissent_stay_whole_while_the_rest_gives_way(self, council):
        advice = "\n\n".join(f'Point {n} says "this". ' + "And so on. " * 20 + "End." for n in range(22))
        script = self.crowded(advice, lambda member: member == "sentinel")
        ran = skill_output(council, script, "-m", "vote", "--members", "all")
        shown = ran.json["verdict_markdown"]
        assert len(ran.out + ran.err) < 8000 and shown.startswith(advice)
        assert shown.count("A proof.") == 20 and "Also raised" in shown and "council show" in shown
        assert "Quotes checked" not in shown and shown.count("flaw") < 40
        assert Path(ran.json["report_file"]).read_text().partition("## Persp")[0].count("flaw") == 40

    @pytest.mark.parametrize("advice", ["Start. " + "word " * 4000, "Start.\n```\n" + 'say("x")\n' * 2000])
    def test_a_memo_that_cannot_fit_is_cut_and_every_dissenter_is_still_named(self, council, advice):
        script = self.crowded(advice, lambda member: True)
        ran = skill_output(council, script, "-m", "vote", "--members", "all")
        memo, _, rest = ran.json["verdict_markdown"].partition("\n\n---\n\n")
        assert 6500 < len(ran.out + ran.err) < 8000
        assert memo.startswith("Start.") and memo.count("```") % 2 == 0
        assert "Questioner" in rest and "Tracer" in rest and "Too long to print whole" in rest


class TestOneRound:
    @pytest.mark.parametrize(
        ("mode", "step"), [("deliberate", "opening"), ("review", "reaction"), ("examine", "position")]
    )
    def test_it_is_seven_calls_three_in_a_row(self, council, mode, step):
        result, stops = hosted(council, QUESTION, "-m", mode, "--one-round", script=saying(ADVISED))
        assert [[call.step for call in stop] for stop in stops] == [["map_domain"], [step] * 5, ["moderate"]]
        assert not any(call.peers for call in stops[1])
        assert (result["verdict"]["advice"], result["tally"]["blind"]) == (MEMO, result["tally"]["final"])

    def test_settings_and_the_graphs_input_can_ask_for_it(self):
        output = build_graph(model=ScriptedModel()).invoke(
            {"question": QUESTION, "council": {"one_round": True}}
        )
        assert output["council_result"]["usage"]["calls"] == 7
        write("council.toml", "one_round = true")
        assert sittings(debate()[0]) == [(1, "opening", FELLOWS)]
        assert len(sittings(debate(one_round=False)[0])) == 3

    @pytest.mark.parametrize(
        ("more", "cause"), [({"mode": "brainstorm"}, "brainstorm mode"), ({"max_rounds": 3}, "--max-rounds")]
    )
    def test_it_is_refused_where_it_cannot_hold(self, more, cause):
        model = ScriptedModel()
        with pytest.raises(CouncilInputError, match=cause):
            convene(QUESTION, model=model, one_round=True, **more)
        assert not model.calls
