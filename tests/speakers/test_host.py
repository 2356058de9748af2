import json
import os
import shlex
import threading
from pathlib import Path

import pytest
from reliability_support import QUESTION, SMALL, always, answer, error, run_folder, start_process

from council_graph.runs.store import find_run
from council_graph.speakers import host

HOST = ["--model", "host", "--json"]


@pytest.fixture
def go_on(council):
    return lambda *flags: council("resume", "last", "--json", *flags).json


@pytest.fixture
def turns(council, go_on):
    """The requests of the three members of a small debate."""
    answer(*council(QUESTION, *SMALL, *HOST).json["requests"])
    return go_on()["requests"]


@pytest.fixture
def finish(council, go_on):
    def to_the_end():
        while (step := go_on())["status"] == "waiting":
            for request in step["requests"]:
                answer(request)
        return council("show", "last", "--json").json

    return to_the_end


def ids(requests):
    return [request["id"] for request in requests]


def test_a_request_has_what_a_sub_agent_needs(turns):
    assert [request["member"] for request in turns] == ["architect", "sentinel", "simplifier"]
    for request in turns:
        assert (request["kind"], request["round"], request["error"]) == ("model", 1, None)
        prompt = Path(request["prompt_file"]).read_text()
        assert QUESTION in prompt and request["answer_file"] in prompt and "- confidence" in prompt


def test_resume_takes_the_answers_that_exist_and_lists_the_rest(turns, go_on, finish):
    assert go_on()["requests"] == turns
    answer(turns[1], stance="REJECT")
    Path(turns[0]["answer_file"]).touch()  # opened, but not yet written
    assert go_on()["requests"] == [turns[0], turns[2]]
    answer(turns[2], stance="MODIFY")
    assert go_on()["requests"] == [turns[0]]
    result = finish()
    assert [turn["stance"] for turn in result["turns"]] == ["APPROVE", "REJECT", "MODIFY"]
    assert (result["usage"]["calls"], result["usage"]["input_tokens"]) == (5, None)


def test_wait_takes_an_answer_that_comes_late(turns, go_on, monkeypatch):
    looked, collect = threading.Event(), host.Mailbox.collect
    monkeypatch.setattr(host.Mailbox, "collect", lambda *given: (collect(*given), looked.set())[0])
    answer(turns[1])
    threading.Thread(target=lambda: looked.wait() and answer(turns[0])).start()
    assert not {*ids(go_on("--wait", "--skip", turns[2]["id"])["requests"])} & {*ids(turns)}


def test_wait_gives_up_and_lists_what_is_missing(turns, go_on, monkeypatch):
    monkeypatch.setattr(host, "_WAIT_SECONDS", 0.01)
    answer(turns[1])
    assert go_on("--wait")["requests"] == [turns[0], turns[2]]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda request: Path(request["answer_file"]).write_text("I approve."), "no JSON"),
        (lambda request: Path(request["answer_file"]).write_bytes(b"\0\1\2"), "no JSON"),
        (lambda request: answer(request, stance="MAYBE"), "stance: must be one of"),
        (lambda request: answer(request, confidence=11), "confidence"),
        (lambda request: answer(request, evidence=[]), ""),
    ],
)
def test_a_bad_answer_becomes_a_new_request_that_says_why(turns, go_on, finish, spoil, words):
    spoil(turns[0])
    again, *others = go_on()["requests"]
    assert others == turns[1:] and again["member"] == "architect" and words in again["error"]
    assert again["id"] != turns[0]["id"] and not Path(again["answer_file"]).exists()
    assert finish()["status"] == "complete"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_answer_is_read_however_a_shell_saved_it(turns, go_on, encoding):
    answer(turns[0])
    path = Path(turns[0]["answer_file"])
    path.write_text(f"```json\r\n{path.read_text()}\r\n```\r\n", encoding)
    assert go_on()["requests"] == turns[1:]


def test_three_bad_answers_are_no_response(turns, go_on, finish):
    for _ in range(3):
        Path(go_on()["requests"][0]["answer_file"]).write_text("{}")
    assert finish()["tally"]["no_response"] == ["architect"]


