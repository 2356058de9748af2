"""The seven modes: their rounds, their calls, and how each ends."""

import json
import threading

import pytest
from debating import (
    FELLOWS,
    MODES,
    debate,
    for_each_member,
    hosted,
    pages_for,
    saying,
    sittings,
    turn_of,
    write,
)
from endpoint import Reply
from strict_schema import assert_strict

from council_graph import CouncilInputError
from council_graph.config.catalog import load_catalog

# Calls with a panel that never moves; research adds two.
CALLS = {
    ("deliberate", "quick"): 17,
    ("deliberate", "deep"): 19,
    ("brainstorm", "quick"): 17,
    ("brainstorm", "deep"): 19,
    ("review", "quick"): 15,
    ("review", "deep"): 17,
    ("vote", "quick"): 5,
    ("vote", "deep"): 7,
    ("roundtable", "quick"): 7,
    ("roundtable", "deep"): 12,
    ("duel", "quick"): 6,
    ("duel", "deep"): 8,
    ("examine", "quick"): 11,
    ("examine", "standard"): 17,
    ("examine", "deep"): 30,
}


def assert_verdict(result, mode, depth):
    assert (result["status"], result["mode"], result["depth"]) == ("complete", mode, depth), result[
        "warnings"
    ]
    no_side = mode in ("roundtable", "duel")
    assert result["verdict"]["outcome"] == ("no_side" if no_side else "decided")
    assert (result["verdict"]["recommendation"] is None) == no_side
    assert result["usage"]["calls"] == CALLS[mode, depth]
    assert (result["brief"] is not None) == (depth == "deep" and mode in MODES[:4])


@pytest.mark.parametrize(("mode", "depth"), CALLS)
def test_every_mode_and_depth_ends_in_a_verdict_over_http(council, endpoint, monkeypatch, mode, depth):
    monkeypatch.setenv("TAVILY_API_KEY", "for-the-test")
    monkeypatch.setenv("COUNCIL_TAVILY_URL", endpoint.url)
    endpoint.intercept = lambda got: Reply(200, pages_for("")) if got.path.endswith("/search") else None
    ran = council("Postgres or SQLite?", "-m", mode, "-d", depth, "--json", *endpoint.flags)
    assert_verdict(ran.json, mode, depth)
    sent = [got.body["response_format"]["json_schema"] for got in endpoint.requests if "messages" in got.body]
    assert len(sent) == CALLS[mode, depth]
    for response_format in sent:
        assert response_format["strict"] is True
        assert_strict(response_format["schema"])


@pytest.mark.parametrize(("mode", "depth"), CALLS)
def test_every_mode_and_depth_ends_in_a_verdict_in_host_mode(council, mode, depth):
    result, _ = hosted(council, "Postgres or SQLite?", "-m", mode, "-d", depth)
    assert_verdict(result, mode, depth)


@pytest.mark.parametrize(
    ("arguments", "waves"),
    [
        ({}, {"map_domain": 1, "opening": 5, "rebuttal": 5, "crux": 5, "moderate": 1}),
        (
            {"mode": "examine"},
            {"map_domain": 1, "premortem": 5, "position": 5, "cross_examine": 5, "moderate": 1},
        ),
        ({"mode": "vote", "members": "all"}, {"map_domain": 1, "vote": 10, "moderate": 1}),
    ],
    ids=["deliberate", "examine", "vote"],
)
def test_the_members_of_a_step_speak_at_once(arguments, waves):
    barriers = {step: threading.Barrier(size) for step, size in waves.items()}

    def wait_for_the_others(call):
        barriers[call.step].wait(timeout=30)

    result, model = debate(wait_for_the_others, **arguments)
    assert result.status == "complete"
    assert [call.step for call in model.calls] == [step for step, size in waves.items() for _ in range(size)]


def test_the_rounds_of_the_fellows():
    def later_rounds(mode):
        first, *later = sittings(debate(mode=mode)[0])
        assert (first[0], first[2]) == (1, FELLOWS)
        return later

    assert later_rounds("deliberate") == [(2, "rebuttal", FELLOWS), (3, "crux", FELLOWS)]
    assert later_rounds("brainstorm") == [
        (2, "build", FELLOWS),
        (3, "cut", ["realist"]),
        (3, "synthesize", ["strategist"]),
        (3, "stress_test", ["skeptic", "customer", "outsider"]),
    ]
    assert later_rounds("review") == [
        (2, "change", FELLOWS),
        (3, "prioritize", ["realist"]),
        (3, "protect", ["strategist"]),
        (3, "still_fails", ["skeptic"]),
    ]


def test_a_brainstorm_has_no_stance_until_it_votes_on_the_synthesis():
    result, model = debate(saying({"synthesize": {"proposal": "Charge by the room"}}), mode="brainstorm")
    assert {turn.step for turn in result.turns if turn.stance} == {"stress_test"}
    assert (result.proposal, result.tally.blind, result.tally.final) == (
        "Charge by the room",
        {},
        {"APPROVE": 3},
    )
    assert all("Charge by the room" in call.prompt for call in model.asked("stress_test"))
    assert turn_of(result, "cut", "realist").argument in model.asked("synthesize")[0].prompt


@pytest.mark.parametrize(
    ("members", "speakers"),
    [
        ("coach,pm", ["coach", "pm", "coach"]),
        ("strategist,coach,skeptic", ["coach", "strategist", "skeptic"]),
        ("tracer", ["tracer"] * 3),
    ],
)
def test_a_step_whose_role_is_not_seated_goes_to_the_next_seat(members, speakers):
    result, _ = debate(mode="review", members=members)
    assert [turn.member for turn in result.turns if turn.round == 3] == speakers


