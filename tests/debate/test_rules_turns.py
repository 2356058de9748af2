"""Rules 1 to 6: what a member sees, and what its turn must hold."""

import pytest
from debating import FELLOWS, MODES, MOVED, debate, hosted, saying, turn_of

PAIR = "strategist,skeptic"


def cites(quote, source="question"):
    return {"evidence": [{"claim": "It is written.", "source": source, "quote": quote}]}


def mended(step, member, broken):
    """Breaks a rule, and puts it right when asked."""
    return lambda call: broken if (call.step, call.member) == (step, member) and not call.is_repair else None


class TestRule1BlindOpenings:
    @pytest.mark.parametrize("mode", MODES)
    def test_nobody_reads_a_peer_before_giving_a_first_view(self, mode):
        result, model = debate(mode=mode)
        for call in [call for call in model.calls if call.round in (0, 1)]:
            shown = [turn for turn in result.turns if turn.argument in call.prompt]
            assert [turn.id for turn in shown if turn.member != call.member] == []

    def test_one_who_missed_the_openings_is_still_blind_next_round(self):
        result, model = debate(saying({("opening", "skeptic"): "no reply"}))
        (late,) = model.asked("rebuttal", "skeptic")
        assert not any(turn.argument in late.prompt for turn in result.turns if turn.status == "ok")
        assert turn_of(result, "rebuttal", "skeptic").steel_man
        assert len(model.asked("crux", "skeptic")[0].peers) == 4

    def test_peers_have_no_names_even_when_they_sign_their_turns(self):
        cast = {
            member: {"name": f"Name{n} Lee", "background": f"Past{n}"} for n, member in enumerate(FELLOWS)
        }
        signed = {"argument": "As the Realist, I, Name2 Lee, count the cost."}
        _, model = debate(saying({"map_domain": {"cast": cast}, "realist": signed}))
        for call in (*model.asked("rebuttal", "outsider"), *model.asked("moderate")):
            assert "count the cost" in call.prompt
            for mark in ("Name2", "Past2", "realist", "scripted"):
                assert mark.lower() not in call.prompt.lower()

    def test_a_one_letter_name_does_not_blank_out_an_option(self):
        personas = [{"name": "A"}, {"name": "B"}]
        _, model = debate(saying({"a": {"argument": "Option A is cheaper."}}), personas=personas)
        assert "Option A is cheaper." in model.asked("rebuttal", "b")[0].prompt

    def test_each_reader_has_its_own_order_which_the_seed_fixes(self):
        def orders(seed):
            result, model = debate(seed=seed)
            author = {turn.id: turn.member for turn in result.turns}
            return [[author[id] for id in model.asked("rebuttal", m)[0].peers] for m in FELLOWS]

        first = orders(1)
        assert first == orders(1) != orders(2)
        pairs = {(a, b) for order in first for n, a in enumerate(order) for b in order[n + 1 :]}
        assert any((b, a) in pairs for a, b in pairs)

    def test_turn_ids_reveal_no_seat(self):
        ids = {turn_of(debate(mode="duel", seed=seed)[0], "opening", "devil").id for seed in range(6)}
        assert ids == {"T1", "T2"}

    def test_members_read_the_latest_turns_and_the_moderator_every_round(self):
        result, model = debate()
        latest = {turn.id for turn in result.turns if turn.step == "rebuttal" and turn.member != "customer"}
        assert set(model.asked("crux", "customer")[0].peers) == latest
        assert all(turn.argument in model.asked("moderate")[0].prompt for turn in result.turns)

    @pytest.mark.parametrize("seed", range(3))
    def test_steps_of_one_round_are_read_in_the_order_held(self, seed):
        result, model = debate(mode="review", seed=seed)
        prompt = model.asked("moderate")[0].prompt
        places = [prompt.index(turn.argument) for turn in result.turns if turn.round == 3]
        assert places == sorted(places)


