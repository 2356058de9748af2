"""The four things that can be done with a council, from arguments to a result."""

from collections.abc import Sequence
from dataclasses import replace

from council_graph.concurrency import in_thread
from council_graph.config.admission import Admitted
from council_graph.config.arguments import Arguments
from council_graph.debate.dealing import undealt
from council_graph.debate.members import MODERATOR, slug
from council_graph.debate.request import SourceText
from council_graph.errors import CouncilInputError, Unguarded
from council_graph.graph.context import RunContext, gather_context
from council_graph.paths import store_home
from council_graph.report.past_decision import outcomes_told
from council_graph.report.result import Result
from council_graph.runs import runner
from council_graph.runs.explored import noted_paths
from council_graph.runs.folder import Locked
from council_graph.runs.keeping import remembered_settings, with_journal_entry
from council_graph.runs.notes import too_late
from council_graph.runs.seating import agent_flags
from council_graph.runs.store import Run, Setup, find_run
from council_graph.speakers.lineup import EVERYONE, Lineup

_MODEL_FLAGS = {"model", "models", "moderator_model", "member_models", "base_url"}


async def convene(admitted: Admitted, arguments: Arguments) -> Result:
    context = await in_thread(lambda: gather_context(admitted.settings))
    return await runner.start(admitted, context, arguments.home, arguments.listener)


async def resume(reference: str, skip: Sequence[str], arguments: Arguments, note: object = None) -> Result:
    run = _find(reference, arguments)
    manifest, saved = run.manifest(), run.verdict()
    adds = note is not None or arguments.given.get("files") or arguments.given.get("sources")
    if saved and adds:
        raise too_late(run)
    # A finished run needs no model, unless a follow-up is still open.
    if saved and not (skip or manifest.followup):
        if manifest.journal and not manifest.journaled:
            return with_journal_entry(run, saved, arguments.settings(remembered_settings(manifest)))
        return saved
    if adds and run.is_running():
        raise Locked(
            f"Run {run.id} is running in another process, so the note was not added. Stop that with Ctrl-C, "
            "which keeps its finished turns, and give the note again."
        )
    context = await _context_for(run, manifest.in_force, arguments)
    told = await in_thread(lambda: arguments.told(note, context.settings)) if adds else None
    return await runner.resume(run, context, skip, arguments.listener, told)


async def followup(reference: str, text: str, member: str | None, arguments: Arguments) -> Result:
    run = _finished(reference, arguments)
    context = await _context_for(run, run.manifest(), arguments)
    return await runner.follow_up(run, text, member, context, arguments.listener)


async def revisit(reference: str, text: str, arguments: Arguments) -> Result:
    run = _finished(reference, arguments)
    context = await _context_for(run, run.manifest(), arguments)
    earlier = await runner.debate_of(run, context)
    if went := outcomes_told(run.verdict()):
        sources = [
            *(arguments.request().sources or []),
            SourceText(name=f"outcome of run {run.id}", text=went),
        ]
        arguments = replace(arguments, given={**arguments.given, "sources": sources})
    admitted = await in_thread(lambda: arguments.admit(text, context.settings, earlier))
    return await runner.start(admitted, context, run.home, arguments.listener)


def _find(reference: str, arguments: Arguments) -> Run:
    if arguments.given.get("store") is False:
        raise CouncilInputError(
            "resume, followup and revisit write to the run's store, so they cannot take store=False. "
            "Leave it out, or name the store's folder."
        )
    return find_run(arguments.home or store_home(), reference)


def _finished(reference: str, arguments: Arguments) -> Run:
    run = _find(reference, arguments)
    saved = run.result()
    if saved is None or saved.status not in ("complete", "partial"):
        raise run.unfinished()
    return run


async def _context_for(run: Run, setup: Setup, arguments: Arguments) -> RunContext:
    """The run's own models and limits, unless a flag says otherwise."""
    flagged = bool(_MODEL_FLAGS & arguments.given.keys())
    moved = (
        f"Run {run.id} was held on {', '.join(dict.fromkeys(setup.labels.values()))}, at an endpoint or "
        "command that your present settings do not give. Name it again with --model and --base-url, or "
        "name another in the same way to go on with that."
    )
    if flags := agent_flags(setup):
        moved = (
            f"Run {run.id} was held on your installed agents, and a stored run cannot choose to use your plan. "
            f"To go on with them, add: {flags}"
        )
    arguments = replace(arguments, given={"explore": noted_paths(run), **arguments.given})
    settings = await in_thread(lambda: arguments.settings(remembered_settings(setup)))
    try:
        context = await in_thread(lambda: gather_context(settings))
    except CouncilInputError as error:
        if isinstance(error, Unguarded) or {"model", "models"} & arguments.given.keys():
            raise
        if flags:
            raise CouncilInputError(f"{error}\n{moved}" if flagged else moved) from None
        raise error if flagged else CouncilInputError(f"{moved}\n{error}") from None
    now, named = context.lineup.fingerprints, _seats_named(arguments, context.lineup)
    for seat in {*now, *setup.fingerprints}:
        # A seat with no model of its own goes with everyone else.
        speaking = seat if seat in now else EVERYONE
        before = setup.fingerprints.get(seat, setup.fingerprints.get(EVERYONE))
        if speaking not in named and now[speaking] != before:
            raise CouncilInputError(moved)
    return replace(context, lost_project=setup.explores and not settings.explore)


def _seats_named(arguments: Arguments, lineup: Lineup) -> set[str]:
    """The seats whose model or address the caller has just chosen."""
    given = arguments.given
    named = {slug(seat) for seat in given.get("member_models", {})}
    named |= {seat for seat, flag in ((EVERYONE, "model"), (MODERATOR, "moderator_model")) if flag in given}
    if "models" in given:
        named |= {EVERYONE, *undealt(lineup.speakers)}
    if "base_url" in given:
        named |= {seat for seat, speaker in lineup.speakers.items() if speaker.at_base_url}
    return named
