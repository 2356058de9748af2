"""SKILL.md and the plugin's manifests stay valid, and true to the command."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from skill_support import ROOT

from council_graph import skill
from council_graph.cli.guard import parse_guarded
from council_graph.cli.parser import parse
from council_graph.config.catalog import load_catalog

TEXT = (ROOT / "SKILL.md").read_text()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_the_cloned_and_the_installed_skill_are_valid(tmp_path):
    (tmp_path / "cloned/council").mkdir(parents=True)
    shutil.copy(ROOT / "SKILL.md", tmp_path / "cloned/council")
    skill.install(harness=None, directory=tmp_path / "installed", project=False, hire=False)
    for way in ("cloned", "installed"):
        command = [Path(sys.executable).with_name("agentskills"), "validate", tmp_path / way / "council"]
        done = subprocess.run(command, env={"HOME": str(tmp_path)}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_it_is_short_and_its_description_has_no_angle_brackets():
    assert len(TEXT.splitlines()) < 200
    assert not set("<>") & set(re.search(r"^description: .+", TEXT, re.MULTILINE)[0])


def test_it_names_every_mode_and_member():
    catalog = load_catalog()
    assert set(re.findall(r"-m (\w+)", TEXT)) == set(catalog.modes)
    assert set(catalog.members) <= set(re.findall(r"\w+", TEXT))


@pytest.mark.parametrize(
    ("entry", "words"), sorted(set(re.findall(r"(COUNCIL|SCRIPT) (?!--g)([^`<\n]+)", TEXT)))
)
def test_the_command_takes_each_line_that_it_gives(entry, words):
    flags = (parse_guarded if entry == "COUNCIL" else parse)(shlex.split(words))
    # An unknown subcommand would be taken for a question.
    assert getattr(flags, "question", "-") == "-"


@pytest.mark.parametrize("flags", sorted(set(re.findall(r"`(-[md] [^`<]+|--(?!guarded)[^`<]+)", TEXT))))
def test_the_command_takes_each_flag_that_it_gives(flags):
    words = shlex.split(flags) + ["."] * (flags == "--explore")
    start = {
        **dict.fromkeys(("--skip", "--wait", "--note"), "resume last"),
        "--member": "followup last -",
        "--not-followed": "outcome last - --went well",
    }.get(words[0], "Why?")
    read = parse if start.startswith("outcome") else parse_guarded
    assert read([*start.split(), *words]) != read(start.split())


def test_the_plugin_is_this_version_of_the_project():
    plugin = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())
    [listed] = json.loads((ROOT / ".claude-plugin/marketplace.json").read_text())["plugins"]
    assert (plugin["name"], plugin["version"]) == (listed["name"], PROJECT["version"])