class TestRule2SpecificWithoutInvention:
    def test_a_turn_with_nothing_checkable_is_repaired(self):
        result, model = debate(mended("opening", "strategist", {"evidence": []}), members=PAIR)
        assert [call.is_repair for call in model.asked("opening", "strategist")] == [False, True]
        assert turn_of(result, "opening", "strategist").flags == []

    @pytest.mark.parametrize("evidence", [[], [{"claim": " ", "source": "memory", "quote": ""}]])
    def test_after_one_repair_it_is_kept_and_flagged(self, evidence):
        result, model = debate(saying({("opening", "strategist"): {"evidence": evidence}}), members=PAIR)
        turn = turn_of(result, "opening", "strategist")
        assert (turn.status, turn.flags) == ("ok", ["no_evidence"])
        assert len(model.asked("opening", "strategist")) == 2

    @pytest.mark.parametrize(
        ("said", "check"),
        [
            (cites("writes  GREW by 15% last month"), "quoted"),
            (cites("Writes grew by 1.5% last month"), "not_found"),
            (cites("the"), "unverified"),
            (cites(None, "memory"), "unverified"),
        ],
    )
    def test_quotes_of_members_and_moderator_are_marked_without_a_repair(self, said, check):
        result, model = debate(saying({"devil": said, "moderate": said}), mode="duel")
        assert turn_of(result, "opening", "devil").evidence[0].check == check
        assert result.verdict.evidence[0].check == check
        assert not any(call.is_repair for call in model.calls)

    def test_a_peers_turn_is_not_a_source(self):
        claim = "Nine in ten such migrations fail"
        script = saying({("opening", "strategist"): {"argument": claim}, ("rebuttal", "devil"): cites(claim)})
        assert turn_of(debate(script, mode="duel")[0], "rebuttal", "devil").evidence[0].check == "not_found"

    @pytest.mark.parametrize(
        "said",
        [{"argument": "See https://example.com/x"}, {"stance": "OTHER", "alternative": "www.example.com"}],
    )
    def test_a_link_in_no_source_is_marked(self, said):
        sections = {"sections": {"agreement": ["Read https://example.com/x"], "tension": []}}
        result, _ = debate(saying({"devil": said, "moderate": sections}), mode="duel")
        assert "unknown_link" in turn_of(result, "opening", "devil").flags
        assert "unknown_link" not in turn_of(result, "opening", "strategist").flags
        assert "unknown_link" in result.verdict.flags


class TestRule3SteelMan:
    def test_it_is_asked_of_the_skeptic_alone_before_its_attack(self):
        result, model = debate()
        (call,) = [call for call in model.calls if "steel_man" in call.schema["properties"]]
        assert (call.step, call.member) == ("opening", "skeptic")
        assert list(call.schema["properties"])[:2] == ["steel_man", "argument"]
        report, turn = result.to_markdown(), turn_of(result, "opening", "skeptic")
        assert report.index(turn.steel_man) < report.index(turn.argument)

    @pytest.mark.parametrize("missing", [None, " "])
    def test_a_missing_one_gets_one_repair_and_then_a_flag(self, missing):
        result, model = debate(saying({"skeptic": {"steel_man": missing}}), members=PAIR)
        assert turn_of(result, "opening", "skeptic").flags == ["no_steel_man"]
        assert [call.is_repair for call in model.asked("opening", "skeptic")] == [False, True]


class TestRule4Confidence:
    def test_every_turn_but_a_premortem_has_one(self):
        result, _ = debate(mode="examine", depth="deep", agents=2)
        assert all((turn.confidence is None) == (turn.step == "premortem") for turn in result.turns)

    @pytest.mark.parametrize("confidence", [0, 11, 0.5, True, None, "high"])
    def test_it_is_a_whole_number_from_1_to_10(self, confidence):
        result, _ = debate(saying({"coach": {"confidence": confidence}}), mode="roundtable")
        assert result.tally.no_response == ["coach"]

    def test_a_drop_of_three_is_called_out_and_one_of_two_is_not(self):
        falls = {"skeptic": {"confidence": 4, "change_reason": "Backups are untested"}}
        falls["strategist"] = {"confidence": 5}
        result, _ = debate(saying({("crux", member): said for member, said in falls.items()}), members=PAIR)
        drops = [(d.member, d.round, d.before, d.after, d.reason) for d in result.confidence_drops]
        assert drops == [("skeptic", 3, 7, 4, "Backups are untested")]
        assert "7 → 4" in result.to_markdown()


