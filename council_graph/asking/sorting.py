"""The one call that sorts a chat message. A bad reply is not sent back: the user is asked instead."""

from pydantic import ValidationError

from council_graph.asking.queue import CallQueue
from council_graph.asking.reading import Unreadable, find_object
from council_graph.asking.retry import Retries
from council_graph.debate.replies import Form
from council_graph.debate.sorting import SortReply
from council_graph.prompting.conversation import Conversation, Files
from council_graph.prompting.schemas import schema_for
from council_graph.speakers.base import CallInfo, Fault, Speaker

_CALL = CallInfo("sort", "sort_message")


class _TaskAlone(Conversation):
    def material(self, files: Files | None = None) -> str:
        """A debate's opening says that the asker wants advice, which is what this call is to find out."""
        return ""


async def ask_to_sort(
    speaker: Speaker, task: str, form: Form[SortReply], *, timeout: float, queue: CallQueue
) -> SortReply:
    """Raises a `Fault` if there is no valid reply."""
    schema = schema_for(form, short=False, described=set())
    conversation = _TaskAlone("", "", [], task, schema)
    async with queue.place(_CALL, capped=speaker.timed):
        if speaker.timed:
            response = await Retries(timeout).run(lambda: speaker.speak(conversation, _CALL))
        else:
            response = await speaker.speak(conversation, _CALL)
    try:
        if response.ending != "finished":
            raise Unreadable(response.ending)
        return form.read(find_object(response.text.encode(errors="replace").decode(), schema))
    except (Unreadable, ValidationError):
        raise Fault(f"{speaker.label} gave no usable reply", "turn") from None
