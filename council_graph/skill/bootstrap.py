"""Give a cloned skill a Python environment of its own, once, and run the command in it.

This runs before anything is installed, on whatever `python3` the machine has: keep it to the standard
library of Python 3.8.
"""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

LAUNCHER = "scripts/council"
RUN_COMMAND = "import sys; from council_graph.cli import main; sys.argv[0] = 'council'; sys.exit(main())"


class SetUpError(Exception):
    """The message names the cause and the fix."""


def environment(clone: Path) -> Path:
    """Outside the clone, which installers copy whole and harnesses search for skills."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return data / "council/environments" / hashlib.sha256(os.fsencode(clone.resolve())).hexdigest()[:16]


def is_ready(clone: Path) -> bool:
    folder = environment(clone)
    stamp = folder / "ready"
    return _python(folder).exists() and stamp.exists() and stamp.read_text() == _requirements_digest(clone)


def _python(folder: Path) -> Path:
    return folder / "venv/bin/python"


def _requirements_digest(clone: Path) -> str:
    """The code runs from the clone, so only a change of dependencies calls for a new set-up."""
    files = (clone / "pyproject.toml", clone / "constraints.txt")
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _base_python() -> str:
    for name in (sys.executable, "python3.13", "python3.12", "python3.11", "python3.14"):
        found = shutil.which(name)
        probe = ["-I", "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]
        if found and subprocess.run([found, *probe], capture_output=True).returncode == 0:
            return found
    raise SetUpError("The council needs Python 3.11 or newer. Install it, or install uv, and run this again.")


def _steps(folder: Path) -> list[list[str]]:
    venv, python = str(folder / "venv"), str(_python(folder))
    wanted = ["-c", "constraints.txt", "-e", ".[documents]"]
    uv = shutil.which("uv")
    if uv:
        return [
            [uv, "venv", "--no-project", "--python", ">=3.11", venv],
            [uv, "pip", "install", "--python", python, "--compile-bytecode", *wanted],
        ]
    return [[_base_python(), "-I", "-m", "venv", venv], [python, "-I", "-m", "pip", "install", *wanted]]


def _drop_orphans(environments: Path) -> None:
    """Each update of a plugin lands in a new folder, and would leave hundreds of megabytes behind."""
    for folder in environments.iterdir():
        if (folder / "clone").is_symlink() and not (folder / "clone").exists():
            shutil.rmtree(folder, ignore_errors=True)


def _build(clone: Path, steps: list[list[str]], lock: int) -> None:
    folder = environment(clone)
    (folder / "ready").unlink(missing_ok=True)
    shutil.rmtree(folder / "venv", ignore_errors=True)
    if not (folder / "clone").is_symlink():
        (folder / "clone").symlink_to(clone)
    _drop_orphans(folder.parent)
    for step in steps:
        # In the clone, so that the user's project cannot choose the index. An installer that outlives
        # us keeps the lock, so that nobody builds over it.
        subprocess.run(step, cwd=clone, pass_fds=[lock], check=True)
    # A read-only clone only starts a little slower, so this step may fail.
    subprocess.run([str(_python(folder)), "-I", "-m", "compileall", "-q", "council_graph"], cwd=clone)
    (folder / "ready").write_text(_requirements_digest(clone))


def _build_detached(clone: Path, log: Path, lock: int) -> None:
    """Build in a session of its own: a host that kills a slow shell call must not undo the work each time."""
    if sys.platform == "win32":
        raise _use_the_command(clone)
    steps = _steps(environment(clone))
    with log.open("w") as output, Path(os.devnull).open() as nothing:
        builder = os.fork()
        if builder == 0:
            try:
                os.setsid()
                for stream, descriptor in ((nothing, 0), (output, 1), (output, 2)):
                    os.dup2(stream.fileno(), descriptor)
                _build(clone, steps, lock)
            except subprocess.CalledProcessError:
                pass  # The installer has said why, in the log.
            except Exception as error:
                print(error, file=output, flush=True)
            finally:
                os._exit(0)
    try:
        os.waitpid(builder, 0)
    except KeyboardInterrupt:
        os.killpg(builder, signal.SIGTERM)
        raise


def _set_up(clone: Path) -> None:
    if sys.platform == "win32":
        raise _use_the_command(clone)
    if sys.argv[1:2] == ["--guarded"]:
        raise SetUpError(
            "This copy must download its dependencies once, which --guarded does not do. First run: "
            f"{shlex.quote(str(clone / LAUNCHER))} doctor --json"
        )
    import fcntl  # Not at the top: `council doctor` imports this module on Windows too.

    folder = environment(clone)
    log = folder / "set-up.log"
    print(f"Setting up the council, once, in {folder}. If this is cut short, run it again.", file=sys.stderr)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_ready(clone):
            _build_detached(clone, log, lock.fileno())
        if not is_ready(clone):
            last_lines = "\n".join(log.read_text(errors="replace").splitlines()[-12:])
            raise SetUpError(f"{last_lines}\nThe set-up failed. Its whole log is {log}.\n{_advice(clone)}")


def _use_the_command(clone: Path) -> SetUpError:
    install = f'pip install "{clone}[documents]"'
    return SetUpError(f"On Windows, use the `council` command in place of this script. To get it: {install}")


def _advice(clone: Path) -> str:
    return (
        "It needs the network and your home folder, once. If a sandbox blocks either, "
        f"run this outside the sandbox: {shlex.quote(str(clone / LAUNCHER))} doctor"
    )


def main() -> None:
    clone = Path(__file__).resolve().parents[2]
    try:
        if not is_ready(clone):
            _set_up(clone)
    except SetUpError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"The set-up failed: {error}.\n{_advice(clone)}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    launcher = clone / LAUNCHER
    # Some installers drop the executable bit.
    command = [str(launcher)] if os.access(launcher, os.X_OK) else [sys.executable, str(launcher)]
    os.environ["COUNCIL_COMMAND"] = shlex.join(command)
    python = str(_python(environment(clone)))
    # -I keeps the user's project and PYTHONPATH from shadowing our imports; -B writes no bytecode.
    os.execv(python, [python, "-I", "-B", "-c", RUN_COMMAND, *sys.argv[1:]])


if __name__ == "__main__":
    main()
