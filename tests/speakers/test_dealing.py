"""`--models` deals the seats among several models."""

from pathlib import Path

import pytest
from debating import QUESTION
from scripted import ScriptedModel

from council_graph import convene


def heard(model):
    return {call.member for call in model.calls}


@pytest.mark.parametrize("mode", ["deliberate", "vote", "examine"])
def test_seats_are_dealt_in_order_and_the_first_model_moderates(mode):
    first, second = ScriptedModel(), ScriptedModel()
    seats = [seat.id for seat in convene(QUESTION, mode=mode, models=[first, second]).members]
    assert (heard(first), heard(second)) == ({None, *seats[::2]}, {*seats[1::2]})


def test_a_seat_with_a_model_of_its_own_is_passed_over():
    first, second, own = ScriptedModel(), ScriptedModel(), ScriptedModel()
    seats = {"members": "skeptic,realist,customer", "member_models": {"realist": own}, "moderator_model": own}
    convene(QUESTION, models=[first, second], **seats)
    assert [*map(heard, (first, second, own))] == [{"skeptic"}, {"customer"}, {None, "realist"}]


def test_the_report_says_who_sat_where_and_the_run_remembers(council, homes):
    ran = council(QUESTION, "--members", "skeptic,realist", "--one-round", "--models", "ollama:a, ollama:b")
    assert "On ollama:a." in ran.out and "On ollama:b." in ran.out and "moderator is on ollama:a" in ran.out
    assert "changed models" not in ran.out
    for flags, model in [((), "b"), (("--model", "ollama:c"), "c"), (("--models", "ollama:b,ollama:d"), "d")]:
        assert council("followup", "last", "Why?", "--member", "realist", *flags).status == 0
        assert homes.requests[-1].body["model"] == model


def test_one_model_and_several_override_each_other(council, monkeypatch):
    def models(*flags):
        return council(QUESTION, "--dry-run", "--json", *flags).json["models"]

    Path("council.toml").write_text('models = ["ollama:a", "ollama:b"]')
    assert models() == ["ollama:a", "ollama:b"]
    monkeypatch.setenv("COUNCIL_MODEL", "ollama:c")
    assert (models(), models("--models", "ollama:d,ollama:e")) == (["ollama:c"], ["ollama:d", "ollama:e"])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--models", "ollama:a,"], "no blanks"),
        (["--models", ""], "no blanks"),
        (["--models", "ollama:a,claude"], "write agent:claude"),
        (["--models", "ollama:a,ollama:b", "--model", "ollama:c"], "--moderator-model"),
        (["--models", "ollama:a,ollama:b", "--lightweight"], "--lightweight"),
    ],
)
def test_a_bad_list_is_refused(council, homes, flags, words):
    ran = council(QUESTION, *flags)
    assert ran.status == 2 and words in ran.err and not homes.requests
