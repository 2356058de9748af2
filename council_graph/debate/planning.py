"""Turn a question and a request into a plan, refusing what cannot work before any call is made."""

import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from council_graph.debate.members import ALL, MODERATOR, Member, from_persona, slug
from council_graph.debate.modes import Mode
from council_graph.debate.pictures import check_pictures
from council_graph.debate.record import Plan, Source
from council_graph.debate.request import MAX_MEMBERS, Request, SourceText
from council_graph.debate.triggers import Trigger, read_trigger
from council_graph.errors import CouncilInputError, unknown

DEFAULT_MODE = "deliberate"
DEFAULT_CONVERGENCE = 0.10
DEFAULT_SOURCE_CHARS = 400_000
_DEPTH_ALIASES = {"medium": "standard"}

T = TypeVar("T")


@dataclass(frozen=True)
class Catalog:
    modes: dict[str, Mode]
    members: dict[str, Member]
    revisit: Mode


def new_run_id() -> str:
    return secrets.token_hex(4)


def now() -> str:
    return datetime.now().astimezone().isoformat()


def require_text(text: str, what: str, hint: str = "Say what the council should consider.") -> str:
    if not text.strip(" \t\r\n\ufeff\u200b\u3000\xa0"):
        raise CouncilInputError(f"The {what} is empty. {hint}")
    # A lone surrogate, from bytes that were not text, could be neither sent nor stored.
    return text.strip().encode(errors="replace").decode()


def make_plan(question: str, request: Request, catalog: Catalog, defaults: Request) -> Plan:
    """The request beats a trigger in the question, which beats the defaults from settings files."""
    trigger = read_trigger(question, catalog.members)
    question = require_text(trigger.question, "question")
    mode_id = _first(request.mode, trigger.mode, defaults.mode, DEFAULT_MODE).strip().lower()
    if mode_id not in catalog.modes:
        raise unknown("mode", mode_id, catalog.modes)
    mode = catalog.modes[mode_id]
    defaults = _defaults_for(mode, defaults)
    depth = _choose_depth(mode, _first(request.depth, trigger.depth, defaults.depth, next(iter(mode.depths))))

    names = request.members if request.members is not None else _mentioned(trigger, request, mode)
    agents = request.agents
    if names is None and request.personas is None and agents is None:
        names, agents = defaults.members, defaults.agents
    named = names is not None or request.personas is not None or mode.panel.rule == "roster"
    if named:
        members = _choose_members(mode, catalog, names, request, agents)
    else:
        members = [catalog.members[member_id] for member_id in mode.panel.roster]
        agents = agents or mode.depths[depth].agents
        if mode.panel.rule == "routed":
            _check_roster_holds(mode, agents)

    options = _check_options(request.options or [])
    max_rounds = request.max_rounds or defaults.max_rounds
    mode = mode.at(depth)
    if _first(request.one_round, defaults.one_round, False):
        mode = _one_round(mode, request)

    return Plan(
        run_id=new_run_id(),
        created=now(),
        question=question,
        mode=mode,
        depth=depth,
        members=members,
        named=named,
        agents=None if named else agents,
        options=options,
        research=_first(request.research, defaults.research, mode.depths[depth].research),
        lightweight=_first(request.lightweight, defaults.lightweight, False),
        short=_first(request.short, defaults.short, False),
        max_rounds=max_rounds or mode.depths[depth].max_rounds,
        fixed_rounds=max_rounds is None and mode.depths[depth].max_rounds == 1,
        convergence=_first(request.convergence, defaults.convergence, DEFAULT_CONVERGENCE),
        seed=_first(request.seed, defaults.seed, secrets.randbelow(10**9)),
        models={},
        # Never from a settings file, which would leave a script waiting for answers.
        ask=bool(request.ask),
    )


def number_sources(
    texts: Sequence[SourceText], held: Sequence[Source], question: str, limit: int
) -> list[Source]:
    """Add `texts` to the sources already `held`, within the limit on all that members must read."""
    sources = list(held)
    for given in texts:
        text = given.text.removeprefix("\ufeff").replace("\r\n", "\n").encode(errors="replace").decode()
        if not (text.strip() or given.picture):
            raise CouncilInputError(f"The source {given.name!r} is empty. Leave it out, or give its text.")
        sources.append(Source(id=f"S{len(sources) + 1}", name=given.name, text=text, picture=given.picture))
    check_pictures([source.picture for source in sources if source.picture])
    sizes = [*((len(source.text), source.name) for source in sources), (len(question), "the question")]
    if (total := sum(size for size, _ in sizes)) > limit:
        largest = ", ".join(f"{name} ({size:,})" for size, name in sorted(sizes, reverse=True)[:3])
        raise CouncilInputError(
            f"The question and sources hold {total:,} characters, {total - limit:,} over the limit of {limit:,}. "
            f"The largest: {largest}. Leave some out, or raise --max-source-chars."
        )
    return sources


