"""`council doctor`: what is set up, and what to do about each gap. It makes no call and prints no key."""

import json
import os
from argparse import Namespace
from importlib.util import find_spec

from council_graph.catalog import load_catalog
from council_graph.errors import CouncilInputError
from council_graph.paths import store_home
from council_graph.report.text import printable
from council_graph.settings import load_settings
from council_graph.skill import installs

# Whether it is in order, and what was found or what to do.
Check = tuple[bool, str]


def doctor(flags: Namespace) -> int:
    council_model, model = _model()
    checks = [("model", model), ("search", _search()), ("documents", _documents()), ("store", _store())]
    checks += [("skill", check) for check in _skills()]
    if flags.json:
        rows = [{"name": name, "ok": ok, "detail": detail} for name, (ok, detail) in checks]
        print(json.dumps({"council_model": council_model, "checks": rows}, ensure_ascii=False, indent=2))
    else:
        for name, (ok, detail) in checks:
            print(printable(f"{'✓' if ok else '✗'} {name:<10} {detail}").replace("\n", "\n" + " " * 11))
    return 0


def _model() -> tuple[str | None, Check]:
    """Also the model that was set for the council itself: a stray key or the embedded model is not one."""
    from council_graph.speakers.lineup import EVERYONE, choose_lineup

    try:
        load_catalog()
        settings = load_settings({})
        speaker = choose_lineup(settings)[EVERYONE]
    except CouncilInputError as error:
        return None, (False, str(error))
    if speaker.small:
        return None, (
            False,
            f"Only {speaker.label}, whose advice is shallow. Set COUNCIL_MODEL and its key, or use the skill.",
        )
    if settings.model or settings.api_key:
        return (None if speaker.label == "host" else speaker.label), (
            True,
            f"{speaker.label}, set for the council.",
        )
    return None, (
        True,
        f"{speaker.label}, since OPENAI_API_KEY is set. The skill uses it only if COUNCIL_MODEL names it.",
    )


def _search() -> Check:
    if os.environ.get("TAVILY_API_KEY", "").strip():
        return True, "Tavily, with TAVILY_API_KEY."
    return False, "None. Set TAVILY_API_KEY for --research; as a skill, the host's own search is used."


def _documents() -> Check:
    if find_spec("markitdown"):
        return True, "PDF, Word, PowerPoint and Excel files can be read."
    return False, "Text only. For PDF and Office files, run in the checkout: pip install '.[documents]'"


def _store() -> Check:
    try:
        home = store_home()
    except CouncilInputError as error:
        return False, str(error)
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        return True, str(home)
    return False, f"{home} cannot be written to. Set COUNCIL_HOME to another folder."


def _skills() -> list[Check]:
    found = [
        (not problem, f"{harness}: {folder}" + (f". {problem}" if problem else ""))
        for harness, folder, problem in installs()
    ]
    return found or [(False, "Not installed in any coding agent. Run: council skill install")]
