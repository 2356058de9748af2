"""Installing and removing the skill, and what `doctor` then reports."""

import json
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from skill_support import ROOT, copy_project, snapshot

from council_graph import skill
from council_graph.config.catalog import load_catalog
from council_graph.errors import CouncilInputError

# Harness: skills for the user, skills for the project, sub-agents for the user, sub-agents for the project.
FOLDERS = {
    "claude-code": (".claude/skills", ".claude/skills", ".claude/agents", ".claude/agents"),
    "cursor": (".agents/skills", ".agents/skills", ".cursor/agents", ".cursor/agents"),
    "codex": (".agents/skills", ".agents/skills", ".codex/agents", ".codex/agents"),
    "opencode": (".agents/skills", ".agents/skills", ".config/opencode/agents", ".opencode/agents"),
    "gemini-cli": (".agents/skills", ".agents/skills", ".gemini/agents", ".gemini/agents"),
    "antigravity": (".gemini/config/skills", ".agents/skills", None, None),
    "openclaw": (".agents/skills", ".agents/skills", None, None),
    "hermes": (".hermes/skills", ".hermes/skills", None, None),
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "HERMES_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "home").mkdir()
    (tmp_path / "project/.git").mkdir(parents=True)
    (tmp_path / "project/.git/HEAD").write_text("ref: refs/heads/main\n")
    (tmp_path / "project/src").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.chdir(tmp_path / "project/src")
    return tmp_path / "home"


@pytest.fixture
def folder(home):
    return home / ".claude/skills/council"


def install(harness="claude-code", directory=None, project=False, hire=False):
    return "\n".join(skill.install(harness=harness, directory=directory, project=project, hire=hire))


def uninstall(harness="claude-code", directory=None, project=False):
    return "\n".join(skill.uninstall(harness=harness, directory=directory, project=project, hire=False))


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def problems():
    return [problem for _, _, problem in skill.installs()]


@pytest.mark.parametrize("project", [False, True])
@pytest.mark.parametrize("harness", FOLDERS)
def test_each_harness_gets_its_files_and_gives_them_all_back(tmp_path, harness, project):
    base = tmp_path / ("project" if project else "home")
    skills, agents = FOLDERS[harness][project], FOLDERS[harness][2 + project]
    expected = {base / skills / "council/SKILL.md", base / skills / "council/scripts/council"}
    if agents:
        suffix = "toml" if harness == "codex" else "md"
        expected |= {base / agents / f"council-{member}.{suffix}" for member in load_catalog().members}

    said = install(harness, project=project, hire=True)

    assert set(snapshot(tmp_path)) == expected
    assert ("Hired 20 members" if agents else "Hired nobody") in said
    [(names, where, problem)] = [row for row in skill.installs() if harness in row[0]]
    assert (where, problem) == (base / skills / "council", None), names
    uninstall(harness, project=project)
    assert snapshot(tmp_path) == {}
    assert not (base / skills / "council").exists()


@pytest.mark.parametrize(
    ("harness", "fields"),
    [
        ("claude-code", {"name": "council-skeptic", "tools": "Read, Grep, Glob, Write"}),
        ("cursor", {"name": "council-skeptic"}),
        ("gemini-cli", {"name": "council-skeptic"}),
        ("opencode", {"mode": "subagent"}),
        ("codex", {"name": "council-skeptic"}),
    ],
)
def test_a_hired_member_is_in_its_harness_format(home, harness, fields):
    install(harness, hire=True)
    text = next((home / FOLDERS[harness][2]).glob("council-skeptic.*")).read_text()
    if harness == "codex":
        header = tomllib.loads(text)
        prompt = header.pop("developer_instructions")
    else:
        _, front, prompt = text.split("---\n", 2)
        header = yaml.safe_load(front)
    skeptic = load_catalog().members["skeptic"]
    assert skeptic.focus in header.pop("description")
    assert header == fields
    assert skeptic.prompt.strip() in prompt


def test_a_projects_own_members_are_hired_only_there_and_while_they_exist(tmp_path, home):
    counsel = put(tmp_path / "project/council/members/counsel.md", "---\nrole: Counsel\n---\nRead the terms.")
    hired = tmp_path / "project/.claude/agents/council-counsel.md"
    install(hire=True)
    install(hire=True, project=True)
    assert "Read the terms." in hired.read_text()
    assert not (home / ".claude/agents/council-counsel.md").exists()
    counsel.unlink()
    install(hire=True, project=True)
    assert not hired.exists()


def test_antigravity_is_found_though_it_shares_a_folder_with_gemini_cli(home):
    (home / ".gemini/antigravity").mkdir(parents=True)
    assert f"for antigravity in {home}/.gemini/config/skills/council" in install(None)


def test_with_no_name_it_serves_the_harnesses_it_finds(tmp_path, home):
    with pytest.raises(CouncilInputError, match=r"no coding agent.*--harness"):
        install(None)
    (home / ".cursor").mkdir()
    put(tmp_path / "bin/codex", "").chmod(0o755)
    assert problems() == [
        f"Not installed. Run: council skill install --harness {n}" for n in ("cursor", "codex")
    ]

    assert "for cursor, codex in" in install(None)

    assert {path.name for path in home.iterdir()} == {".cursor", ".agents"}
    assert problems() == [None]
    assert "share" in uninstall(None)
    assert "Nothing to remove" in uninstall(None)


def test_a_moved_harness_home_is_honoured(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "elsewhere"))
    install()
    assert (tmp_path / "elsewhere/skills/council/SKILL.md").exists()


