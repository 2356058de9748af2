"""The `council` and `agent-council` commands. Heavy modules load only once the arguments have passed."""

import gc
import io
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn, TextIO

from council_graph.cli.failure import BAD_INPUT, FAILED, INTERRUPTED, complain
from council_graph.cli.parser import GUARDED, parse
from council_graph.errors import CouncilInputError


def main() -> NoReturn:
    _exit(sys.argv[1:], examine=False)


def agent_council() -> NoReturn:
    _exit(sys.argv[1:], examine=True)


def run(argv: Sequence[str], *, examine: bool = False) -> int:
    verbose = False
    try:
        if argv and argv[0] == GUARDED and not examine:
            flags = import_module(f"{__name__}.guard").parse_guarded(argv[1:])
        else:
            flags = parse(argv, examine=examine)
        verbose = getattr(flags, "verbose", False)
        module, function = flags.handler.split(":")
        status: int = getattr(import_module(f"{__name__}.{module}"), function)(flags)
        sys.stdout.flush()
    except SystemExit as stop:  # argparse has printed its help or its complaint
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return FAILED
    except Exception as error:
        if verbose:
            traceback.print_exc()
        expected = isinstance(error, CouncilInputError | OSError)
        complain(
            str(error) if expected else f"{type(error).__name__}: {error}. Run it again with -v for details."
        )
        return BAD_INPUT if isinstance(error, CouncilInputError) else FAILED
    return status


def _flushes(stream: TextIO) -> bool:
    try:
        stream.flush()
    except OSError:
        return False
    return True


def _exit(argv: Sequence[str], examine: bool) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Imports make next to no garbage, and at the default of 700 looking for some takes a fifth of their time.
    gc.set_threshold(500_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A closed terminal would otherwise leave `cmd:` programs running. Under nohup it stays ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    if not {"-v", "--verbose"} & set(argv):
        warnings.simplefilter("ignore")  # a library's advice is for its callers, not for our users
    status = run(argv, examine=examine)
    # A call that cannot be cancelled, such as the embedded model's, must not hold the process; and the
    # interpreter would answer a stream that it cannot flush with a traceback and a status of its own.
    if not all([_flushes(sys.stdout), _flushes(sys.stderr)]) or status == INTERRUPTED:
        os._exit(status)
    gc.freeze()  # or the interpreter spends a last collection on every imported object
    sys.exit(status)
