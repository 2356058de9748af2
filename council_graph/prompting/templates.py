"""Render the templates. Only our own files are templates; everything else is data, and is fenced."""

import hashlib
import json
import re
import tomllib
from collections.abc import Callable
from functools import cache, lru_cache, partial

from jinja2 import DictLoader, Environment, StrictUndefined

from council_graph.debate.record import Debate
from council_graph.paths import PROMPTS


def render(template: str, **values: object) -> str:
    return environment().get_template(template).render(values).strip()


@cache
def wording() -> dict[str, dict[str, str]]:
    return tomllib.loads((PROMPTS / "wording.toml").read_text(encoding="utf-8"))


@cache
def environment() -> Environment:
    """Every file is read here, once, so that rendering never blocks an event loop."""
    paths = [*PROMPTS.glob("*.md"), *PROMPTS.glob("steps/*.md"), *PROMPTS.glob("eval/*.md")]
    texts = {path.relative_to(PROMPTS).as_posix(): path.read_text(encoding="utf-8") for path in paths}
    jinja = Environment(
        loader=DictLoader(texts), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    jinja.filters.update(fence=_fence, quoted=_quoted, counts=_counts)
    jinja.globals.update(anonymous=_anonymous, checks=wording()["checks"])
    # Compiled now, or every member of the first step would wait for it.
    for name in ("steps/parts.md", "steps/turn.md", "moderator.md"):
        jinja.get_template(name)
    return jinja


def _fence(text: str, kind: str, **attributes: str | None) -> str:
    """The tag carries a hash of the text, so the text cannot hold the tag that closes it."""
    tag = f"{kind}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}"
    labels = "".join(f" {name}={_quoted(value)}" for name, value in attributes.items() if value)
    return f"<{tag}{labels}>\n{text.rstrip()}\n</{tag}>"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("<", "‹").replace(">", "›")


def _counts(tally: dict[str, int]) -> str:
    return ", ".join(f"{stance} {votes}" for stance, votes in tally.items()) or "none"


def _anonymous(debate: Debate, member_id: str) -> Callable[[str], str]:
    """Hides a speaker who names itself, and indents its lines so that none can pose as another turn."""
    seat = debate.seat(member_id)
    # Only where a sentence starts: "such as the customer in Ohio" names no speaker.
    names = [rf"(?:^|(?<=[.!?]\s))as (?:the|a|an) {re.escape(seat.role.removeprefix('The '))}\b"]
    # A name of one letter cannot be told from an option's id.
    if len(seat.name) > 1 and (seat.name != seat.role or seat.persona):
        names.append(rf"(?-i:(?<![A-Za-z]){re.escape(seat.name)}(?![A-Za-z]))")
    return partial(_withhold, "|".join(names))


@lru_cache(maxsize=2048)
def _withhold(names: str, text: str) -> str:
    """Cached, since every member of a step reads the same turns."""
    return re.sub(names, "[name withheld]", text, flags=re.I | re.M).replace("\n", "\n  ")
