"""Stores of past decisions, made quickly."""

import json
import shutil
from pathlib import Path

from debating import debate, saying

from council_graph.debate.planning import new_run_id

SMALL = {"members": ["skeptic", "realist"], "one_round": True}


def decide(question, script=None, **verdict):
    """A stored debate whose moderator says `verdict`."""
    said = {"map_domain": {"neutral_question": question}, "moderate": verdict, **(script or {})}
    return debate(saying(said), question, store=True, **SMALL)[0]


def folder_of(run_id):
    return Path(".council/runs") / run_id


def copy_of(run_id, question=None, **verdict):
    """The id of a copy of a stored run, with these changes."""
    new = new_run_id()
    shutil.copytree(folder_of(run_id), folder_of(new))
    for file in (folder_of(new) / "run.json", folder_of(new) / "result.json"):
        data = json.loads(file.read_text(encoding="utf-8").replace(run_id, new))
        data |= {key: question for key in ("question", "topic") if question and key in data}
        data.get("verdict", {}).update(verdict)
        file.write_text(json.dumps(data), encoding="utf-8")
    return new
