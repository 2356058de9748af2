"""The manual's commands run as typed, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pytest

from council_graph import convene

ROOT = Path(__file__).parents[1]
# The example debate is a model's output, and no part of the manual.
PAGES = [ROOT / "README.md", *(page for page in sorted(ROOT.glob("docs/*.md")) if page.name != "example.md")]
PROGRAMS = ("council", "agent-council", "scripts/debate")
MODEL_FLAGS = ("--model", "--models", "--moderator-model", "--base-url")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def commands(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        words = shlex.split(line.rpartition(" | ")[2].partition(" < ")[0], comments=True)
        words = [word for word in words if not re.match(r"[A-Z_]+=", word)]
        if words and words[0] in PROGRAMS:
            yield words


def on_the_scripted_model(words):
    """Only the models' names and addresses change, so that no provider is called."""
    changed = []
    for flag, word in zip(["", *words], words, strict=False):
        if flag == "--member-model":
            changed.append(word.partition("=")[0] + "=openai:scripted")
        elif word == "host" or (word not in MODEL_FLAGS and flag not in MODEL_FLAGS):
            changed += ["--model", "host"] if word == "host" else ["last" if word == "RUN" else word]
    return changed


@pytest.fixture
def reader(endpoint, monkeypatch, workspace):
    """A project with a model set, and the files that the examples name."""
    monkeypatch.setenv("COUNCIL_MODEL", "openai:scripted")
    monkeypatch.setenv("COUNCIL_BASE_URL", endpoint.url)
    (workspace / "src").mkdir()
    for name in ("notes.md", "plan.md", "launch-post.md", "load-test.txt", "src/app.py"):
        (workspace / name).write_text("Writes peak at 40 a second.\n")
    forecast = openpyxl.Workbook()
    forecast.active.append(["March", 1200])
    forecast.save(workspace / "forecast.xlsx")
    (workspace / "evaluation").mkdir()
    first_case = (ROOT / "evaluation/cases.jsonl").read_text(encoding="utf-8").splitlines()[0]
    (workspace / "evaluation/cases.jsonl").write_text(first_case, encoding="utf-8")
    (Path.home() / ".claude").mkdir()
    monkeypatch.setattr(shutil, "which", lambda program: None)


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))], ids=lambda page: page.name)
def test_a_pages_commands_run_in_order(page, council, reader):
    for program, *words in commands(page):
        ran = council(*on_the_scripted_model(words), stdin="Ship it?", examine=program == "agent-council")
        assert ran.status == 0, (words, ran.err)


def test_the_example_persona_and_member_can_sit(council, reader, workspace):
    modes = ROOT / "docs/modes.md"
    (workspace / "panel.yaml").write_text(blocks(modes, "yaml")[0])
    (workspace / "council/members").mkdir(parents=True)
    (workspace / "council/members/lawyer.md").write_text(blocks(modes, "markdown")[0])
    result = council("Sign it?", "--members", "lawyer", "--persona-file", "panel.yaml", "--json").json
    assert [member["id"] for member in result["members"]] == ["lawyer", "head-of-finance", "support-lead"]


@pytest.mark.parametrize("name", ["README.md", "docs/sources.md"])
def test_a_pages_python_runs(name, reader):
    found = SimpleNamespace(title="Prices", url="https://wiki.example/prices", text="We charge $9.")
    names = {"convene": convene, "wiki": SimpleNamespace(find=lambda query: [found])}
    for example in blocks(ROOT / name, "python"):
        exec(example, names)
    assert names["result"].status == "complete"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
