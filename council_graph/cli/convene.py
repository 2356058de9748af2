"""`council QUESTION`: admit it first, so that a mistake does not wait two seconds for LangGraph's import."""

from argparse import Namespace

from council_graph.cli.flags import arguments_from, text_or_stdin
from council_graph.cli.output import check_destination
from council_graph.cli.questions import asks_by_default


def convene(flags: Namespace) -> int:
    arguments = arguments_from(flags, flags.question)
    settings = arguments.settings()
    arguments.given.setdefault("ask", asks_by_default(flags, settings))
    question = text_or_stdin(flags.question, settings.max_source_chars)
    piped = "-" if flags.question == "-" else None
    check_destination(flags, *(flags.files or []), flags.persona_file, piped)
    admitted = arguments.admit(question, settings, dry_run=flags.dry_run)
    from council_graph.cli.remembering import remembering  # a mistyped mode need not wait for the store

    admitted = remembering(admitted, flags)
    if flags.dry_run:
        from council_graph.cli.dry_run import dry_run

        return dry_run(admitted, flags)
    from council_graph.cli.debate import debate

    return debate(admitted, arguments, flags)
