"""Hold scripted debates, in Python and as a host."""

import json
import shlex
from pathlib import Path

from scripted import Call, ScriptedModel, fill

from council_graph import convene

QUESTION = "Should we move from SQLite to Postgres now? Writes grew by 15% last month."
FELLOWS = ["strategist", "skeptic", "realist", "customer", "outsider"]
SPECIALISTS = [
    *("questioner", "benchmarker", "simplifier", "sentinel", "ergonomist"),
    *("architect", "operator", "deployer", "measurer", "tracer"),
]
ADVISORS = ["strategist", "coach", "devil", "investor", "creator", "pm"]
MODES = ["deliberate", "brainstorm", "review", "vote", "roundtable", "duel", "examine"]
MOVED = {"changed_by": "question", "change_reason": "The growth figure decides it."}


def debate(script=None, question=QUESTION, **arguments):
    model = ScriptedModel(script)
    return convene(question, model=model, **{"seed": 1, **arguments}), model


def saying(replies):
    """A script from {step, member or (step, member): what to say}. The most exact key wins."""

    def script(call):
        keys = [(call.step, call.member), call.member, call.step]
        return next((replies[key] for key in keys if key in replies), None)

    return script


def for_each_member(script):
    """Let a script written for separate calls answer lightweight ones."""

    def together(call):
        if call.round is None:
            return script(call)
        return {
            member: fill(schema, f"{call.step}/{member}/{call.round}")
            | (script(Call(call.prompt, schema, call.step, member, call.round)) or {})
            for member, schema in call.schema["properties"].items()
        }

    return together


def turn_of(result, step, member):
    return next(turn for turn in result.turns if (turn.step, turn.member) == (step, member))


def seated(result):
    return [seat.id for seat in result.members]


def sittings(result):
    """(round, step, speakers), in the order held."""
    held = {}
    for turn in result.turns:
        held.setdefault((turn.round, turn.step), []).append(turn.member)
    return [(*key, members) for key, members in held.items()]


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def pages_for(query):
    page = {"title": "Limits of SQLite", "content": "SQLite allows one writer at a time."}
    return {"results": [page | {"url": "https://example.com/limits", "published_date": "2025-03-01"}]}


def hosted(council, *argv, script=None):
    """Play the host to the end. Returns the whole result, and the calls of each stop."""
    step, stops = council(*argv, "--model", "host", "--json").json, []
    while step["status"] == "waiting":
        stops.append([])
        for request in step["requests"]:
            prompt = Path(request["prompt_file"]).read_text(encoding="utf-8")
            schema = json.loads(Path(request["schema_file"]).read_text(encoding="utf-8"))
            call = Call(prompt, schema, request["step"], request["member"], request["round"])
            stops[-1].append(call)
            search = request["kind"] == "search"
            write(request["answer_file"], json.dumps(pages_for("")) if search else call.answer(script))
        step = council(*shlex.split(step["next"])[1:]).json
    return council("show", step["run_id"], "--json").json, stops
