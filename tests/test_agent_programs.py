"""The scripted model still speaks each real program's protocol. Look here first when a new version fails."""

from pathlib import Path

import pytest
from agent_wires import Use

pytestmark = pytest.mark.real_agents


@pytest.mark.parametrize(
    ("command", "tool", "arguments"),
    [
        ("claude -p", "Bash", {"command": "cat note.txt"}),
        ("codex exec --skip-git-repo-check", "exec_command", {"cmd": "cat note.txt"}),
        ("gemini --skip-trust -p Go.", "read_file", {"file_path": "note.txt"}),
        ("opencode run --title note", "read", {"filePath": "note.txt"}),
    ],
)
def test_a_program_runs_the_scripts_tool_calls_and_prints_its_text(agents, command, tool, arguments):
    def script(chat):
        assert "What does the note say?" in chat.prompt and tool in chat.tools
        first = yield Use(tool, arguments)
        both = yield [Use(tool, arguments), Use(tool, arguments)]
        return f"Read {1 + len(both)} times: {'plums' in first}"

    Path("note.txt").write_text("Buy plums.\n")
    agents.model.script = script
    assert "Read 3 times: True" in agents.run(*command.split(), stdin="What does the note say?").stdout
