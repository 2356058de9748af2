"""Real processes, real signals and real write errors."""

import json
import os
import re
import resource
import shlex
import shutil
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from reliability_support import QUESTION, SMALL, always, run_folder, start_process, step_of


def wait_until(condition, process):
    give_up = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < give_up
        time.sleep(0.02)


def stored_calls():
    """How many nodes have had their calls written down. Each makes one call here."""
    with closing(sqlite3.connect(run_folder() / "checkpoints.sqlite")) as database:
        query = "SELECT value FROM writes WHERE channel = 'calls'"
        return sum(b"estimated_input" in value for (value,) in database.execute(query))


class Holding:
    """An intercept that leaves some requests in flight until their process is gone."""

    def __init__(self, holds):
        self.holds, self.held, self.answered, self.lock = holds, [], [], threading.Lock()

    def __call__(self, received):
        with self.lock:
            hold = self.holds(received, self)
            (self.held if hold else self.answered).append(received.prompt)
        if not hold:
            return None
        received.handler.rfile.read(1)
        return False


def test_after_kill_9_at_every_step_only_the_calls_in_flight_are_repeated(council, endpoint):
    # Two members have their own model. The Skeptic ends as a doubtful dissenter, and files a minority report.
    def script(call):
        fields = call.schema["properties"]
        return {"stance": "B", "confidence": 3} if "stance" in fields and current.model == "doubter" else None

    def holds(received, so_far):
        current.model = received.body["model"]
        first_time = received.prompt not in so_far.held
        return first_time and current.model in ("chair", "doubter")

    current = threading.local()
    endpoint.script, endpoint.intercept = script, (server := Holding(holds))
    flags = [*endpoint.flags, "--moderator-model", "chair", "--member-model", "skeptic=doubter", "--json"]
    argv = [QUESTION]
    # Framing, three rounds, the verdict and the minority report: the calls finished when each is held.
    for kills, finished in enumerate([0, 5, 10, 15, 16, 17], 1):
        process = start_process(*argv, *flags)
        try:
            wait_until(lambda n=kills, f=finished: len(server.held) == n and stored_calls() == f, process)
        finally:
            process.kill()
            process.communicate()
        argv = ["resume", "last"]
    assert council("list", "--json").json[0]["status"] == "interrupted"
    result = council(*argv, *flags).json
    assert (result["status"], len(result["turns"]), len(result["verdict"]["minority_reports"])) == (
        "complete",
        15,
        1,
    )
    assert len(server.answered) == len(set(server.answered)) == result["usage"]["calls"] == 18
    assert set(server.held) <= set(server.answered)


@pytest.mark.parametrize(
    ("then", "asked_again"), [("resume", 0), ("damage the drafts", 2), ("change the model", 2)]
)
def test_replies_that_await_a_repair_outlive_kill_9(council, endpoint, then, asked_again):
    def unreadable_twice(call):
        if "Architect" in call.prompt.partition("# Your part")[2] and "Still prose" not in call.prompt:
            return "Still prose" if call.is_repair else "Prose"
        return None

    endpoint.script = unreadable_twice
    endpoint.intercept = server = Holding(
        lambda sent, so_far: "Still prose" in sent.prompt and not so_far.held
    )
    process = start_process(QUESTION, *SMALL, *endpoint.flags)
    try:
        wait_until(lambda: server.held and stored_calls() == 3, process)
    finally:
        process.kill()
        process.communicate()
    if then == "damage the drafts":
        (run_folder() / "drafts.json").write_text('{"format_version": 1, "replies": {"')
    other = ["--model", "openai:another"] if then == "change the model" else []
    result = council("resume", "last", *endpoint.flags, *other, "--json").json
    assert (result["status"], result["usage"]["calls"]) == ("complete", 7)
    assert len(server.answered) == 7 + asked_again
    assert not (run_folder() / "drafts.json").exists()


def test_a_run_resumes_from_every_checkpoint_with_the_same_result(council, endpoint, workspace, tmp_path):
    """A kill between two steps, where no call is in flight to aim a real one at."""
    whole = council(QUESTION, *SMALL, *endpoint.flags, "--json").json
    folder = run_folder()
    (folder / "result.json").unlink()
    shutil.copytree(folder, tmp_path / "run")
    with closing(sqlite3.connect(folder / "checkpoints.sqlite")) as database:
        checkpoints = [row[0] for row in database.execute("SELECT checkpoint_id FROM checkpoints ORDER BY 1")]
    repeated = []
    for checkpoint in checkpoints:
        shutil.rmtree(folder)
        shutil.copytree(tmp_path / "run", folder)
        with closing(sqlite3.connect(folder / "checkpoints.sqlite")) as database, database:
            database.execute("DELETE FROM checkpoints WHERE checkpoint_id > ?", [checkpoint])
            database.execute("DELETE FROM writes WHERE checkpoint_id >= ?", [checkpoint])
        endpoint.requests.clear()
        result = council("resume", "last", *endpoint.flags, "--json").json
        assert (result["run_id"], result["status"], result["tally"]) == (
            whole["run_id"],
            "complete",
            whole["tally"],
        )
        repeated.append(len(endpoint.requests))
    assert repeated == sorted(repeated, reverse=True) and set(repeated) == {5, 4, 1, 0}


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_prints_the_command_that_resumes(council, endpoint, sent):
    endpoint.intercept = server = Holding(
        lambda received, so_far: step_of(received) == "turn" and not so_far.held
    )
    # A test run in the background would otherwise hand down its own deafness to Ctrl-C.
    process = start_process(
        QUESTION, *SMALL, *endpoint.flags, "--json", preexec_fn=lambda: signal.signal(sent, signal.SIG_DFL)
    )
    try:
        wait_until(lambda: server.held and stored_calls() == 3, process)
        process.send_signal(sent)
        out, err = process.communicate(timeout=60)
    finally:
        process.kill()
    assert (process.returncode, out) == (130, "") and "Traceback" not in err
    assert council(*shlex.split(err.rpartition("To go on: council ")[2])).json["status"] == "complete"
    assert len(server.answered) == 5


