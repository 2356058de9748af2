"""`council doctor`: what is set up, and what to do about each gap. It makes no call and prints no key."""

import json
import os
from argparse import Namespace
from importlib.util import find_spec
from typing import NamedTuple

from council_graph.config.catalog import load_catalog
from council_graph.config.settings import load_settings
from council_graph.errors import CouncilInputError
from council_graph.paths import store_home
from council_graph.report.text import printable
from council_graph.skill import installs
from council_graph.speakers.agents.speaker import PROGRAMS, offer
from council_graph.speakers.lineup import EVERYONE, choose_lineup, planned_labels


class Check(NamedTuple):
    ok: bool
    # What was found, or what to do.
    detail: str
    # A gap that the skill does not mind.
    optional: bool = False


def doctor(flags: Namespace) -> int:
    skills = _skills()
    has_skill = any(check.ok for check in skills)
    council_model, model = _model(has_skill)
    checks = [
        ("model", model),
        ("agents", _agents()),
        ("search", _search(has_skill)),
        ("documents", _documents()),
        ("store", _store()),
    ]
    checks += [("skill", check) for check in skills]
    if flags.json:
        rows = [{"name": name, **check._asdict()} for name, check in checks]
        print(json.dumps({"council_model": council_model, "checks": rows}, ensure_ascii=False, indent=2))
    else:
        for name, check in checks:
            mark = "✓" if check.ok else "○" if check.optional else "✗"
            print(printable(f"{mark} {name:<10} {check.detail}").replace("\n", "\n" + " " * 11))
    return 0


def _model(has_skill: bool) -> tuple[str | None, Check]:
    """Also the model that was set for the council itself: a stray key or the embedded model is not one."""
    try:
        load_catalog()
        settings = load_settings({})
        if has_skill and not settings.model and planned_labels(settings)[EVERYONE] == "local":
            how = "To debate from the terminal, set COUNCIL_MODEL and its key."
            return None, Check(False, f"Optional: the skill uses your agent's model. {how}", optional=True)
        lineup = choose_lineup(settings)
    except CouncilInputError as error:
        return None, Check(False, str(error))
    speaker = lineup[EVERYONE]
    if speaker.small:
        shallow = f"{speaker.label}, whose advice is shallow"
        if has_skill:
            detail = f"Optional: the skill uses your agent's model. The terminal uses {shallow}."
            return None, Check(False, detail, optional=True)
        fix = "Seat your agents, as below" if offer() else "Set COUNCIL_MODEL and its key"
        return None, Check(False, f"Only {shallow}. {fix}, or use the skill.")
    if settings.model or settings.api_key:
        council_model = None if speaker.label == "host" else speaker.label
        labels = ", ".join(dict.fromkeys(lineup.labels.values()))
        return council_model, Check(True, f"{labels}, set for the council.")
    stray = "since OPENAI_API_KEY is set. The skill uses it only if COUNCIL_MODEL names it."
    return None, Check(True, f"{speaker.label}, {stray}")


def _agents() -> Check:
    if flag := offer():
        return Check(True, f"Installed; their logins were not checked. To seat them on your own plan: {flag}")
    titles = ", ".join(program.title for program in PROGRAMS.values())
    return Check(
        False, f"Optional: none is installed. These can take seats with no key: {titles}.", optional=True
    )


def _search(has_skill: bool) -> Check:
    if os.environ.get("TAVILY_API_KEY", "").strip():
        return Check(True, "Tavily, with TAVILY_API_KEY.")
    if has_skill:
        how = "For --research on a model of your own, set TAVILY_API_KEY."
        return Check(False, f"Optional: the skill uses your agent's search. {how}", optional=True)
    return Check(False, "None. Set TAVILY_API_KEY for --research; as a skill, the host's own search is used.")


def _documents() -> Check:
    if find_spec("office_oxide"):
        return Check(True, "PDF, Word, PowerPoint and Excel files can be read.")
    return Check(
        False, "Text only. For PDF and Office files, run in the checkout: pip install '.[documents]'"
    )


def _store() -> Check:
    try:
        home = store_home()
    except CouncilInputError as error:
        return Check(False, str(error))
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        return Check(True, str(home))
    return Check(False, f"{home} cannot be written to. Set COUNCIL_HOME to another folder.")


def _skills() -> list[Check]:
    found = [
        Check(not problem, f"{harness}: {folder}" + (f". {problem}" if problem else ""))
        for harness, folder, problem in installs()
    ]
    return found or [Check(False, "Not installed in any coding agent. Run: council skill install")]
