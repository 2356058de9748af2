"""The two launchers. A stand-in for uv keeps the set-up off the network; the rest is real."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys

import pytest
from skill_support import copy_project, snapshot

from council_graph import skill
from council_graph.skill import bootstrap

# It reports each install to the test over a socket, and waits to be told how that ends.
FAKE_UV = """\
#!{python} -I
import json, os, pathlib, socket, sys, venv

if sys.argv[1] == "venv":
    venv.create(sys.argv[-1], symlinks=True)
    sys.exit()
with socket.create_connection(("127.0.0.1", {port})) as test:
    test.sendall(json.dumps([os.getcwd(), sys.argv[1:]]).encode() + b"\\n")
    if test.recv(2) != b"ok":
        sys.exit("No route to the index.")
python = pathlib.Path(sys.argv[sys.argv.index("--python") + 1])
next(python.parents[1].glob("lib/*/site-packages")).joinpath("clone.pth").write_text(os.getcwd())
"""
ECHO_CLI = """\
import json, os, sys

def main():
    print(json.dumps([sys.argv[1:], sys.stdin.read(), os.getcwd(), os.environ["COUNCIL_COMMAND"]]))
    return 7
"""


class Machine:
    def __init__(self, root, installer):
        self.root, self.installer, self.project = root, installer, root / "project"
        self.clone = copy_project(root / "Ann's skills/council")
        (self.clone / "council_graph/cli.py").write_text(ECHO_CLI)
        for name in ("bin", "home", "project"):
            (root / name).mkdir()
        (root / "bin/python3").symlink_to(os.path.realpath(sys.executable))
        (root / "bin/uv").write_text(FAKE_UV.format(python=sys.executable, port=installer.getsockname()[1]))
        (root / "bin/uv").chmod(0o755)
        self.env = {"HOME": str(root / "home"), "PATH": str(root / "bin")}

    def start(self, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [self.clone / "scripts/council", *arguments]
        # As a background job, the test run would otherwise hand down its own deafness to Ctrl-C.
        own = {"process_group": 0, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
        return subprocess.Popen(command, cwd=self.project, env=self.env, text=True, **own, **pipes)

    def await_install(self):
        connection, _ = self.installer.accept()
        with connection.makefile() as report:
            self.install_folder, self.install_arguments = json.loads(report.readline())
        return connection

    def finish_install(self, outcome=b"ok"):
        with self.await_install() as connection:
            connection.sendall(outcome)

    def set_up(self):
        process = self.start()
        self.finish_install()
        assert status(process) == 7


def status(process):
    process.communicate(timeout=60)
    return process.returncode


@pytest.fixture
def machine(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as installer:
        installer.settimeout(60)
        yield Machine(tmp_path.resolve(), installer)


def test_it_sets_up_once_and_then_writes_nothing(machine):
    machine.set_up()
    assert machine.install_folder == str(machine.clone)
    assert machine.install_arguments[-5:] == [
        "--compile-bytecode",
        "-c",
        "constraints.txt",
        "-e",
        ".[documents]",
    ]
    (machine.root / "bin/uv").unlink()
    (machine.project / "json.py").write_text("raise SystemExit('The project shadowed an import.')")
    before = snapshot(machine.root)

    out, err = machine.start("-", "a b", "$HOME").communicate("Why?")

    arguments, stdin, folder, command = json.loads(out)
    assert (arguments, stdin, folder, err) == (["-", "a b", "$HOME"], "Why?", str(machine.project), "")
    assert shlex.split(command) == [str(machine.clone / "scripts/council")]
    assert snapshot(machine.root) == before


def test_a_guarded_call_sets_nothing_up(machine):
    before = snapshot(machine.root)
    _, err = machine.start("--guarded", "doctor").communicate()
    assert shlex.split(err.partition("First run: ")[2])[:2] == [
        str(machine.clone / "scripts/council"),
        "doctor",
    ]
    assert snapshot(machine.root) == before
    machine.set_up()
    assert status(machine.start("--guarded", "doctor")) == 7


def test_on_windows_a_copy_points_to_the_installed_command(monkeypatch, capsys):
    with monkeypatch.context() as windows, pytest.raises(SystemExit, match="2"):
        windows.setattr(sys, "platform", "win32")
        bootstrap.main()
    assert "use the `council` command" in capsys.readouterr().err


def test_two_starts_share_one_set_up(machine):
    both = [machine.start(), machine.start()]
    assert all("Setting up" in process.stderr.readline() for process in both)
    machine.finish_install()
    assert [status(process) for process in both] == [7, 7]


def test_the_set_up_outlives_a_shell_time_limit(machine):
    first = machine.start()
    with machine.await_install() as install:
        os.killpg(first.pid, signal.SIGKILL)
        assert status(first) == -signal.SIGKILL
        second = machine.start()
        install.sendall(b"ok")
    assert status(second) == 7


def test_ctrl_c_stops_the_set_up_and_the_next_start_redoes_it(machine):
    process = machine.start()
    with machine.await_install() as install:
        process.send_signal(signal.SIGINT)
        assert status(process) == 130
        install.settimeout(60)
        assert install.recv(1) == b""
    machine.set_up()


def test_a_failed_set_up_says_why_and_is_tried_again(machine):
    process = machine.start()
    machine.finish_install(b"no")
    out, err = process.communicate()
    assert (process.returncode, out) == (2, "")
    assert "No route to the index." in err
    assert "outside the sandbox" in err
    machine.set_up()


def test_a_home_that_cannot_be_written_gets_advice(machine):
    (machine.root / "home/.local").write_text("")
    _, err = machine.start().communicate()
    assert "outside the sandbox" in err
    assert "Traceback" not in err


def test_new_dependencies_bring_a_new_set_up(machine):
    machine.set_up()
    (machine.clone / "constraints.txt").write_text("rich==14.0.0\n")
    machine.set_up()


def test_the_environment_of_a_deleted_clone_is_cleared_away(machine):
    machine.set_up()
    machine.clone = machine.clone.rename(machine.root / "newer")
    machine.set_up()
    assert len(list((machine.root / "home/.local/share/council/environments").iterdir())) == 1


def test_an_installed_skill_whose_python_is_gone_uses_the_command_on_path(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone/python"))
    skill.install(harness=None, directory=tmp_path / "Ann's $skills", project=False, hire=False)
    launcher = tmp_path / "Ann's $skills/council/scripts/council"
    (tmp_path / "sed").symlink_to(shutil.which("sed"))

    def run():
        return subprocess.run([launcher, "a b"], env={"PATH": str(tmp_path)}, capture_output=True, text=True)

    assert (run().returncode, "council skill install" in run().stderr) == (2, True)
    (tmp_path / "council").write_text('#!/bin/sh\nprintf "%s \'%s\'" "$COUNCIL_COMMAND" "$1"\n')
    (tmp_path / "council").chmod(0o755)
    assert shlex.split(run().stdout) == [str(launcher), "a b"]