def test_a_stale_answer_is_ignored_and_the_host_is_told(turns, go_on):
    Path(turns[0]["answer_file"]).write_text("nonsense")
    again = go_on()["requests"][0]
    assert "stale" not in again["error"]
    answer(turns[0])
    os.utime(again["prompt_file"], (0, 0))  # a file system's clock is too coarse to order the two
    still = go_on()["requests"][0]
    assert still["id"] == again["id"] and "stale" in still["error"]


def test_an_answer_that_comes_twice_counts_once(turns, go_on, finish):
    answer(turns[0], stance="REJECT")
    go_on()
    answer(turns[0], stance="MODIFY")
    result = finish()
    assert (result["tally"]["final"], result["usage"]["calls"]) == ({"APPROVE": 2, "REJECT": 1}, 5)


def test_skip_records_no_response_unless_the_answer_has_come(turns, go_on, finish):
    answer(turns[1])
    assert go_on("--skip", turns[0]["id"], "--skip", turns[1]["id"])["requests"] == turns[2:]
    result = finish()
    assert (result["status"], result["tally"]["no_response"]) == ("partial", ["architect"])


def test_skipping_an_unknown_request_changes_nothing(council, turns, go_on):
    ran = council("resume", "last", "--skip", turns[0]["id"], "--skip", "map-1")
    assert ran.status == 2 and "'map-1' is not waiting" in ran.err and turns[2]["id"] in ran.err
    assert go_on()["requests"] == turns


def test_a_run_failed_by_skips_asks_again_under_new_ids(council, turns, go_on, finish):
    answer(turns[0])
    ran = council("resume", "last", "--json", "--skip", turns[1]["id"], "--skip", turns[2]["id"])
    assert (ran.status, ran.json["status"]) == (1, "failed") and "quorum" in ran.json["error"]
    again = go_on()["requests"]
    assert [request["member"] for request in again] == ["sentinel", "simplifier"]
    assert not set(ids(again)) & set(ids(turns))
    assert finish()["tally"]["final"] == {"APPROVE": 3}


def test_a_second_resume_is_turned_away_while_the_first_holds_the_run(council, turns, finish, workspace):
    answer(turns[0])
    with find_run(workspace / ".council", "last").locked():
        ran = council("resume", "last")
    assert ran.status == 2 and "locked" in ran.err and "council resume" in ran.err
    assert finish()["status"] == "complete"


@pytest.mark.parametrize("reference", ["ffffffffff", "../..", ""])
def test_an_unknown_run_points_to_the_list(council, turns, reference):
    ran = council("resume", reference)
    assert ran.status == 2 and "council list" in ran.err


def test_long_sources_are_listed_as_parts_that_lose_nothing(council, workspace):
    text = "".join(f"Line {number} of the plan, 计划.\n" for number in range(3000)) + "x" * 60_000
    (workspace / "plan.txt").write_text(text)
    (request,) = council(QUESTION, *SMALL, "-f", "plan.txt", *HOST).json["requests"]
    prompt = Path(request["prompt_file"]).read_text()
    parts = sorted(
        (run_folder() / "host").resolve().glob("source-*"), key=lambda path: prompt.index(str(path))
    )
    assert "Line 1500" not in prompt and all(len(part.read_text()) < 25_000 for part in parts)
    assert "".join(part.read_text() for part in parts).replace("\n", "") == text.replace("\n", "")