def test_any_skills_folder_can_be_named(tmp_path):
    assert "--hire needs --harness" in install(None, Path("my skills"), hire=True)
    assert (tmp_path / "project/src/my skills/council/SKILL.md").exists()
    uninstall(None, Path("my skills"))
    assert snapshot(tmp_path) == {}


def test_bad_arguments_name_the_fix(tmp_path):
    with pytest.raises(CouncilInputError, match="Did you mean 'cursor'"):
        install("curser")
    with pytest.raises(CouncilInputError, match="not both"):
        install("codex", tmp_path)
    with pytest.raises(CouncilInputError, match=r"Cannot change .*notes\.txt.*--dir"):
        install(None, put(tmp_path / "notes.txt", "mine"))
    with pytest.raises(CouncilInputError, match="names no home folder"):
        install(None, Path("~.claude/skills"))


def test_another_skill_of_the_same_name_is_left_alone(home, folder):
    put(folder / "SKILL.md", "---\nname: council\n---\nSomeone else's.\n")
    before = snapshot(home)
    with pytest.raises(CouncilInputError, match="did not write"):
        install(hire=True)
    assert "did not write" in uninstall()
    assert snapshot(home) == before
    assert "Move it away" in problems()[0]


def test_one_taken_folder_does_not_stop_the_other_harnesses(home, folder):
    put(folder / "SKILL.md", "Someone else's.")
    (home / ".codex").mkdir()
    said = install(None)
    assert "did not write" in said
    assert "Installed the skill for codex" in said


@pytest.mark.parametrize(
    "edit", [lambda text: text + "Mine.\n", lambda text: text.replace("ouncil", "abal", 1)]
)
def test_edits_and_additions_survive_install_and_uninstall(home, folder, edit):
    install(hire=True)
    edited = [folder / "SKILL.md", home / ".claude/agents/council-devil.md"]
    for path in edited:
        path.write_text(edit(path.read_text()))
    (home / ".claude/agents/council-coach.md").unlink()
    added = [put(folder / "notes.md", "mine"), put(home / ".claude/agents/council-coach.md", "mine")]
    mine = {path: path.read_bytes() for path in edited + added}

    for said in (install(hire=True), uninstall()):
        assert all(f"Kept {path} as it is: it has been edited" in said for path in edited)

    assert snapshot(home) == mine


def test_line_endings_changed_by_git_are_no_edit(home, folder):
    install()
    (folder / "SKILL.md").write_bytes((folder / "SKILL.md").read_bytes().replace(b"\n", b"\r\n"))
    uninstall()
    assert snapshot(home) == {}


@pytest.mark.parametrize("link", [".claude", ".claude/skills/council", ".claude/skills/council/scripts"])
def test_a_project_cannot_send_the_install_elsewhere(tmp_path, home, link):
    (tmp_path / "project" / link).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "project" / link).symlink_to(home)
    with pytest.raises(CouncilInputError, match="leads outside"):
        install(project=True, hire=True)
    assert snapshot(home) == {}


def test_an_older_install_is_reported_and_renewed(tmp_path, folder, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(
            "council_graph.skill.contents.DATA_ROOT", put(tmp_path / "old/SKILL.md", "Old.\n").parent
        )
        install()
    assert problems() == ["It comes from another version. Run: council skill install --harness claude-code"]
    install()
    assert problems() == [None]
    assert (folder / "SKILL.md").read_text().startswith((ROOT / "SKILL.md").read_text())


def test_a_lost_interpreter_or_file_is_reported(tmp_path, monkeypatch):
    with monkeypatch.context() as other:
        other.setattr(sys, "executable", str(tmp_path / "deleted env/python"))
        install(project=True)
    assert problems() == [
        "The Python that installed it is gone. Run: council skill install --harness claude-code --project"
    ]
    shutil.rmtree(tmp_path / "project/.claude/skills/council/scripts")
    assert "missing" in problems()[0]


def test_a_colleagues_install_is_sound_where_the_command_is_on_path(tmp_path, monkeypatch):
    with monkeypatch.context() as colleague:
        colleague.setattr(sys, "executable", str(tmp_path / "their env/python"))
        install(project=True)
    put(tmp_path / "bin/council", "").chmod(0o755)
    assert problems() == [None]


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n")),
        lambda path: path.chmod(0o644),
    ],
)
def test_a_script_that_git_left_unable_to_run_is_reported_and_renewed(folder, damage):
    install()
    damage(folder / "scripts/council")
    assert "cannot run" in problems()[0]
    install()
    assert problems() == [None]


def test_a_clone_can_hire_and_is_never_touched(home, folder):
    before = snapshot(copy_project(folder))
    assert "Hired 20 members" in install(hire=True)
    assert "Not set up yet" in problems()[0]
    uninstall()
    assert snapshot(home) == before


def test_the_plugin_counts_as_an_install(home):
    plugin = copy_project(home / ".claude/plugins/cache/council-graph/council/0.1.0")
    record = {"plugins": {"council@council-graph": [{"installPath": str(plugin)}]}}
    put(home / ".claude/plugins/installed_plugins.json", json.dumps(record))
    assert [row[:2] for row in skill.installs()] == [("claude-code", plugin)]
