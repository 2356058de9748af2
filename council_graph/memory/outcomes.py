"""Record how a decision turned out, in its run and in the journal."""

import os
from pathlib import Path
from typing import get_args

from council_graph.config.arguments import Arguments, RunArguments
from council_graph.debate.planning import now, require_text
from council_graph.debate.result import Outcome, Went
from council_graph.errors import CouncilInputError, unknown
from council_graph.paths import store_home
from council_graph.report.result import Result
from council_graph.runs.journal import append_outcome, remembered_journal
from council_graph.runs.store import find_run
from council_graph.sources.masking import mask_secrets

MOST_CHARACTERS = 10_000


def outcome(
    run: str | Result,
    text: str,
    *,
    went: Went,
    not_followed: bool = False,
    store: str | os.PathLike[str] | bool | None = None,
    journal: str | os.PathLike[str] | bool | None = None,
    no_journal: bool = False,
) -> Result:
    """Record what came of a stored verdict. It calls no model. The outcome is the last of `Result.outcomes`."""
    if went not in get_args(Went):
        raise unknown("value of went", str(went), get_args(Went))
    if store is False:
        raise CouncilInputError("An outcome is kept with its run, so it cannot take store=False.")
    text, notes = mask_secrets(_checked(text), "the outcome")
    arguments = Arguments.checked(
        {"store": store, "journal": journal, "no_journal": no_journal}, RunArguments
    )
    stored = find_run(arguments.home or store_home(), run if isinstance(run, str) else run.run_id)
    result = stored.result()
    if result is None or result.verdict is None:
        raise stored.unfinished()
    happened = Outcome(recorded=now(), went=went, followed=not not_followed, text=text)
    outcomes = stored.add_outcome(happened)
    try:
        wanted: bool | Path = arguments.settings({"journal": remembered_journal(stored.manifest())}).journal
        if wanted:
            append_outcome(stored, wanted, result, happened)
    except (OSError, CouncilInputError) as error:
        notes.append(f"The outcome is kept with the run, but the journal could not be written ({error}).")
    return result.model_copy(update={"outcomes": outcomes, "warnings": [*result.warnings, *notes]})


def _checked(text: object) -> str:
    text = text if isinstance(text, str) else ""
    cleaned = require_text(text, "outcome", "Say what happened, in a sentence or two.")
    if len(text) > MOST_CHARACTERS:
        raise CouncilInputError(
            f"The outcome has {len(text):,} characters, over the limit of {MOST_CHARACTERS:,}. Shorten it."
        )
    return cleaned.replace("\r\n", "\n")
