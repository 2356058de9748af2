"""Who sits: rosters, routing, casting, composed panels and the caller's own agents."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from debating import ADVISORS, FELLOWS, SPECIALISTS, debate, saying, seated, turn_of, write
from langchain_core.runnables import RunnableLambda
from scripted import Call, schema_in

from council_graph.config.catalog import load_catalog

ROUTES = {
    "general": ["questioner", "benchmarker", "simplifier"],
    "architecture": ["questioner", "benchmarker", "simplifier", "architect"],
    "performance": ["benchmarker", "questioner", "architect", "measurer"],
    "security": ["questioner", "simplifier", "sentinel"],
    "api_design": ["questioner", "simplifier", "ergonomist", "deployer"],
    "operations": ["operator", "tracer", "measurer"],
    "observability": ["tracer", "measurer", "benchmarker"],
    "full_review": SPECIALISTS,
}


@pytest.mark.parametrize("category", ROUTES)
def test_every_row_of_the_routing_table(category):
    script = saying({"map_domain": {"category": category}})
    result, _ = debate(script, "Give the new gateway a full review", mode="vote")
    assert seated(result) == [turn.member for turn in result.turns] == ROUTES[category]
    assert category.replace("_", " ") in result.routing
    assert result.routing in result.to_markdown()


def test_a_model_cannot_seat_all_ten_unless_the_asker_requests_it():
    result, model = debate(mode="vote")
    assert model.calls[0].schema["properties"]["category"]["enum"] == list(ROUTES)[:-1]
    assert seated(result) == ROUTES["general"]


def test_each_specialist_has_its_own_bar_for_each_vote():
    prompts = {load_catalog().members[member].prompt for member in SPECIALISTS}
    assert len(prompts) == 10
    assert all(vote in prompt for prompt in prompts for vote in ("APPROVE", "MODIFY", "REJECT"))


@pytest.mark.parametrize(
    ("arguments", "members"),
    [
        ({}, FELLOWS),
        ({"agents": 2}, FELLOWS[:2]),
        ({"members": " The Skeptic, @PM,"}, ["skeptic", "pm"]),
        ({"members": "all,sentinel"}, [*FELLOWS, "sentinel"]),
        ({"mode": "roundtable"}, ADVISORS[:5]),
        ({"mode": "roundtable", "members": "all"}, ADVISORS),
        ({"mode": "roundtable", "agents": 6}, ADVISORS),
        ({"mode": "duel"}, ["strategist", "devil"]),
        ({"mode": "vote", "members": "ALL"}, SPECIALISTS),
        ({"mode": "vote", "agents": 4}, [*ROUTES["general"], "sentinel"]),
        (
            {"mode": "duel", "members": "coach", "personas": [{"name": "Head of Sales"}]},
            ["coach", "head-of-sales"],
        ),
    ],
)
def test_who_sits(arguments, members):
    assert seated(debate(**arguments)[0]) == members


def test_fellows_are_cast_for_the_domain_and_said_to_be_fictional():
    cast = {"skeptic": {"name": "Vera Doubt", "background": "Ran databases for a bank"}}
    result, model = debate(saying({"map_domain": {"cast": cast}}), members="skeptic")
    assert (result.members[0].name, result.members[0].role) == ("Vera Doubt", "The Skeptic")
    assert "Ran databases for a bank" in model.asked("opening")[0].prompt
    assert "fictional" in result.to_markdown()


def test_the_cast_and_the_options_are_shown_before_round_one():
    events = []
    debate(members="skeptic", on_event=events.append)
    first = next(event for event in events if event["type"] in ("council.seated", "council.turn"))
    assert (len(first["members"]), len(first["options"])) == (1, 2)


def test_members_get_the_neutral_question_and_the_askers_own_words():
    script = saying({"map_domain": {"neutral_question": "Which database fits?"}})
    _, model = debate(script, "Surely Postgres is right?", members="skeptic")
    for call in model.calls[1:]:
        assert "Which database fits?" in call.prompt and "Surely Postgres is right?" in call.prompt


@pytest.mark.parametrize(("depth", "size"), [("quick", 3), (None, 5), ("deep", 7)])
def test_examine_composes_a_panel_for_its_depth(depth, size):
    result, _ = debate(mode="examine", depth=depth)
    assert [seat.fictional for seat in result.members] == [True] * size


def test_composed_members_with_one_name_are_told_apart():
    traits = dict.fromkeys(("background", "expertise", "approach", "bias"), "x")
    personas = [{"name": name, **traits} for name in ("Analyst", "analyst", "Moderator")]
    result, _ = debate(saying({"map_domain": {"personas": personas}}), mode="examine", depth="quick")
    assert len({*seated(result), "moderator"}) == 4
    assert result.tally.final == {"A": 3}


def test_a_runnable_can_take_a_seat():
    agent = RunnableLambda(
        lambda prompt: Call(prompt, schema_in(prompt)).answer(lambda call: {"stance": "B"})
    )
    result, model = debate(mode="duel", member_models={"devil": agent})
    assert (turn_of(result, "opening", "devil").stance, result.tally.final) == ("B", {"A": 1, "B": 1})
    assert model.asked(member="devil") == []


PROGRAM = """
import json, sys
sys.stdin.read()
evidence = [{"claim": "A guess", "source": "assumption", "quote": None}]
said = {"argument": " ".join(sys.argv[1:]), "evidence": evidence, "stance": "B", "confidence": 6, "crux": "Data"}
print("Thinking...", json.dumps(said))
"""


def test_a_program_can_take_a_seat_and_no_shell_reads_its_arguments():
    command = f"cmd:{shlex.quote(sys.executable)} -I {write('agent.py', PROGRAM)} $HOME '; touch made'"
    result, _ = debate(mode="roundtable", members="coach,devil", member_models={"devil": command})
    turn = turn_of(result, "perspective", "devil")
    assert (turn.stance, turn.argument) == ("B", "$HOME ; touch made")
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--members", "skeptik"], "Did you mean 'skeptic'"),
        (["--members", ""], "panel is empty"),
        (["--members", " , "], "panel is empty"),
        (["--members", "coach,Coach"], "Duplicate name on the panel: coach"),
        (["-m", "duel", "--members", "coach,devil,pm"], "exactly 2 members, not 3"),
        (["-m", "duel", "-n", "3"], "exactly 2 members, not 3"),
        (["-n", "6"], "5 members of its own"),
        (["-m", "vote", "-n", "11"], "10 members of its own"),
        (["--members", "coach,pm", "-n", "3"], "--agents is 3"),
        (["-m", "examine", "-n", "21"], "20"),
        (["-m", "examine", "-n", "0"], "agents"),
        (["-m", "examine", "--members", "all", "--persona-file", "one.json"], "at most 20"),
        (["--persona-file", "moderator.json"], "taken by the moderator"),
    ],
)
def test_a_panel_that_cannot_sit_is_refused_before_any_call(council, endpoint, flags, complaint):
    write("one.json", json.dumps([{"name": "Buyer"}]))
    write("moderator.json", json.dumps([{"name": "Moderator"}]))
    ran = council("Postgres or SQLite?", *flags, *endpoint.flags)
    assert (ran.status, ran.out, endpoint.requests) == (2, "", [])
    assert complaint in ran.err


def test_council_members_lists_the_twenty_and_ones_own(council):
    assert {row["id"] for row in council("members", "--json").json} == {*FELLOWS, *SPECIALISTS, *ADVISORS}
    write("council/members/lawyer.md", "---\nrole: Lawyer\nfocus: Reads the small print\n---\nRead it.")
    lines = [line.split(maxsplit=1) for line in council("members").out.splitlines() if line.startswith("  ")]
    assert {member for member, _ in lines} == {*FELLOWS, *SPECIALISTS, *ADVISORS, "lawyer"}
    assert ["lawyer", "Reads the small print"] in lines
