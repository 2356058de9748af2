"""The user's installed coding agent as a speaker. Each call is a new process, in an empty folder."""

import os
import re
import tempfile
from pathlib import Path

from council_graph.concurrency import in_thread
from council_graph.errors import CouncilInputError, unknown
from council_graph.prompting.conversation import Conversation
from council_graph.prompting.templates import wording
from council_graph.speakers.agents.claude import CLAUDE
from council_graph.speakers.agents.codex import CODEX
from council_graph.speakers.agents.failures import fault_of
from council_graph.speakers.agents.gemini import GEMINI
from council_graph.speakers.agents.opencode import OPENCODE
from council_graph.speakers.agents.program import INSTRUCTIONS, Job, Launch, Program
from council_graph.speakers.base import CallInfo, Fault, Response, Speaker
from council_graph.speakers.faults import quotable
from council_graph.speakers.process import run_program

PROGRAMS = {program.name: program for program in (CLAUDE, CODEX, GEMINI, OPENCODE)}
# Set for an agent, and so for whatever it starts.
SEATED = "COUNCIL_SEATED"
# It is an argument, so it can be neither a flag nor anything that cmd.exe acts on.
_MODEL = re.compile(r"\w[\w.:/@+\[\]-]*", re.ASCII)


class AgentSpeaker(Speaker):
    """It has no `spec`, since a stored run may not choose to spend a person's plan."""

    sees = False
    has_own_tools = True

    def __init__(self, name: str) -> None:
        program, model = read_agent(name)
        if not (path := program.find()):
            others = f" Installed here: {', '.join(found)}." if (found := installed()) else ""
            raise CouncilInputError(
                f"{program.title} is not installed: there is no `{program.name}` on PATH. "
                f"To install it, run: npm install -g {program.package}\n{others.strip()}".strip()
            )
        self._program, self._path = program, path
        self._model = ["--model", model] if model else []
        self.label = f"agent:{name}"
        self.identity = identity_of(self.label)
        self.takes_schema = program.takes_schema

    async def speak(self, conversation: Conversation, call: CallInfo) -> Response:
        launch, scratch = await in_thread(lambda: self._set_up(conversation))
        argv = [self._path, *launch.arguments, *self._model]
        # OpenCode goes by PWD.
        variables = {**launch.variables, "PWD": scratch, SEATED: "1"}
        ended = await run_program(self.label, argv, launch.prompt, variables, scratch)
        try:
            outcome = self._program.read(ended)
        except (LookupError, TypeError, AttributeError):  # another version's envelope
            outcome = None
        if isinstance(outcome, Response):
            return outcome
        if outcome:
            raise fault_of(outcome, self._program, self.label)
        said = quotable(ended.complaints or ended.output) or "it printed nothing"
        raise Fault(
            f"{self.label} exited with status {ended.status} and no reply ({said}). "
            f"Check that `{self._program.name}` works by itself, and is up to date.",
            "rejected",
        )

    def _set_up(self, conversation: Conversation) -> tuple[Launch, str]:
        schema = conversation.schema if self.takes_schema and conversation.strict else None
        places = conversation.exploring.places.values() if conversation.exploring else ()
        instructions = wording()["agent"]["instructions"]
        job = Job(conversation.text(whole_schema=not schema), instructions, schema, list(map(Path, places)))
        try:
            launch = self._program.launch(job)
            scratch = tempfile.mkdtemp(prefix="council-seat-")
            for name, text in {INSTRUCTIONS: instructions, **launch.files}.items():
                Path(scratch, name).parent.mkdir(exist_ok=True)
                Path(scratch, name).write_text(text, encoding="utf-8")
        except (OSError, CouncilInputError) as error:
            raise Fault(f"Cannot start {self.label}: {error}", "fatal") from None
        return launch, scratch


def read_agent(name: str) -> tuple[Program, str]:
    """From what follows `agent:`, the program and its model, which may be blank."""
    program, colon, model = name.partition(":")
    if "," in name:
        raise CouncilInputError(
            "To seat several agents, use --models, as in --models agent:claude,agent:codex."
        )
    if program not in PROGRAMS:
        raise unknown("agent", program, PROGRAMS)
    if colon and not _MODEL.fullmatch(model):
        raise CouncilInputError(
            f"{model[:80]!r} is not a model's name. Write agent:{program}, or agent:{program}:MODEL."
        )
    return PROGRAMS[program], model


def identity_of(label: str) -> str:
    """A seated Runnable has a label of the same form, and that label is its identity."""
    return f"installed {label}"


def installed() -> list[str]:
    return [f"agent:{name}" for name, program in PROGRAMS.items() if program.find()]


def offer() -> str | None:
    """The flag that would seat every installed agent."""
    names = installed()
    return f"--model{'s' * (len(names) > 1)} {','.join(names)}" if names else None


def refuse_nesting() -> None:
    if os.environ.get(SEATED):
        raise CouncilInputError(
            "This agent has a seat on a council, so it cannot start one. Give your own reply."
        )
