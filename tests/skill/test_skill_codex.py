"""The real Codex, in its own sandbox, from the installed skill to the verdict. The model is scripted."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from skill_codex import CONFIG, ScriptedHost, printed_object
from skill_support import ROOT

from council_graph.config.catalog import load_catalog

CODEX = ROOT / ".venv-tools/node_modules/.bin/codex"
QUESTION = """Should we drop the "free" plan? It's $(touch pwned) `touch pwned` a month."""


@pytest.fixture
def model():
    if not CODEX.exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Codex is not installed. Run scripts/install-test-tools.")
    with ScriptedHost(QUESTION) as server:
        yield server
        server.shutdown()


def test_codex_holds_a_debate_with_its_hired_members(tmp_path, model):
    home, project, scratch = tmp_path / "Ann's home", tmp_path / "project", tmp_path / "scratch"
    for folder in (home / ".codex", project / "docs", project / ".git", scratch):
        folder.mkdir(parents=True)
    (project / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (home / ".codex/config.toml").write_text(CONFIG.format(port=model.server_port))
    (project / "docs/plan.md").write_text("The free plan has 4,000 users, of whom 2% upgrade.\n")
    (project / "yaml.py").write_text("raise SystemExit('The project shadowed an import.')\n")
    path = os.pathsep.join([str(Path(shutil.which("node")).parent), os.defpath])
    env = {"HOME": str(home), "TMPDIR": str(scratch), "PATH": path}

    def run(*command):
        done = subprocess.run(
            command, cwd=project, env=env, input="", capture_output=True, text=True, timeout=400
        )
        if model.failures:
            raise model.failures[0]
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    run(Path(sys.executable).with_name("council"), "skill", "install", "--hire")
    shown = run(CODEX, "exec", "--skip-git-repo-check", f"$council {QUESTION}")

    last = printed_object(model.printed[-1])
    result = json.loads(Path(last["result_file"]).read_text())
    assert shown.strip() == last["verdict_markdown"].strip()
    assert (result["status"], result["question"]) == ("complete", QUESTION)
    assert [turn["status"] for turn in result["turns"]] == ["ok"] * 15
    assert result["verdict"]["summary"] in shown
    assert "docs/plan.md" in [source["name"] for source in result["sources"]]
    assert max(map(len, model.printed)) < 8_000
    # Codex sometimes leaves empty `.agents` and `.codex` folders behind, so only files count.
    holding_files = {path.relative_to(project).parts[0] for path in project.rglob("*") if path.is_file()}
    assert holding_files == {".council", ".git", "docs", "yaml.py"}
    for prompt_file, request in model.requests.items():
        context = model.contexts[prompt_file]
        assert QUESTION not in context, "A sub-agent inherited the host's conversation."
        if request["member"]:
            assert load_catalog().members[request["member"]].prompt.strip() in context
