"""Wait for the asker's answers. With any, the question is framed again; with none, the assumptions stand."""

from functools import partial

from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.types import interrupt

from council_graph.concurrency import in_thread
from council_graph.config.notes import Told, admit_note
from council_graph.debate.asker import QUESTIONS, moment, with_additions
from council_graph.debate.record import Notice
from council_graph.errors import CouncilInputError
from council_graph.graph.context import RunContext
from council_graph.graph.progress import note
from council_graph.graph.state import Json, Next, State, go, read

_CANNOT_WAIT = (
    "The council had questions for you, but went on its assumptions: only a stored run, or a graph with a "
    "checkpointer, can wait for answers."
)


def can_wait() -> bool:
    return bool(get_config()["configurable"].get(CONFIG_KEY_CHECKPOINTER))


async def ask_user(state: State, context: RunContext) -> Next:
    debate = read(state)
    if debate.has_answers:  # a stored run gets them as a note
        return go("map_domain")
    if not can_wait():
        note(debate, _CANNOT_WAIT)
        return go("route", notices=[Notice(text=_CANNOT_WAIT)])
    questions = [asked.model_dump(exclude={"answered"}) for asked in debate.questions]
    request: Json = {"id": QUESTIONS, "kind": "user", "questions": questions}
    while True:
        said = interrupt(request)
        told = Told(None if isinstance(said, str) and not said.strip() else said)
        try:
            answers = await in_thread(
                partial(admit_note, told, debate, context.settings, moment(debate), True)
            )
        except CouncilInputError as error:
            # LangGraph replays an answer on every resume, so raising here would block the thread for good.
            request = {**request, "error": str(error)}
            continue
        if answers is None:
            return go("route")
        debate = with_additions(debate, [answers])
        return go("map_domain", sources=debate.sources, notes=debate.notes)
