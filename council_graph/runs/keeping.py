"""What is kept of a run beside its checkpoints: its settings, its result, and a line in the journal."""

from pathlib import Path
from typing import Any

from council_graph.config.settings import Settings
from council_graph.debate.dealing import undealt
from council_graph.debate.members import MODERATOR
from council_graph.debate.record import Plan
from council_graph.errors import CouncilInputError, Unguarded
from council_graph.graph.context import RunContext
from council_graph.paths import project_root
from council_graph.report.result import Result
from council_graph.runs.explored import note_paths
from council_graph.runs.folder import cannot_write
from council_graph.runs.journal import append_record, remembered_journal
from council_graph.runs.store import Manifest, Run, Setup
from council_graph.speakers.lineup import EVERYONE

_LIMITS = {"timeout", "concurrency", "token_budget", "max_source_chars", "max_lookups"}


def manifest_for(plan: Plan, context: RunContext) -> Manifest:
    debate = {"created": plan.created, "question": plan.question, "mode": plan.mode.id, "depth": plan.depth}
    revisit_of = plan.earlier.link.of if plan.earlier else None
    return Manifest.model_validate({**debate, **dict(_setup_of(context)), "revisit_of": revisit_of})


def remember(run: Run, context: RunContext, *, new_followup: bool = False) -> None:
    """Flags hold for the later steps of what they were given to: the debate, or one follow-up."""
    manifest, setup = run.manifest(), _setup_of(context)
    changes = {"followup": setup} if new_followup or manifest.followup else dict(setup)
    if "followup" not in changes:
        note_paths(run, context.settings)
    try:
        run.save_manifest(manifest.model_copy(update=changes))
    except OSError as error:
        raise cannot_write(run.home, error) from None


def remembered_settings(setup: Setup) -> dict[str, Any]:
    models = dict(setup.models)
    dealt = [models.pop(seat) for seat in undealt(models)]
    main = models.pop(EVERYONE, None)
    return {
        **setup.model_dump(include=_LIMITS),
        "model": None if dealt else main,
        "models": dealt if dealt and all(dealt) else None,
        "moderator_model": models.pop(MODERATOR, None),
        "member_models": {seat: model for seat, model in models.items() if model},
        "journal": remembered_journal(setup),
    }


def _setup_of(context: RunContext) -> Setup:
    lineup, journal = context.lineup, context.settings.journal
    if isinstance(journal, Path):
        folder, root = journal.resolve(), project_root()
        kept: bool | str = folder.relative_to(root).as_posix() if folder.is_relative_to(root) else True
    else:
        kept = journal
    return Setup(
        **context.settings.model_dump(include=_LIMITS),
        fingerprints=lineup.fingerprints,
        labels=lineup.labels,
        models={seat: speaker.spec for seat, speaker in lineup.speakers.items()},
        journal=kept,
        explores=bool(context.settings.explore),
    )


def save(run: Run, result: Result) -> Result:
    run.save_result(result)
    manifest = run.manifest()
    if manifest.followup and result.status in ("complete", "partial"):
        run.save_manifest(manifest.model_copy(update={"followup": None}))
    _link_to_earlier(run, result)
    return run.with_outcomes(result.model_copy(update={"revisited_by": manifest.revisited_by}))


def with_journal_entry(run: Run | None, result: Result, settings: Settings) -> Result:
    try:
        _write_journal(run, result, settings)
    except (OSError, CouncilInputError) as error:
        return warned(result, f"The journal could not be written ({error}).")
    return result


def warned(result: Result, warning: str) -> Result:
    return result.model_copy(update={"warnings": [*result.warnings, warning]})


def _write_journal(run: Run | None, result: Result, settings: Settings) -> None:
    journal = settings.journal
    if result.status not in ("complete", "partial") or not journal:
        return
    if run is None:
        append_record(None, journal, result)
    elif not (manifest := run.manifest()).journaled:
        if settings.guarded and isinstance(journal, Path) and not journal.resolve().is_relative_to(run.home):
            raise Unguarded(f"write to {journal}", f"`council resume {run.id}`")
        append_record(run, journal, result)
        run.save_manifest(manifest.model_copy(update={"journaled": True}))


def _link_to_earlier(run: Run, result: Result) -> None:
    if result.revisit and result.verdict:
        earlier = Run(run.home, result.revisit.of)
        if earlier.path("run.json").exists() and run.id not in (manifest := earlier.manifest()).revisited_by:
            earlier.save_manifest(
                manifest.model_copy(update={"revisited_by": [*manifest.revisited_by, run.id]})
            )
