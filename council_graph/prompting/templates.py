"""Render the templates. Only our own files are templates; everything else is data, and is fenced."""

import hashlib
import json
import re
import tomllib
from collections.abc import Callable
from functools import cache, lru_cache, partial

from jinja2 import DictLoader, Environment, StrictUndefined

from council_graph.debate.record import Debate
from council_graph.debate.result import Evidence, Turn
from council_graph.debate.sums import working
from council_graph.paths import PROMPTS


def render(template: str, **values: object) -> str:
    return environment().get_template(template).render(values).strip()


@cache
def wording() -> dict[str, dict[str, str]]:
    return tomllib.loads((PROMPTS / "wording.toml").read_text(encoding="utf-8"))


def all_prompts() -> tuple[object, ...]:
    """Everything that models read, apart from modes and members."""
    return _templates(), wording()


@cache
def _templates() -> dict[str, str]:
    """Every file is read here, once, so that rendering never blocks an event loop."""
    paths = sorted([*PROMPTS.glob("*.md"), *PROMPTS.glob("steps/*.md"), *PROMPTS.glob("eval/*.md")])
    return {path.relative_to(PROMPTS).as_posix(): path.read_text(encoding="utf-8") for path in paths}


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=DictLoader(_templates()), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    jinja.filters.update(fence=fence, quoted=_quoted, counts=_counts)
    jinja.globals.update(
        anonymous=_anonymous, said=_said, in_file=_in_file, working=working, checks=wording()["checks"]
    )
    return jinja


def fence(text: str, kind: str, **attributes: str | None) -> str:
    """The tag carries a hash of the text, so the text cannot hold the tag that closes it."""
    tag = f"{kind}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}"
    labels = "".join(f" {name}={_quoted(value)}" for name, value in attributes.items() if value)
    return f"<{tag}{labels}>\n{text.rstrip()}\n</{tag}>"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("<", "‹").replace(">", "›")


def _counts(tally: dict[str, int]) -> str:
    return ", ".join(f"{stance} {votes}" for stance, votes in tally.items()) or "none"


def _in_file(evidence: list[Evidence]) -> str:
    """A finding's quote from an explored file, which is in no prompt, and may have changed since."""
    item = next((item for item in evidence if item.file and item.check == "quoted"), None)
    return f' At {item.location}: "{item.quote}"'.replace("\n", "\n  ") if item else ""


def _anonymous(debate: Debate, member_id: str) -> Callable[[str], str]:
    seat = debate.seat(member_id)
    # A name of one letter cannot be told from an option's id.
    named = len(seat.name) > 1 and (seat.name != seat.role or seat.persona)
    return partial(_withhold, seat.role.removeprefix("The "), seat.name if named else None)


def _said(debate: Debate, turn: Turn, follows: str | None, with_findings: bool) -> str:
    say, short = _anonymous(debate, turn.member), debate.plan.short
    return render(
        "steps/said.md", turn=turn, say=say, short=short, follows=follows, with_findings=with_findings
    )


@lru_cache(maxsize=1024)  # every member of a step reads the same turns
def _withhold(role: str, name: str | None, text: str) -> str:
    """Hides a speaker who names itself, and indents its lines so that none can pose as another turn."""
    # Only where a sentence starts: "such as the customer in Ohio" names no speaker.
    pattern = rf"(?:^|(?<=[.!?]\s))as (?:the|a|an) {re.escape(role)}\b"
    if name:
        pattern += rf"|(?-i:(?<![A-Za-z]){re.escape(name)}(?![A-Za-z]))"
    return re.sub(pattern, "[name withheld]", text, flags=re.I | re.M).replace("\n", "\n  ")