def test_every_step_of_twenty_wordy_members_prints_under_8000_characters(council):
    members = [member["id"] for member in council("members", "--json").json]
    ran = council(QUESTION, "-m", "vote", "--members", ",".join(members), *HOST)
    spoiled = set()
    while ran.json["status"] == "waiting":
        assert len(ran.out + ran.err) < 8000
        for request in ran.json["requests"]:
            if request["member"] and request["member"] not in spoiled:
                spoiled.add(request["member"])
                Path(request["answer_file"]).write_text('{"stance": "?"}')
            elif request["member"]:
                answer(request, stance="REJECT", crux=f"{request['member']} doubts it. " * 25)
            else:
                answer(request, against_majority="They are wrong.")
        assert ran.json["next"].startswith("council resume ")
        ran = council(*shlex.split(ran.json["next"])[1:])
    assert len(ran.out + ran.err) < 8000 and len(spoiled) == 20
    result = json.loads(Path(ran.json["result_file"]).read_text())
    assert result["tally"]["final"] == {"REJECT": 20}
    assert result["verdict"]["summary"] in ran.json["verdict_markdown"]


def test_lightweight_asks_once_a_step(council, go_on):
    answer(*council(QUESTION, *SMALL, "--lightweight", *HOST).json["requests"])
    (request,) = go_on()["requests"]
    schema = json.loads(Path(request["schema_file"]).read_text())
    assert (request["member"], list(schema["properties"])) == (None, ["architect", "sentinel", "simplifier"])


def test_a_seat_with_its_own_model_is_not_called_again_at_each_resume(council, homes, go_on, finish):
    answer(*council(QUESTION, *SMALL, *HOST, "--member-model", "sentinel=ollama:m").json["requests"])
    assert len(go_on()["requests"]) == len(go_on()["requests"]) == 2
    assert (finish()["status"], len(homes.requests)) == ("complete", 1)


# Loaded by each process at start-up: it logs every file opened for writing, and every connection.
AUDIT = """
import os, sys
def audit(event, args):
    writes = event == "open" and isinstance(args[0], str) and args[2] & (os.O_WRONLY | os.O_RDWR)
    stores = event == "sqlite3.connect" and args[0] != ":memory:"
    if writes or stores or event in ("os.mkdir", "socket.connect", "socket.getaddrinfo"):
        print("AUDIT", event, args[0], file=sys.stderr)
sys.addaudithook(audit)
sys.dont_write_bytecode = True
"""


def test_a_debate_over_separate_processes_writes_only_inside_the_project(workspace, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(AUDIT)
    environment = {"HOME": os.environ["HOME"], "PYTHONPATH": str(tmp_path)}
    audited = []

    def run(*commands):
        processes = [start_process(*words, env=environment) for words in commands]
        outputs = [process.communicate(timeout=120) for process in processes]
        for process, (_, err) in zip(processes, outputs, strict=True):
            assert process.returncode == 0 or "locked" in err, err
            audited.extend(line.split(" ", 2)[2] for line in err.splitlines() if line.startswith("AUDIT"))
        return next(json.loads(out) for out, _ in outputs if out)

    step = run([QUESTION, *SMALL, *HOST])
    while step["status"] == "waiting":
        for request in step["requests"]:
            answer(request)
        # The members' answers are handed in by two resumes at once.
        step = run(*[shlex.split(step["next"])[1:]] * (2 if len(step["requests"]) > 1 else 1))
    result = json.loads(Path(step["result_file"]).read_text())
    assert (step["status"], result["usage"]["calls"]) == ("complete", 5)
    assert result["verdict"]["summary"] in Path(step["report_file"]).read_text()
    assert audited and [path for path in audited if not path.startswith(str(workspace / ".council"))] == []
    assert not list(Path.home().iterdir())


def test_a_model_can_take_over_a_waiting_run_and_keeps_the_answers_taken(council, homes, turns, go_on):
    answer(turns[0], stance="REJECT")
    go_on()
    assert council("resume", "last", "--model", "ollama:m").status == 0
    result = council("show", "last", "--json").json
    assert (result["tally"]["final"], len(homes.requests)) == ({"APPROVE": 2, "REJECT": 1}, 3)
    assert "ollama:m" in result["warnings"][0]


def test_the_host_can_finish_a_run_whose_model_failed(council, endpoint, go_on):
    endpoint.intercept = always(error(402, "no credit"), "verdict")
    council(QUESTION, *SMALL, *endpoint.flags)
    answer(*go_on("--model", "host")["requests"])
    assert go_on()["status"] == "complete"
