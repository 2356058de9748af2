"""What a request can do without, and which of those an endpoint has objected to."""

import re
from typing import Literal

from council_graph.speakers import faults
from council_graph.speakers.complaints import Complaint

Option = Literal["cache", "cap", "unstreamed", "tools_in_chat", "tool_choice", "schema"]

# An endpoint names the argument in `param`, or only in its message. The schema is last, as the likeliest
# to be meant by a complaint that names none.
_NAMES: dict[Option, str] = {
    "cache": r"prompt_cache",
    "cap": r"max_\w*tokens|in the (completion|output)|\d output tokens",
    "unstreamed": r"\bstream(ing)?\b\W.{0,30}(true|required)|(only|must).{0,30}\bstream|non-stream|^stream$",
    # OpenAI's reasoning models take tools only through its other API.
    "tools_in_chat": r"/v1/responses",
    "tool_choice": r"tool.?choice",
    "schema": r"response.?format|schema|output_config|structured.output|grammar|requested parameters"
    r"|extra inputs|deserialize|(unknown|unrecognized|unsupported) (field|name|param|request arg)",
}


def refused(complaint: Complaint, sent: set[Option]) -> set[Option]:
    """What the endpoint will refuse in any call."""
    cause = faults.cause_of(complaint)
    if cause is faults.STREAMED:
        return sent & {"unstreamed"}
    if cause is faults.SMALL_QUOTA and complaint.status == 413:
        return sent & {"cap"}  # Groq counts the cap against the minute's tokens
    if cause is faults.OVERFLOW:
        sent = sent & {"cap"}  # vLLM and OpenRouter count it against the context
    elif cause is not faults.REJECTED:
        return set()
    said = (complaint.message, *complaint.codes.split())
    for option, name in _NAMES.items():
        if option in sent and any(re.search(name, part, re.I) for part in said):
            return {option}
    return set()


def suspected(complaint: Complaint, sent: set[Option]) -> set[Option]:
    """What this one call is worth trying without."""
    cause = faults.cause_of(complaint)
    if cause is faults.MALFORMED:
        return sent & {"schema"}
    return sent - {"unstreamed", "tools_in_chat"} if cause is faults.REJECTED else set()
