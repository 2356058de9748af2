"""`council QUESTION`: report a mistake at once, before the imports that a debate needs."""

from argparse import Namespace

from council_graph.cli.flags import arguments_from, text_or_stdin
from council_graph.config.catalog import load_catalog
from council_graph.debate.planning import make_plan
from council_graph.debate.request import Request, read_request


def convene(flags: Namespace) -> int:
    arguments = arguments_from(flags, flags.question)
    settings = arguments.settings()
    question = text_or_stdin(flags.question, settings.max_source_chars)
    if not flags.persona_file:
        asked = {key: value for key, value in arguments.given.items() if key in Request.model_fields}
        make_plan(question, read_request(asked), load_catalog(), settings.defaults)
    if flags.dry_run:
        from council_graph.cli.dry_run import dry_run

        return dry_run(question, arguments, flags)
    from council_graph.cli.debate import hold

    return hold(flags, arguments, None, lambda actions: actions.convene(question, arguments))
