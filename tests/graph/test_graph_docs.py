"""docs/langgraph.md runs, and leaves nothing out."""

import re
from pathlib import Path
from typing import get_args, get_type_hints

from council_graph import CouncilEvent, Result
from council_graph.config.arguments import DebateArguments

PAGE = (Path(__file__).parents[2] / "docs/langgraph.md").read_text(encoding="utf-8")


def test_the_examples_run(endpoint, monkeypatch):
    monkeypatch.setenv("COUNCIL_MODEL", "openai:scripted")
    monkeypatch.setenv("COUNCIL_BASE_URL", endpoint.url)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.S):
        exec(example, names)
    assert names["output"]["council_result"]["status"] == names["result"].status == "complete"


def test_every_key_argument_and_event_is_listed():
    events = [get_args(get_type_hints(event)["type"])[0] for event in get_args(CouncilEvent)]
    names = [*Result.model_fields, *DebateArguments.__optional_keys__, *events]
    assert [name for name in names if f"`{name}`" not in PAGE] == []
