"""Defaults, blank fields, attachments and errors, for one who holds the plain graph or fills in its form."""

import re

import pytest
from graph_support import QUESTION, said, vote
from scripted import ScriptedModel

from council_graph import CouncilInputError, CouncilRunError, build_graph


def test_defaults_fill_what_the_input_leaves_out():
    graph = build_graph(
        model=ScriptedModel(), mode="examine", depth="standard", members="pm,coach", research=False
    )

    def held(**council):
        result = graph.invoke({"question": QUESTION, "council": council})["council_result"]
        return result["mode"], result["depth"], len(result["members"])

    assert held(mode="", members=[]) == ("examine", "standard", 2)
    assert held(mode="vote") == ("vote", "quick", 2)
    assert held(mode="vote", agents=1) == ("vote", "quick", 1)


def test_a_bad_default_is_refused_at_once():
    with pytest.raises(CouncilInputError, match="max_rounds"):
        build_graph(max_rounds=99)


def test_a_blank_field_is_unset():
    blank = dict.fromkeys(["depth", "agents", "seed", "action", "member", "research"], "")
    rows = {"members": [], "options": [""], "personas": [{"name": ""}], "sources": [{"name": "", "text": ""}]}
    output = build_graph(model=ScriptedModel()).invoke(said() | vote(" ", **blank, **rows))
    assert (output["council_result"]["question"], output["council_result"]["status"]) == (
        QUESTION,
        "complete",
    )


def test_a_dropped_attachment_is_named():
    graph, file = (
        build_graph(model=ScriptedModel(), mode="vote"),
        {"type": "file", "base64": "aGk=", "filename": "a.txt"},
    )
    output = graph.invoke(said([QUESTION, file]))
    assert "did not read what was attached (a.txt)" in output["messages"][-1].text
    with pytest.raises(CouncilInputError, match=r"question is empty.*a\.txt"):
        graph.invoke(said([file]))


@pytest.mark.parametrize(
    ("arguments", "council", "key"),
    [
        ({}, {"options": ["One"]}, "options"),
        ({}, {"members": ["pm"], "agents": 2}, "agents"),
        ({}, {"one_round": True, "max_rounds": 3}, "one_round: false"),
        ({}, {"research": True}, "research"),
        ({"max_source_chars": 5}, {}, "max_source_chars"),
        ({"token_budget": 5}, {}, "token_budget"),
        ({"token_budget": 3000}, {}, "token_budget"),
        (
            {"member_models": {"pm": ScriptedModel()}},
            {"members": ["pm"], "lightweight": True},
            "member_models",
        ),
    ],
)
def test_an_error_names_a_key_and_no_flag(arguments, council, key):
    with pytest.raises((CouncilInputError, CouncilRunError), match=f"`{key}`") as raised:
        build_graph(model=ScriptedModel(), **arguments).invoke(vote(**council))
    assert not re.search(r"--\w", str(raised.value))
