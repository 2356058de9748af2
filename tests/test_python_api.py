"""`convene` and its relatives, as a program or a notebook calls them."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest
from graph_support import QUESTION, Outage, vote
from markdown_it import MarkdownIt
from scripted import ScriptedModel

from council_graph import (
    CouncilInputError,
    CouncilRunError,
    aconvene,
    as_tool,
    build_graph,
    convene,
    followup,
    resume,
    revisit,
)


def written(workspace):
    return [*workspace.rglob("*"), *Path.home().rglob("*")]


def python(program):
    environment = {"HOME": os.environ["HOME"], "PYTHONPATH": str(Path(__file__).with_name("support"))}
    return subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True, timeout=120
    )


def test_importing_prints_and_writes_nothing(workspace):
    ran = python("from council_graph import *; import council_graph.server")
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")
    assert written(workspace) == []


def test_python_writes_and_prints_nothing_without_a_store(workspace, capfd):
    convene(QUESTION, mode="vote", model=ScriptedModel())
    asyncio.run(aconvene(QUESTION, mode="vote", model=ScriptedModel()))
    build_graph(model=ScriptedModel()).invoke(vote())
    as_tool(model=ScriptedModel(), mode="vote").invoke({"question": QUESTION})
    assert written(workspace) == []
    assert tuple(capfd.readouterr()) == ("", "")

    convene(QUESTION, mode="vote", model=ScriptedModel(), store=True)
    assert written(workspace)


def test_convene_works_under_a_running_loop_as_in_a_notebook():
    async def cell():
        return convene(QUESTION, mode="vote", model=ScriptedModel())

    assert asyncio.run(cell()).status == "complete"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_can_convene_after_its_parent_has():
    ran = python(
        "import multiprocessing\n"
        "from scripted import ScriptedModel\n"
        "from council_graph import convene\n"
        "def status(question): return convene(question, mode='vote', model=ScriptedModel()).status\n"
        "status('Tea?')\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool:\n"
        "    print(pool.apply_async(status, ['Rent?']).get(30))\n"
    )
    assert ran.stdout == "complete\n", ran.stderr


def test_convening_from_a_listener_is_an_error_and_not_a_hang():
    with pytest.raises(RuntimeError, match="aconvene"):
        convene(
            QUESTION, model=ScriptedModel(), on_event=lambda event: convene("Tea?", model=ScriptedModel())
        )


def test_a_failed_run_carries_what_was_finished():
    with pytest.raises(CouncilRunError) as failure:
        convene(QUESTION, mode="vote", model=ScriptedModel(Outage(lambda call: call.step == "moderate")))
    result = failure.value.result
    assert (result.status, result.verdict, len(result.turns)) == ("failed", None, 3)


@pytest.mark.parametrize(
    ("question", "arguments", "complaint"),
    [
        (None, {}, "question is empty"),
        (42, {}, "must be text"),
        (QUESTION, {"mdoe": "vote"}, "Did you mean 'mode'"),
        (QUESTION, {"model": 42}, "not int"),
        (QUESTION, {"timeout": -1}, "timeout"),
        (42, {"store": True}, "must be text"),
        (QUESTION, {"member_model": ["skeptic"]}, "ID=MODEL"),
        (QUESTION, {"member_model": 5}, "ID=MODEL"),
        (QUESTION, {"files": [5]}, "files: give a path"),
        (QUESTION, {"persona_file": 5}, "persona_file: give a path"),
        (QUESTION, {"store": 5}, "store: give a path"),
    ],
)
def test_bad_arguments_are_named(question, arguments, complaint):
    with pytest.raises(CouncilInputError, match=complaint):
        convene(question, **{"model": ScriptedModel(), **arguments})


@pytest.mark.parametrize("seats", ["skeptic=openai:odd", ["skeptic=openai:odd"], {"skeptic": "openai:odd"}])
def test_a_members_model_may_take_the_flags_form(endpoint, seats):
    models = {"model": "openai:m", "base_url": endpoint.url, "member_model": seats}
    result = convene(QUESTION, mode="vote", members="skeptic,realist", **models)
    assert [member.model for member in result.members] == ["openai:odd", "openai:m"]


@pytest.mark.parametrize("no_journal", [True, False])
def test_no_journal_is_a_keyword(workspace, no_journal):
    convene(QUESTION, mode="vote", model=ScriptedModel(), store=True, no_journal=no_journal)
    assert (workspace / ".council/memory").exists() != no_journal


@pytest.mark.parametrize(("action", "text"), [(resume, []), (followup, ["Why?"]), (revisit, ["News."])])
def test_what_needs_a_stored_run_refuses_to_go_without_a_store(action, text):
    first = convene(QUESTION, mode="vote", model=ScriptedModel(), store=True)
    with pytest.raises(CouncilInputError, match="store=False"):
        action(first, *text, model=ScriptedModel(), store=False)


def test_dollar_amounts_in_a_notebook_stay_text_and_not_maths():
    model = ScriptedModel(lambda call: {"summary": "Charge $49, not $29; see `echo $PRICE`."})
    result = convene(QUESTION, mode="vote", model=model)
    page = MarkdownIt().render(result._repr_markdown_())
    assert "Charge <span>$</span>49, not <span>$</span>29; see <code>echo $PRICE</code>." in page
