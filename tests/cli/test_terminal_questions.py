"""The council's questions, on a pseudo-terminal."""

import os
import select
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from debating import QUESTION, write
from recorded_agents import wait_until

from council_graph.cli import run

pty = pytest.importorskip("pty")

QUESTIONS = [
    {"text": "How many writes\x1b[2J a second?", "assumption": "You peak below 50."},
    {"text": "Who would run it?", "assumption": "Nobody has run Postgres."},
]
# It makes the terminal its own, so that Ctrl-C there interrupts it.
PROGRAM = (
    "import fcntl, signal, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); "
    "signal.signal(signal.SIGINT, signal.default_int_handler); from council_graph.cli import main; main()"
)


class Terminal:
    def __init__(self, device, process):
        self.device, self.process, self.screen = device, process, b""

    def after(self, text, keys):
        """Type once `text`, and then a prompt, has been shown."""
        while "› ".encode() not in self.screen.partition(text.encode())[2]:
            assert select.select([self.device], [], [], 60)[0], self.screen
            self.screen += os.read(self.device, 65536)
        # Python misses a Ctrl-C that comes between its prompt and its wait for a key.
        wait_until(lambda: psutil.Process(self.process.pid).status() == psutil.STATUS_SLEEPING)
        os.write(self.device, keys.encode())


@contextmanager
def at_a_terminal(*argv):
    device, its_end = pty.openpty()
    settings = {name: os.environ[name] for name in ("HOME", "KF_RULE_CACHE_DIR")} | {"TERM": "xterm"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)
    command = [sys.executable, "-c", PROGRAM, *argv]
    with subprocess.Popen(command, env=settings, start_new_session=True, **streams) as process:
        try:
            yield Terminal(device, process)
        finally:
            process.kill()
            os.close(device)
            os.close(its_end)


def test_ctrl_c_keeps_the_questions_and_resume_puts_them_again(council, endpoint):
    endpoint.script = lambda call: {"questions": QUESTIONS}
    source = write("notes.md", "Backups are untested.")
    with at_a_terminal(QUESTION, "--one-round", "-f", source, *endpoint.flags) as terminal:
        terminal.after("You peak below 50.", "\x03")
        assert terminal.process.wait(60) == 130
        assert b"council resume" in os.read(terminal.device, 65536) and b"\x1b[2J" not in terminal.screen
    assert len(endpoint.requests) == 1

    with at_a_terminal("resume", "last", *endpoint.flags) as terminal:
        terminal.after("You peak below 50.", "About 900.\n")
        terminal.after("Nobody has run Postgres.", "\n")
        terminal.after("Enter ends.", "\n")
        assert terminal.process.wait(60) == 0
    result = council("show", "last", "--json").json
    assert [asked["answered"] for asked in result["questions"]] == [True, False]
    assert all("1. About 900." in request.prompt for request in endpoint.requests[1:])


@pytest.fixture
def watched(monkeypatch, capsys, endpoint):
    """Every stream claims to be a terminal."""

    def command(*flags, typed=(), piped=None):
        def type_next(prompt):
            for line in lines:
                return line
            raise EOFError

        lines = iter(typed)
        for name in ("stdin", "stdout", "stderr"):
            monkeypatch.setattr(getattr(sys, name), "isatty", lambda name=name: name != piped, raising=False)
        monkeypatch.setattr("builtins.input", type_next)
        assert run([QUESTION, "--members", "realist,skeptic", "--one-round", *endpoint.flags, *flags]) == 0
        capsys.readouterr()
        return "questions" in endpoint.requests[0].schema["properties"]

    monkeypatch.delenv("CI", raising=False)
    endpoint.script = lambda call: {"questions": QUESTIONS}
    return command


def test_ctrl_d_accepts_the_rest_and_a_file_is_not_added_twice(watched, council):
    assert watched("-f", str(write("notes.md", "Backups are untested.")), typed=["900"])
    result = council("show", "last", "--json").json
    assert [source["name"] for source in result["sources"]] == ["notes.md", "your answers"]
    assert [asked["answered"] for asked in result["questions"]] == [True, False]


@pytest.mark.parametrize("why", ["--json", "--no-ask", "-q", "stdin", "stdout", "CI", "council.toml"])
def test_nothing_is_asked_where_nobody_may_be_watching(watched, monkeypatch, why):
    monkeypatch.setenv("CI", "true" if why == "CI" else "")
    write("council.toml", "ask = false" if why == "council.toml" else "")
    assert not watched(*([why] if why.startswith("-") else []), piped=why)