def test_under_nohup_a_closed_terminal_does_not_stop_the_debate(endpoint):
    endpoint.intercept = always(lambda received: process.send_signal(signal.SIGHUP))
    process = start_process(
        QUESTION, *SMALL, *endpoint.flags, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    )
    process.communicate(timeout=120)
    assert process.returncode == 0


def set_disk(process, full):
    """A limit of 0 on the size of files fails every write as a full disk does, the progress log's too."""
    most = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0 if full else most, most))


on_linux = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit another process")


@on_linux
@pytest.mark.parametrize("room_is_made", [True, False])
def test_an_interrupt_after_a_full_disk_says_truly_what_was_saved(council, endpoint, room_is_made):
    def holds(received, so_far):
        if step_of(received) == "turn":
            set_disk(process, full=not (room_is_made and len(so_far.answered) >= 6))
        return step_of(received) == "verdict"

    endpoint.intercept = server = Holding(holds)
    process = start_process(QUESTION, *endpoint.flags)
    try:
        wait_until(lambda: server.held, process)
        process.terminate()
        err = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert err.count("It goes on in memory") == 1
    assert ("Finished turns are saved" if room_is_made else "will be asked for again") in err
    endpoint.intercept = None
    endpoint.requests.clear()
    assert council("resume", "last", *endpoint.flags, "--json").json["status"] == "complete"
    assert len(endpoint.requests) == (1 if room_is_made else 16)


@on_linux
def test_a_disk_that_fills_mid_debate_costs_no_verdict(council, endpoint, tmp_path):
    endpoint.intercept = always(lambda received: set_disk(process, full=True), "turn")
    with (tmp_path / "progress.log").open("w") as log:
        process = start_process(QUESTION, *SMALL, *endpoint.flags, "--json", "-o", "out.json", stderr=log)
        result = json.loads(process.communicate(timeout=120)[0])
    assert (process.returncode, result["status"]) == (0, "complete")
    assert "could not be fully saved" in " ".join(result["warnings"])
    endpoint.intercept = None
    assert council("resume", "last", *endpoint.flags).status == 0


def test_a_read_only_folder_refuses_a_new_debate_but_gives_up_a_finished_one(council, endpoint, workspace):
    summary = council(QUESTION, *SMALL, *endpoint.flags, "--json").json["verdict"]["summary"]
    endpoint.requests.clear()
    # Root obeys permissions once it has lost the capability to override them.
    powerless = [shutil.which("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if powerless and (not powerless[0] or subprocess.run([*powerless, "/bin/true"], env={}).returncode):
        pytest.skip("root cannot give up its capabilities here")
    paths = [workspace, *workspace.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    try:
        new, old = (
            start_process(*argv, before=powerless)
            for argv in ([QUESTION, *endpoint.flags], ["resume", "last"])
        )
        (_, refusal), (report, _) = new.communicate(timeout=120), old.communicate(timeout=120)
    finally:
        for path in paths:
            path.chmod(0o755)
    assert (new.returncode, endpoint.requests) == (2, [])
    assert "Permission denied" in refusal and "COUNCIL_HOME" in refusal
    assert old.returncode == 0 and summary in report


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_standard_output_gets_a_message_and_no_traceback():
    with Path("/dev/full").open("w") as full:
        process = start_process("list", stdout=full)
        err = process.communicate(timeout=120)[1]
    assert (process.returncode, len(err.splitlines())) == (1, 1) and "No space left" in err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_verdict_that_could_not_be_printed_says_where_it_is_kept(council, endpoint):
    with Path("/dev/full").open("w") as full:
        process = start_process(QUESTION, *SMALL, *endpoint.flags, stdout=full)
        err = process.communicate(timeout=120)[1]
    command = re.search(r"it is saved: council (.*)", err)[1]
    assert process.returncode == 1 and council(*command.split(), "--json").json["status"] == "complete"