def _first(*values: T | None) -> T:
    return next(value for value in values if value is not None)


def _defaults_for(mode: Mode, defaults: Request) -> Request:
    """A saved panel belongs to the mode that it was saved with. So does a depth, if a mode was saved."""
    if mode.id == (defaults.mode or DEFAULT_MODE).strip().lower():
        return defaults
    depth = defaults.depth if defaults.mode is None and defaults.depth in mode.depths else None
    return defaults.model_copy(update={"depth": depth, "members": None, "agents": None})


def _mentioned(trigger: Trigger, request: Request, mode: Mode) -> list[str] | None:
    """The members whom the question asks for, unless the request chooses the panel another way."""
    if trigger.members is None or request.personas is not None:
        return None
    if trigger.members == [ALL]:
        return trigger.members if mode.id == trigger.mode and request.agents is None else None
    return trigger.members if request.agents in (None, len(trigger.members)) else None


def _choose_depth(mode: Mode, wanted: str) -> str:
    depth = wanted.strip().lower()
    depth = _DEPTH_ALIASES.get(depth, depth)
    if depth not in mode.depths:
        raise CouncilInputError(
            f"The {mode.id} mode has no depth {wanted!r}. It has: {', '.join(mode.depths)}."
        )
    return depth


def _one_round(mode: Mode, request: Request) -> Mode:
    if (request.max_rounds or 1) > 1:
        raise CouncilInputError(
            f"--one-round cannot go with --max-rounds {request.max_rounds}. Drop one, or add --no-one-round."
        )
    if shortened := mode.in_one_round():
        return shortened
    raise CouncilInputError(
        f"The {mode.id} mode cannot run with --one-round: its members take no stance until they have read "
        "each other. Choose another mode, or add --no-one-round."
    )


def _choose_members(
    mode: Mode, catalog: Catalog, names: list[str] | None, request: Request, agents: int | None
) -> list[Member]:
    panel = mode.panel
    if names is None and request.personas is None:
        _check_size(mode, agents)
        _check_roster_holds(mode, agents)
        usual = panel.default or panel.roster
        ids = list(dict.fromkeys([*usual, *panel.roster]))[: agents or len(usual)]
    else:
        ids = [each for name in map(slug, names or []) for each in (panel.roster if name == ALL else [name])]
    members = [_look_up(catalog.members, member_id) for member_id in ids]
    members += [from_persona(persona) for persona in request.personas or []]

    if not members:
        raise CouncilInputError("The panel is empty. Name at least one member; `council members` lists them.")
    if len(members) > MAX_MEMBERS:
        raise CouncilInputError(f"The panel has {len(members)} members; at most {MAX_MEMBERS} can sit.")
    counts = Counter(member.id for member in members)
    if MODERATOR in counts:
        raise CouncilInputError("The name 'moderator' is taken by the moderator. Give that persona another.")
    if repeated := [member_id for member_id, count in counts.items() if count > 1]:
        raise CouncilInputError(f"Duplicate name on the panel: {', '.join(repeated)}. Each member sits once.")
    _check_size(mode, len(members))
    if agents and agents != len(members):
        raise CouncilInputError(
            f"--agents is {agents}, but {len(members)} members were named. Drop one of the two."
        )
    return members


def _look_up(members: Mapping[str, Member], member_id: str) -> Member:
    if member := members.get(member_id) or members.get(member_id.removeprefix("the-")):
        return member
    raise unknown("member", member_id, members)


def _check_size(mode: Mode, count: int | None) -> None:
    if mode.panel.size and count and count != mode.panel.size:
        raise CouncilInputError(
            f"A {mode.id} takes exactly {mode.panel.size} members, not {count}. "
            "Change the panel, or use --mode roundtable, which seats any number."
        )


def _check_roster_holds(mode: Mode, agents: int | None) -> None:
    if agents and agents > len(mode.panel.roster):
        raise CouncilInputError(
            f"The {mode.id} mode has {len(mode.panel.roster)} members of its own, not {agents}. "
            "Name a larger panel with --members."
        )


def _check_options(options: list[str]) -> list[str]:
    if len(options) == 1:
        raise CouncilInputError("One option is not a choice. Give --option at least twice, or not at all.")
    if len({option.casefold() for option in options}) < len(options):
        raise CouncilInputError("Two options are the same. Give each option once.")
    return options
