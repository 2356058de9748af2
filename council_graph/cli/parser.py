"""The command line. It uses argparse alone, so that help and usage errors are instant."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

from council_graph.errors import CouncilInputError

GUARDED = "--guarded"
FORMATS = ("markdown", "json", "html", "discord", "adr")
_MODES = """modes:
  deliberate  stress-test a decision (the default)
  brainstorm  generate ideas and combine the best
  review      critique something that exists
  vote        put an engineering proposal to specialists
  roundtable  hear the advisors; no side is taken
  duel        two members argue; no side is taken
  examine     a composed panel maps the decision"""
_EXAMPLES = """examples:
  council "Should we move from SQLite to Postgres now?"
  git diff | council -m review -f - "Ship it?"
  council followup last "What would it cost?" --member realist"""


class _Parser(ArgumentParser):
    def __init__(self, prog: str, description: str, **more: Any) -> None:
        super().__init__(
            prog,
            description=description,
            allow_abbrev=False,
            formatter_class=RawDescriptionHelpFormatter,
            **more,
        )

    def error(self, message: str) -> NoReturn:
        raise CouncilInputError(f"{message}. See `{self.prog} --help`.")


def parse(argv: Sequence[str], *, examine: bool = False) -> Namespace:
    if argv and argv[0] in _COMMANDS:
        summary, handler, add_arguments = _COMMANDS[argv[0]]
        parser: ArgumentParser = _Parser(f"council {argv[0]}", summary.capitalize() + ".")
        add_arguments(parser)
        parser.set_defaults(handler=handler)
        return parser.parse_args(argv[1:])
    parser = _debate_parser(examine)
    flags, extra = parser.parse_known_args(argv)
    if flags.version:
        flags.handler = "info:version"
    elif flags.question is None:
        parser.error('give a question, as in: council "Postgres or SQLite?"')
    elif command := _mistyped_command(flags.question):
        parser.error(
            f"{flags.question!r} is not a question. Did you mean `council {command}`? It comes first"
        )
    if extra:
        quoting = "" if extra[0].startswith("-") else "; put the whole question in quotes"
        parser.error(f"unrecognized arguments: {' '.join(extra)}{quoting}")
    return flags


def _mistyped_command(word: str) -> str | None:
    if " " in word or "?" in word:
        return None
    meant = get_close_matches(word.lower(), [*_COMMANDS, *_ALIASES], n=1, cutoff=0.7)
    return _ALIASES.get(meant[0], meant[0]) if meant else None


def _debate_parser(examine: bool) -> ArgumentParser:
    commands = "\n".join(f"  {name:<11} {summary}" for name, (summary, _, _) in _COMMANDS.items())
    name = "agent-council" if examine else "council"
    parser = _Parser(
        name,
        "A council of AI members debates your decision and returns a verdict.",
        usage=f"{name} QUESTION [options]" + ("" if examine else f"\n       council [{GUARDED}] COMMAND …"),
        epilog=None if examine else f"{_MODES}\n\ncommands (each has --help):\n{commands}\n\n{_EXAMPLES}",
    )
    parser.set_defaults(handler="convene:convene")
    parser.add_argument(
        "question", nargs="?", metavar="QUESTION", help='what to debate; "-" reads standard input'
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    add = parser.add_argument_group("the debate").add_argument
    if examine:
        parser.set_defaults(mode="examine")
        add(
            "-m",
            "--mode",
            dest="depth",
            choices=("quick", "standard", "medium", "deep"),
            help="how far to go",
        )
    else:
        add("-m", "--mode", help="see the modes below")
    add("-d", "--depth", help=SUPPRESS if examine else "quick, or deep; examine also has standard")
    add("--members", metavar="A,B", help='who sits, or "all" for the mode\'s whole roster')
    add("-n", "--agents", type=int, metavar="N", help="how many sit")
    add("--persona-file", type=Path, metavar="F", help="your own panel, in JSON or YAML")
    _files(add)
    add(
        "--option",
        action="append",
        dest="options",
        metavar="TEXT",
        help="an option to choose among (repeatable)",
    )
    add("--research", action=BooleanOptionalAction, help="search the web first")
    add("--lightweight", action=BooleanOptionalAction, help="one call plays every member of a step")
    add("--short", action=BooleanOptionalAction, help="short prompts and turns, for small models")
    add("--one-round", action=BooleanOptionalAction, help="blind opinions, then the verdict; no debate")
    add("--ask", action=BooleanOptionalAction, help="may ask you up to three questions first (at a terminal)")
    add("--max-rounds", type=int, metavar="N", help="the most times that the repeating step runs (up to 10)")
    add(
        "--convergence",
        type=float,
        metavar="X",
        help="the largest move in confidence/10 that is settled (0.10)",
    )
    add("--seed", type=int, metavar="N", help="fixes the order in which members read each other")
    add("--recall", action=BooleanOptionalAction, help="add related past decisions to the sources")
    add("--dry-run", action="store_true", help="print the plan and its cost; make no call")
    _running(parser)
    return parser


def _files(add: Callable[..., Any]) -> None:
    add(
        "-f",
        "--file",
        action="append",
        dest="files",
        metavar="PATH",
        help='a source: file, picture, folder or "-" (repeatable)',
    )
    add("--max-source-chars", type=int, metavar="N", help="the limit on all sources together (400,000)")


def _models(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("models and limits").add_argument
    add(
        "--model",
        metavar="M",
        help="provider:model; agent:claude, codex, gemini or opencode; local[:HUB_ID_OR_FOLDER]; host; "
        "or 'cmd:PROGRAM ARGS'",
    )
    add("--models", metavar="A,B", help="deal the seats among these; the first moderates")
    add("--moderator-model", metavar="M", help="another model for the moderator")
    add(
        "--member-model",
        action="append",
        dest="member_models",
        metavar="ID=M",
        help="one member's model (repeatable)",
    )
    add("--base-url", metavar="URL", help="an OpenAI-compatible server")
    add("--timeout", type=float, metavar="S", help="one turn's deadline, retries included (600; agents 1800)")
    add("--concurrency", type=int, metavar="N", help="the most calls at once")
    add("--token-budget", type=int, metavar="N", help="stop the rounds in time to keep within this")


def _output(parser: ArgumentParser, formats: Sequence[str] = FORMATS) -> Callable[..., Any]:
    add = parser.add_argument_group("output").add_argument
    add("--format", choices=formats, default="markdown", help="markdown by default")
    add("--json", action="store_const", const="json", dest="format", help="the same as --format json")
    if formats == FORMATS:
        add("--verdict-only", action="store_true", help="the memo and dissent alone, to share")
    add("-o", "--output", type=Path, metavar="F", help="write the result to this file")
    add("-q", "--quiet", action="store_true", help="show no progress")
    add("-v", "--verbose", action="store_true", help="show tracebacks")
    return add


def _running(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("looking things up").add_argument
    add(
        "--explore",
        action="append",
        metavar="PATH",
        help="a folder or file that members may search and read (repeatable)",
    )
    add("--max-lookups", type=int, metavar="N", help="the most tool calls in one turn (20)")
    _models(parser)
    _journal(_output(parser))


def _journal(add: Callable[..., Any]) -> None:
    add("--journal", type=Path, metavar="DIR", help="where YYYY-MM-DD.md is appended (.council/memory)")
    add("--no-journal", action="store_const", const=False, dest="journal", help="write no journal entry")


def _run(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help='a run id, a unique prefix of one, or "last"')


def _resume(parser: ArgumentParser) -> None:
    _run(parser)
    parser.add_argument(
        "--skip",
        action="append",
        default=[],
        metavar="REQUEST_ID",
        help='record "no response"; "questions" accepts the assumptions',
    )
    parser.add_argument("--note", metavar="TEXT", help='new facts, or your answers; "-" reads standard input')
    _files(parser.add_argument)
    parser.add_argument("--wait", action="store_true", help="first wait up to 100 s for the host's answers")
    _running(parser)


def _followup(parser: ArgumentParser) -> None:
    _run(parser)
    parser.add_argument("text", metavar="TEXT", help='your question; "-" reads standard input')
    parser.add_argument("--member", metavar="ID", help="who answers, by id, role or name (the moderator)")
    _running(parser)


def _revisit(parser: ArgumentParser) -> None:
    _run(parser)
    parser.add_argument("text", metavar="TEXT", help='the new facts; "-" reads standard input')
    _files(parser.add_argument)
    _running(parser)


def _outcome(parser: ArgumentParser) -> None:
    _run(parser)
    add = parser.add_argument
    add("text", metavar="TEXT", help='what happened; "-" reads standard input')
    add("--went", required=True, choices=("well", "badly", "mixed"), help="how it turned out")
    add("--not-followed", action="store_true", help="you did not take the advice")
    _journal(add)
    _listing(parser)


def _show(parser: ArgumentParser) -> None:
    _run(parser)
    _output(parser)


def _listing(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("-v", "--verbose", action="store_true", help="show tracebacks")


def _list(parser: ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="*", metavar="WORDS", help="only runs whose question or verdict has them all"
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add("--due", action="store_true", help="only decisions past their date, with no outcome")
    add("--record", action="store_true", help="how verdicts turned out; --format html draws a chart")
    _output(parser, ("markdown", "json", "html"))


def _eval(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("cases", type=Path, metavar="CASES.jsonl", help="one case a line; the same command again resumes")
    add(
        "--arms",
        default="single,council",
        metavar="A,B",
        help="of plain, second-pass, single, pooled, council (single,council)",
    )
    add("--seed", type=int, default=0, metavar="N", help="fixes every shuffle, and the bootstrap (0)")
    add("--max-source-chars", type=int, metavar="N", help="the limit on one case's sources (400,000)")
    add("--skip", action="append", default=[], metavar="REQUEST_ID", help='record "no response"')
    _models(parser)
    _output(parser, ("markdown", "json"))


def _skill(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("install", "uninstall"))
    where = parser.add_mutually_exclusive_group()
    harnesses = "claude-code, cursor, codex, opencode, gemini-cli, antigravity, openclaw or hermes"
    where.add_argument("--harness", metavar="NAME", help=f"{harnesses} (those found here)")
    where.add_argument("--dir", type=Path, help="a skills folder")
    parser.add_argument("--project", action="store_true", help="for this project, not for your user")
    parser.add_argument("--hire", action="store_true", help="also add the members as native sub-agents")
    parser.add_argument("-v", "--verbose", action="store_true", help="show tracebacks")


def _mcp(parser: ArgumentParser) -> None:
    readable = "a folder whose files the client may name (repeatable; by default, the project)"
    parser.add_argument("--root", action="append", default=[], type=Path, metavar="DIR", help=readable)
    parser.add_argument("-v", "--verbose", action="store_true", help="show tracebacks")


_COMMANDS: dict[str, tuple[str, str, Callable[[ArgumentParser], None]]] = {
    "resume": ("go on after a crash, a failure or the host's answers", "runs:resume", _resume),
    "followup": ("go deeper with one member, or with the moderator", "runs:followup", _followup),
    "revisit": ("weigh new facts against a verdict", "runs:revisit", _revisit),
    "outcome": ("record how a decision turned out", "remembering:record_outcome", _outcome),
    "show": ("print a stored run", "runs:show", _show),
    "list": ("list past runs, or find one by its words", "listing:list_runs", _list),
    "members": ("list who can sit", "info:members", _listing),
    "eval": ("compare the council with one answer, on your cases", "evaluate:run_evaluation", _eval),
    "doctor": ("check the model, search and skill installs", "doctor:doctor", _listing),
    "skill": ("add the skill to a coding agent, or remove it", "info:skill", _skill),
    "mcp": ("serve the council to an MCP client, on standard input and output", "serving:mcp", _mcp),
}
_ALIASES = {
    "help": "--help",
    "version": "--version",
    "ls": "list",
    "runs": "list",
    "install": "skill install",
}