@pytest.mark.parametrize("members", ["sentinel", "coach,strategist"])
@pytest.mark.parametrize("mode", MODES)
def test_small_panels_of_any_members_end_in_a_verdict(mode, members):
    if (mode, members) == ("duel", "sentinel"):
        with pytest.raises(CouncilInputError, match="exactly 2"):
            debate(mode=mode, members=members)
        return
    result, _ = debate(mode=mode, members=members, depth="deep", research=False)
    assert result.status == "complete"
    assert {turn.member for turn in result.turns} == set(members.split(","))
    assert result.tally.final
    assert result.verdict.summary in result.to_markdown()


@pytest.mark.parametrize(
    ("mode", "framing", "given", "options", "proposal"),
    [
        ("deliberate", {"options": ["Move", "Stay", "Wait"]}, None, ["A", "B", "C"], None),
        ("review", {"proposal": "Ship it"}, None, ["APPROVE", "MODIFY", "REJECT"], "Ship it"),
        ("vote", {"proposal": "Ship it", "options": []}, None, ["APPROVE", "MODIFY", "REJECT"], "Ship it"),
        ("vote", {"ballot": "alternatives", "proposal": None}, None, ["A", "B"], None),
        ("vote", {}, ["Redis", "Memcached"], ["A", "B"], None),
    ],
)
def test_the_ballot(mode, framing, given, options, proposal):
    result, model = debate(saying({"map_domain": framing}), mode=mode, options=given, members="skeptic")
    assert ([option.id for option in result.options], result.proposal) == (options, proposal)
    assert model.calls[1].schema["properties"]["stance"]["enum"] == [*options, "OTHER"]


@pytest.mark.parametrize(
    ("mode", "headings"),
    [
        ("brainstorm", ["Best threads"]),
        ("review", ["Changes, in order", "Protect", "Still fails"]),
        ("vote", ["Council Advisory", "Members Consulted", "Vote Summary", "User Decision Required"]),
        ("roundtable", ["Where they agree", "Key tension"]),
        ("duel", ["Where they agree", "Key tension"]),
        (
            "examine",
            [
                *("Confidence dispersion", "Shared risks", "Shared concerns", "Genuine disagreements"),
                *("Assumptions per position", "Principal's path", "Agreement", "Dispersion", "Novelty"),
            ],
        ),
    ],
)
def test_each_report_has_the_sections_of_its_mode(mode, headings):
    report = debate(mode=mode)[0].to_markdown()
    assert [heading for heading in headings if heading not in report] == []


def test_a_moderator_cannot_take_a_side_in_a_roundtable():
    def insist(call):
        if call.step != "moderate":
            return None
        return json.dumps(json.loads(call.answer(None)) | {"outcome": "decided", "recommendation": "A"})

    verdict = debate(insist, mode="roundtable")[0].verdict
    assert (verdict.outcome, verdict.recommendation) == ("no_side", None)


@pytest.mark.parametrize("mode", MODES)
def test_lightweight_makes_one_call_a_step_for_the_same_turns(mode):
    separate, _ = debate(mode=mode)
    result, model = debate(mode=mode, lightweight=True)
    assert (result.status, sittings(result)) == ("complete", sittings(separate))
    assert len(model.calls) == len(sittings(result)) + 2
    assert "lightweight" in result.to_markdown().lower()
    assert "lightweight" not in separate.to_markdown().lower()
    for call in model.calls:
        assert_strict(call.schema)


def test_lightweight_asks_again_only_for_the_member_at_fault_and_then_goes_on():
    script = for_each_member(saying({("opening", "strategist"): {"stance": "Z"}}))
    result, model = debate(script, lightweight=True)
    assert [list(call.schema["properties"]) for call in model.asked("opening")[1:]] == [["strategist"]] * 2
    assert result.tally.blind == {"A": 4}
    assert (
        load_catalog().modes["deliberate"].step("rebuttal").instruction in model.asked("rebuttal")[0].prompt
    )


TRIAL = """
summary = "A trial"
depths = { quick = {} }
panel = { roster = ["lawyer", "skeptic"] }
verdict = { instruction = "Pass sentence.", sections = [{ id = "terms", title = "Terms", ask = "the terms" }] }

[[steps]]
id = "plead"
title = "Plea"
round = 1
sees = "nothing"
instruction = "Plead your case."

[[steps]]
id = "sum_up"
title = "Summing up"
round = 2
speakers = "lawyer"
instruction = "Sum up for the jury."
"""


def test_a_new_mode_and_a_new_member_take_files_alone():
    write("council/modes/trial.toml", TRIAL)
    write("council/members/lawyer.md", "---\nrole: Lawyer\n---\nRead the small print.")
    result, model = debate(mode="trial")
    assert sittings(result) == [(1, "plead", ["lawyer", "skeptic"]), (2, "sum_up", ["lawyer"])]
    assert all(text in model.asked("sum_up")[0].prompt for text in ("Read the small print.", "for the jury."))
    assert "Terms" in result.to_markdown()


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ('"lawyer", ', '"nobody", ', "panel"),
        ('sees = "nothing"', "", "steps"),
        ("round = 2", "", "steps.1.round"),
    ],
)
def test_a_broken_mode_file_is_refused_by_file_and_field(old, new, field):
    write("council/modes/trial.toml", TRIAL.replace(old, new))
    with pytest.raises(CouncilInputError, match=f"trial.toml: {field}"):
        debate(mode="trial")
