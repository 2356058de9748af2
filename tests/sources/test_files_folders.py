"""What a folder gives, and what it leaves out."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from council_graph.errors import CouncilInputError
from council_graph.sources.files import read_files


@pytest.fixture(autouse=True)
def _working_folder(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def names(*paths):
    return [name for name, _ in read_files(paths, limit=10_000).texts]


def test_everything_left_out_is_listed_with_its_reason():
    header = "-----BEGIN PRIVATE" + " KEY-----"
    write(
        {
            "../outside.md": "private",
            "app/.gitignore": "build/\n",
            "app/.git/config": "x",
            "app/.council/run.json": "x",
            "app/.env": "TOKEN=1",
            "app/.env.example": "TOKEN=",
            "app/.ssh/config": "x",
            "app/TLS.PEM": "x",
            "app/account.json": f'{{"key": "{header}\\n{"A" * 64}"}}',
            "app/build/out.js": "x",
            "app/empty.py": "",
            "app/logo.png": "\0",
            "app/secrets.py": f'HEADER = "{header}"',
            "app/uv.lock": "x",
        }
    )
    Path("app/escape.md").symlink_to("../../outside.md")
    Path("app/innocent.txt").symlink_to(".env")
    Path("app/loop").symlink_to("loop")
    os.mkfifo("app/pipe")
    reading = read_files(["app"], limit=1000)
    assert [name for name, _ in reading.texts] == ["app/.env.example", "app/.gitignore", "app/secrets.py"]
    assert sorted(reading.notes) == [
        "Left out of app (binary): app/logo.png.",
        "Left out of app (empty): app/empty.py.",
        "Left out of app (ignored by git): app/build/.",
        "Left out of app (links that lead outside): app/escape.md.",
        "Left out of app (links within the folder): app/innocent.txt, app/loop.",
        "Left out of app (lock files): app/uv.lock.",
        "Left out of app (pipes, sockets or devices): app/pipe.",
        "Left out of app (possible secrets): app/.env, app/.ssh/, app/TLS.PEM, app/account.json.",
    ]


@pytest.mark.parametrize("rules", [{".council/.gitignore": "*"}, {".gitignore": "*.log\n.council/**"}])
def test_an_ignored_folder_that_is_named_is_read_though_its_files_are_ignored_too(rules):
    write({".git/HEAD": "x", ".gitignore": "*.log", **rules})
    write(dict.fromkeys([".council/memory/2026-01-05.md", ".council/memory/a.log"], "x"))
    assert names(".council/memory") == [".council/memory/2026-01-05.md"]


def test_parent_rules_apply_up_to_the_git_root_only():
    write(
        {
            "../.gitignore": "*.py",
            ".git/HEAD": "x",
            ".git/info/exclude": "*.tmp",
            ".gitignore": "\ufeff*.log\r\n/src/old\r\n",
        }
    )
    write(dict.fromkeys(["src/a.py", "src/a.log", "src/a.tmp", "src/old/a.py"], "x"))
    Path("src/.git").mkdir()  # as a sandbox leaves one
    assert names("src") == ["src/a.py"]


def test_an_ignored_file_or_folder_is_read_when_named():
    write({".git/HEAD": "x", ".gitignore": "drafts/\n*.log", "drafts/a.md": "x", "drafts/a.log": "x"})
    assert names("drafts") == ["drafts/a.md"]
    reading = read_files(["drafts", "drafts/a.log", "drafts/a.md", "drafts"], limit=100)
    assert reading.texts == [("drafts/a.md", "x"), ("drafts/a.log", "x")]
    assert reading.notes == []


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_ignore_rules_agree_with_git(tmp_path):
    def git(*arguments):
        environment = {"HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.check_output([shutil.which("git"), *arguments], env=environment, text=True)

    git("init", "-q")
    folders = [".", "a", "b", "a/b", "b/a", "a/b/c"]
    write({f"{folder}/{name}": "x" for folder in folders for name in ("x.py", "y.log")})
    globs = [
        "*",
        "*/",
        "a",
        "a/",
        "/a",
        "b/",
        "a/*",
        "a/**",
        "**/b",
        "a/b",
        "*.py",
        "/*.py",
        "a/**/",
        "[z-a]",
    ]
    chance = random.Random(1)
    for _ in range(100):
        rules = {
            file: "\n".join(chance.choice(["", "!"]) + glob for glob in chance.sample(globs, 3)) + "\n!/x.py"
            for file in (".gitignore", "a/.gitignore")
        }
        write(rules)
        assert sorted(names(".")) == sorted(git("ls-files", "-o", "--exclude-standard").split()), rules


def test_a_long_list_of_omissions_is_summed_up():
    write({"a.md": "x"} | {f"{number:02}.png": "\0" for number in range(30)})
    (note,) = read_files(["."], limit=10).notes
    assert note.endswith("07.png and 22 more.")


def test_a_folder_with_nothing_to_read_says_why():
    write({"art/logo.png": "\0"})
    with pytest.raises(CouncilInputError, match=r"art has no file to read.*\(binary\): art/logo.png"):
        read_files(["art"], limit=10)


def test_a_folder_with_too_many_files_is_refused(monkeypatch):
    monkeypatch.setattr("council_graph.sources.files._MAX_FOLDER_ENTRIES", 2)
    write(dict.fromkeys(["big/a", "big/b", "big/c"], "x"))
    with pytest.raises(CouncilInputError, match="big has more than 2 files"):
        read_files(["big"], limit=10)
