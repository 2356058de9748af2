"""One folder for each run. `show` and `list` read only its JSON files, so this module imports no LangGraph."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from council_graph.debate.result import Outcome
from council_graph.errors import CouncilInputError, describe
from council_graph.paths import RUN_ID, project_root, store_home
from council_graph.report.result import Result
from council_graph.runs.folder import Folder, cannot_write

FORMAT_VERSION = 1
UNSAVED = "The run could not be fully saved"
_IGNORE_ALL = "*\n"
# Gemini CLI's file tool refuses what git ignores. It trims a line's leading space and git does not, so these
# lines open the host's prompts and sources to it alone.
_BUT_FOR_GEMINI = """\
# Git takes no notice of the indented lines. They let Gemini CLI read its prompts.
 !/runs/
 !/runs/*/
 !/runs/*/host/
 !/runs/*/host/*
 /runs/*/host/*.answer.json
"""


class Damaged(CouncilInputError):
    """A file of a run cannot be read. Its other files may still serve."""


class Setup(BaseModel):
    """Who speaks, and within what limits. It holds no key, address or command."""

    # By seat: a hash of its model with its endpoint or command.
    fingerprints: dict[str, str]
    labels: dict[str, str]
    # By seat; None where naming the model again would take a path or a command.
    models: dict[str, str | None]
    timeout: float
    concurrency: int | None
    token_budget: int | None
    max_source_chars: int
    # A folder relative to the project, True for the configured one, False for none.
    journal: bool | str
    max_lookups: int | None = None
    # Only whether it did. Where is kept apart from the run, by `explored.py`.
    explores: bool = False


class Manifest(Setup):
    """`run.json`: what it takes to find a run and go on with it."""

    format_version: int = FORMAT_VERSION
    created: str
    question: str
    mode: str
    depth: str
    journaled: bool = False
    # Set while a follow-up is unanswered, whose flags hold for it alone.
    followup: Setup | None = None
    revisit_of: str | None = None
    revisited_by: list[str] = []

    @property
    def in_force(self) -> Setup:
        return self.followup or self


class _Outcomes(BaseModel):
    """`outcomes.json`. Nothing else writes it, so no follow-up or resume can undo an outcome."""

    format_version: int = FORMAT_VERSION
    outcomes: list[Outcome] = []


class Run(Folder):
    def __init__(self, home: Path, run_id: str) -> None:
        when_locked = (
            f"Run {run_id} is locked: it is running in another process. Wait for that to end, "
            f"then run: council resume {run_id}"
        )
        super().__init__(home, home / "runs" / run_id, when_locked)
        self.id = run_id

    def path(self, name: str) -> Path:
        # When a project is renamed during a call, the working folder goes with it, and so finds the run again.
        if not self.folder.exists() and (moved := Run(store_home(), self.id)).folder.exists():
            self.home, self.folder = moved.home, moved.folder
        return super().path(name)

    def manifest(self) -> Manifest:
        try:
            return Manifest.model_validate(self.read_json("run.json"))
        except ValidationError as error:
            raise self.damaged("run.json", describe(error)) from None

    def save_manifest(self, manifest: Manifest) -> None:
        self.write("run.json", manifest.model_dump_json(indent=1))

    def result(self) -> Result | None:
        """The saved result, with the follow-ups, revisits and outcomes that came after it."""
        saved = self.read_json("result.json")
        if saved is None:
            return None
        later = self.read_json("followups.json") or {}
        with suppress(Damaged):
            later["revisited_by"] = self.manifest().revisited_by
        try:
            return self.with_outcomes(Result.model_validate({**saved, **later}))
        except ValidationError as error:
            raise self.damaged("result.json", describe(error)) from None

    def with_outcomes(self, result: Result) -> Result:
        try:
            return result.model_copy(update={"outcomes": self._outcomes()})
        except Damaged as error:
            return result.model_copy(update={"warnings": [*result.warnings, str(error)]})

    def add_outcome(self, outcome: Outcome) -> list[Outcome]:
        """Under a lock of its own, so that it need not wait for a follow-up."""
        try:
            with FileLock(self.path("outcomes.lock")):
                held = _Outcomes(outcomes=[*self._outcomes(), outcome])
                self.write("outcomes.json", held.model_dump_json(indent=1))
        except OSError as error:
            raise cannot_write(self.home, error) from None
        return held.outcomes

    def _outcomes(self) -> list[Outcome]:
        try:
            return _Outcomes.model_validate(self.read_json("outcomes.json") or {}).outcomes
        except ValidationError as error:
            raise self.damaged("outcomes.json", describe(error)) from None

    def verdict(self) -> Result | None:
        """The saved result if it is finished and readable; otherwise the checkpoints have to supply it."""
        with suppress(Damaged):
            if (saved := self.result()) and saved.status in ("complete", "partial"):
                return saved
        return None

    def save_result(self, result: Result) -> None:
        """A verdict, once saved, is never written again; follow-ups go beside it."""
        if self.verdict() is None:
            self.write("report.md", result.to_markdown())
            self.write("result.json", result.model_dump_json(indent=1))
        if result.followups:
            self.write(
                "followups.json", result.model_dump_json(indent=1, include={"format_version", "followups"})
            )
        if result.undermined:  # or the report would go on giving the verdict with no warning
            self.write("report.md", result.to_markdown())

    def forget_failure(self) -> None:
        """Once the run goes on, a saved failure no longer says where it stands."""
        with suppress(Damaged, OSError):
            if (saved := self.result()) and saved.status == "failed":
                self.path("result.json").unlink()
                self.path("report.md").unlink()

    def source_files(self) -> list[Path]:
        """Their names are relative to the folder that the run began in, which is most likely one of these."""
        with suppress(Damaged):
            if saved := self.result():
                return [base / source.name for source in saved.sources for base in (Path(), project_root())]
        return []

    def read_json(self, name: str) -> dict[str, Any] | None:
        try:
            data = json.loads(self.path(name).read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValueError, RecursionError) as error:
            raise self.damaged(name, str(error)) from None
        if not isinstance(data, dict) or not isinstance(data.get("format_version"), int):
            raise self.damaged(name, "it has no format version")
        if data.get("format_version") != FORMAT_VERSION:
            raise CouncilInputError(
                f"Run {self.id} has format version {data.get('format_version')}, and this release reads "
                f"version {FORMAT_VERSION}. Upgrade council-graph to open it."
            )
        return data

    def unfinished(self) -> CouncilInputError:
        return CouncilInputError(f"Run {self.id} is unfinished. First run: council resume {self.id}")

    def damaged(self, name: str, reason: str) -> Damaged:
        fix = (
            f"`council resume {self.id}` rebuilds it from the checkpoints"
            if name in ("result.json", "followups.json")
            else "Mend that file, or delete it and record the outcome again"
            if name == "outcomes.json"
            else "Restore that file, or ask the question again"
        )
        return Damaged(
            f"Run {self.id} is damaged: {self.folder / name} cannot be read ({reason}). "
            f"{fix}; other runs are not affected."
        )


def create_run(home: Path, run_id: str, manifest: Manifest) -> Run:
    run = Run(home, run_id)
    try:
        # COUNCIL_HOME may be a folder with the user's own files in it, which git must go on seeing.
        ours = home.name == ".council" or not home.exists() or not any(home.iterdir())
        run.folder.mkdir(parents=True)
        ignore = (home if ours else run.folder.parent) / ".gitignore"
        if not (ignore.exists() or ignore.is_symlink()):
            ignore.write_text(_IGNORE_ALL)
        hosted = ours and "host" in manifest.labels.values()
        if hosted and not ignore.is_symlink() and ignore.read_text(errors="replace") == _IGNORE_ALL:
            ignore.write_text(_IGNORE_ALL + _BUT_FOR_GEMINI)
        run.save_manifest(manifest)
    except OSError as error:
        raise cannot_write(home, error) from None
    return run


def all_runs(home: Path) -> list[Run]:
    folders = (path.parent for path in (home / "runs").glob("*/run.json"))
    return [
        Run(home, folder.name)
        for folder in folders
        if RUN_ID.fullmatch(folder.name) and not folder.is_symlink()
    ]


def find_run(home: Path, reference: str) -> Run:
    """By id, by a unique prefix of one, or "last"."""
    if RUN_ID.fullmatch(reference) and (home / "runs" / reference / "run.json").exists():
        return Run(home, reference)
    runs = all_runs(home)
    if reference == "last" and runs:
        return max(runs, key=started)
    matches = sorted(run.id for run in runs if reference and run.id.startswith(reference))
    if len(matches) > 1:
        raise CouncilInputError(
            f"{reference!r} fits several runs: {', '.join(matches[:8])}. Give more of the id."
        )
    if not matches:
        raise CouncilInputError(
            f"No run {reference[:80]!r} in {home}. `council list` shows the runs there. For a run that began "
            "in another project, go to that folder. From Python, a run is kept only if it is given a store."
        )
    return Run(home, matches[0])


def started(run: Run) -> float:
    try:
        return datetime.fromisoformat(run.manifest().created).timestamp()
    except ValueError:  # a damaged run still sorts, by its file's date
        return (run.folder / "run.json").lstat().st_mtime
