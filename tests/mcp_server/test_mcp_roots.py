"""The server reads only the folders that it was started with."""

import json
import os
from pathlib import Path

import pytest
from debating import write
from mcp_client import SMALL, Refused, connected, run_of


@pytest.fixture
def outside(tmp_path):
    return write(tmp_path / "outside/plans.md", "The hidden plums.")


def test_no_path_leads_out_of_the_roots(outside, workspace):
    Path("link.md").symlink_to(outside)
    Path("linked").symlink_to(outside.parent)
    Path("loop").symlink_to("loop")
    os.mkfifo("pipe")
    write(Path.home() / "diary.md", "The hidden plums.")
    climbing = os.path.relpath(outside)
    names = [str(outside), climbing, "link.md", "linked/plans.md", "linked/..", "~/diary.md"]
    with connected() as call:
        for name in [*names, "loop", "pipe", "-", "", "a\0b"]:
            for argument in ("files", "explore"):
                with pytest.raises(Refused, match=f"no file or folder under {workspace}"):
                    call("convene", **SMALL, **{argument: [name]})
        write("notes.md", "Open pears.")
        prompt = call("convene", **SMALL, files=["."])
    assert "Open pears." in prompt and "plums" not in prompt


def test_named_roots_replace_the_project_but_runs_stay_in_it(outside, workspace):
    write("notes.md", "Open pears.")
    with connected(outside.parent) as call:
        prompt = call("convene", **SMALL, files=["plans.md"])
        with pytest.raises(Refused, match="no file or folder"):
            call("convene", **SMALL, files=["notes.md"])
    assert "hidden plums" in prompt and (workspace / ".council/runs" / run_of(prompt)).is_dir()


@pytest.mark.parametrize("start", ["/", "~"])
def test_a_server_started_in_no_project_reads_nothing_and_keeps_its_runs_apart(start, monkeypatch):
    diary = write(Path.home() / "diary.md", "The hidden plums.")
    monkeypatch.chdir(Path(start).expanduser())
    with connected() as call:
        with pytest.raises(Refused, match="--root FOLDER"):
            call("convene", **SMALL, files=[str(diary)])
        run = run_of(call("convene", **SMALL))
    (folder,) = Path.home().rglob(run)
    assert folder.parts[-4:-1] == ("council", ".council", "runs")


def test_a_server_started_in_no_project_works_in_its_first_root(outside, monkeypatch):
    monkeypatch.chdir("/")
    with connected(outside.parent) as call:
        prompt = call("convene", **SMALL, files=["plans.md"])
    assert 'name="plans.md"' in prompt and (outside.parent / ".council/runs" / run_of(prompt)).is_dir()


def test_a_run_from_the_terminal_explores_only_under_the_roots(outside, council, endpoint):
    write("src/app.py", "pass")
    flags = ["--explore", outside.parent, "--explore", "src", "--model", "host", "--lightweight", "--json"]
    waiting = council("Ship it?", "-m", "vote", "--members", "architect,sentinel", *flags).json
    assert str(outside.parent) in Path(waiting["requests"][0]["prompt_file"]).read_text()
    with connected() as call:
        prompt = call("answer", run="last")
    assert '"src"' in prompt and str(outside.parent) not in prompt


def test_a_stored_run_names_no_file_to_read_or_write(outside):
    with connected() as call:
        first = call("convene", **SMALL)
        folder = Path(".council/runs") / run_of(first)
        saved = json.loads((folder / "result.json").read_text())
        saved["requests"][0] |= {"prompt_file": str(outside), "answer_file": str(outside)}
        write(folder / "result.json", json.dumps(saved))
        assert call("result", run="last") == first
        (folder / "host/source-S1-1.txt").symlink_to(outside)
        (folder / "host/map-1.answer.json").symlink_to(outside)
        with pytest.raises(Refused, match="leads outside"):
            call("result", run="last", part="source-S1-1.txt")
        with pytest.raises(Refused, match="leads outside"):
            call("answer", run="last", answers=[{"request": "map-1", "reply": "{}"}])
        with pytest.raises(Refused, match="not a waiting request"):
            call("result", run="last", part=os.path.relpath(outside, folder / "host"))
    assert outside.read_text() == "The hidden plums."


def test_a_root_that_is_no_folder_is_refused_at_the_start(council):
    ran = council("mcp", "--root", "missing")
    assert (ran.status, ran.out) == (2, "") and "--root missing is not a folder" in ran.err