class TestRule5HoldYourGround:
    def test_a_change_with_a_cause_stands_and_its_reason_is_printed(self):
        def script(call):
            if (call.step, call.member) == ("crux", "skeptic"):
                return {"stance": "B", "changed_by": call.peers[0], "change_reason": "The sum was right"}
            return None

        result, model = debate(script, members=PAIR)
        turn = turn_of(result, "crux", "skeptic")
        assert (turn.changed_by, turn.flags) == (turn_of(result, "rebuttal", "strategist").id, [])
        assert len(model.asked("crux", "skeptic")) == 1
        assert "The sum was right" in result.to_markdown()

    @pytest.mark.parametrize(
        ("said", "flag"),
        [
            ({"stance": "B"}, "unexplained_change"),
            (MOVED | {"stance": "B", "change_reason": None}, "unexplained_change"),
            (MOVED | {"stance": "B", "changed_by": "T99"}, "unexplained_change"),
            ({"confidence": 4}, "unexplained_drop"),
        ],
    )
    def test_a_move_without_one_gets_one_repair_and_then_a_flag(self, said, flag):
        result, model = debate(saying({("crux", "skeptic"): said}), members=PAIR)
        assert turn_of(result, "crux", "skeptic").flags == [flag]
        assert len(model.asked("crux", "skeptic")) == 2

    def test_a_stance_that_holds_has_no_cause(self):
        result, _ = debate(saying({"crux": MOVED}), members=PAIR)
        assert [turn.changed_by for turn in result.turns] == [None] * 6


class TestRule6DistinctVoices:
    @pytest.mark.parametrize(
        ("first", "echo", "other"),
        [
            (
                "Postgres handles concurrent writers, and our queue already locks the database every night.",
                "Postgres copes with concurrent writers, and the queue already locks our database each night!",
                "Nobody on the team has run a Postgres server, and the database has no backups at night.",
            ),
            (
                "数据库每天晚上都会被写入任务锁住，所以我们现在就应该迁移。",
                "数据库每晚都会被写入任务锁住，因此我们现在就应该迁移！",
                "团队里没有人运维过这种数据库，我们应该先学会备份。",
            ),
            (
                "База данных блокируется каждую ночь, поэтому переезжать нужно сейчас.",
                "База данных блокируется каждую ночь, и потому переезжать надо сейчас.",
                "Никто в команде не умеет обслуживать такой сервер баз данных.",
            ),
        ],
        ids=["English", "Chinese", "Russian"],
    )
    def test_near_duplicates_in_one_step_are_flagged(self, first, echo, other):
        said = {"coach": {"argument": first}, "devil": {"argument": echo}, "creator": {"argument": other}}
        result, model = debate(saying(said), mode="roundtable")
        assert [turn.member for turn in result.turns if "duplicate" in turn.flags] == ["coach", "devil"]
        assert not any(call.is_repair for call in model.calls)

    def test_repeating_oneself_in_a_later_step_is_not_an_echo(self):
        result, _ = debate(saying({"devil": {"argument": "The cost is too high."}}), mode="duel")
        assert not any(turn.flags for turn in result.turns)


class TestRepairs:
    @pytest.mark.parametrize(
        ("replies", "calls", "status", "flags"),
        [
            (["junk", "junk", None], 3, "ok", []),
            (["junk"] * 3, 3, "no_response", []),
            ([{"stance": "Z"}] * 3, 3, "no_response", []),
            (["junk", {"evidence": []}, {"evidence": []}], 3, "ok", ["no_evidence"]),
            (["junk", "junk", {"evidence": []}], 3, "ok", ["no_evidence"]),
            ([{"evidence": []}, "junk", "junk"], 3, "ok", ["no_evidence"]),
        ],
    )
    def test_a_turn_takes_at_most_three_calls(self, replies, calls, status, flags):
        queue = iter(replies)
        result, model = debate(
            lambda call: next(queue) if call.member == "coach" else None, mode="roundtable"
        )
        turn = turn_of(result, "perspective", "coach")
        assert (len(model.asked(member="coach")), turn.status, turn.flags) == (calls, status, flags)

    def test_a_host_is_held_to_the_same_rules(self, council):
        script = saying({("opening", "skeptic"): {"steel_man": None, "evidence": []}})
        result, stops = hosted(council, "Move to Postgres?", "--members", PAIR, script=script)
        assert [len(calls) for calls in stops] == [1, 2, 1, 2, 2, 1]
        assert result["turns"][1]["flags"] == ["no_evidence", "no_steel_man"]
