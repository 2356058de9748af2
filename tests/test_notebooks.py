"""The notebooks run from top to bottom in a real kernel."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from endpoint import Reply, completion
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
SHOWN = {
    "01-first-debate": ["Raise it for everyone", "blind: {'A': 3}"],
    "02-in-an-agent": [f"messages: {['human', 'ai'] * 3}", "follow-ups: 1", "final tally: {'APPROVE': 2}"],
    "03-own-members-and-modes": ["Support lead", "On-call Engineer", "Abort if"],
}


def run(name, workspace):
    """What the reader sees. It runs outside the checkout, whose council.toml is the developer's."""
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    environment = {"HOME": os.environ["HOME"], "PYTHONPATH": str(FOLDER)}
    NotebookClient(notebook, timeout=120, startup_timeout=120).execute(cwd=str(workspace), env=environment)
    return shown(notebook)


def shown(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert any("text/markdown" in output.get("data", {}) for output in outputs)
    return "\n".join(
        output.get("text") or output.data.get("text/markdown") or output.data["text/plain"]
        for output in outputs
    )


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.ipynb")))
def test_a_notebook_runs_with_no_key_and_says_that_it_is_scripted(name, workspace):
    stored = (FOLDER / f"{name}.ipynb").read_text(encoding="utf-8")
    assert ('"output_type"' in stored) == ("The saved outputs are from" in stored)
    assert not re.search(r"this uses a SCRIPTED|/(tmp|home|root|Users)/", stored)
    seen = run(name, workspace)
    assert seen.startswith("No model is set, so this uses a SCRIPTED one")
    assert [text for text in SHOWN[name] if text not in seen] == []
    assert list(workspace.iterdir()) == []


def test_a_notebook_is_saved_with_the_outputs_of_the_model_that_is_set(workspace, endpoint):
    def play_the_agent(received):
        if "tools" not in received.body:
            return None
        if received.body["messages"][-1]["role"] == "tool":
            return Reply(200, completion("Keep the monolith."))
        function = {"name": "council", "arguments": '{"question": "Split it?"}'}
        return Reply(200, completion("", tool_calls=[{"id": "1", "type": "function", "function": function}]))

    endpoint.intercept = play_the_agent
    kinds = iter(["question", "followup", "small_talk"])
    endpoint.script = lambda call: {"kind": next(kinds)} if "kind" in call.schema["properties"] else None
    copy = shutil.copy(FOLDER / "02-in-an-agent.ipynb", workspace)
    settings = {"HOME": os.environ["HOME"], "COUNCIL_MODEL": "openai:mine", "COUNCIL_BASE_URL": endpoint.url}
    subprocess.run([sys.executable, FOLDER / "save_outputs.py", "my model", copy], env=settings, check=True)
    saved = nbformat.read(copy, as_version=4)
    assert re.findall("The saved outputs are from (.*), on", saved.cells[0].source) == ["my model"]
    seen = shown(saved)
    assert "Using your model, openai:mine" in seen and "Keep the monolith." in seen
    assert "SCRIPTED" not in seen
    assert [request.body["model"] for request in endpoint.requests] == ["mine"] * 14
