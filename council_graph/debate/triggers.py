"""Plain-language requests: a leading phrase that picks the mode, the depth or the members."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from council_graph.debate.members import ALL

_SLASH = re.compile(r"/council(?![\w/-])[\s:]*", re.I)
# A hyphen separates only beside a space, so that "Deep-sea mining?" stays whole.
_BREAK = r"(?:\s*[:：‒–—―−⸺⸻﹘﹣－]+\s*|\s+[-‐‑]+\s*|[-‐‑]+\s+|--+)"
_NAME = re.compile(rf"flow ?council(?:{_BREAK}|[\s,]+|$)", re.I)
_TOGGLE = r"(?:deliberate|brainstorm|review|quick|deep)"
_TOGGLES = re.compile(rf"({_TOGGLE}(?:[\s,+]+{_TOGGLE})?){_BREAK}", re.I)
_NAMED_MODE = re.compile(
    r"(deliberate|brainstorm|review)\s+(?=(?:of|on|this|these|my|our|the|how|what|whether|ways|ideas)\b)",
    re.I,
)
_CONVENE = re.compile(r"convene\s+(?:on|about)\s+", re.I)
# "Full review of every PR, or a sample?" asks about reviews, not for one.
_FULL_REVIEW = re.compile(rf"full review(?:{_BREAK}|\s+(?:of|on)\s(?![^\n]*[?？]))", re.I)
_DEBATE = re.compile(rf"(deep\s+)?debate(?:({_BREAK}|\s+(?:about|on)\s+)|\s+)", re.I)
_DEBATE_AS_NOUN = re.compile(
    r"#?\d+\s*:|(?:(?!what|which|who|how|why|whether|if)\w+\s+)?(?:is|are|was|were|has)\s.*[:?]", re.I
)
_OPENS_A_TOPIC = re.compile(r"(?:whether|if|should|how|what|which|why|the|our|my|this)\b", re.I)
_ASK_ALL = re.compile(rf"what do you all think (?:about|of)(?:{_BREAK}|\s+)", re.I)
_ARGUE = re.compile(rf"argue about(?:{_BREAK}|\s+)", re.I)
_DUEL = re.compile(
    rf"have\s+(?:the\s+)?@?([\w-]+)\s+and\s+(?:the\s+)?@?([\w-]+)\s+argue about(?:{_BREAK}|\s+)", re.I
)
_MENTIONS = re.compile(rf"(?:@\w+(?:-\w+)*(?:{_BREAK}|[\s,]+(?:and\s+(?=@))?))+", re.I)


@dataclass(frozen=True)
class Trigger:
    question: str
    mode: str | None = None
    depth: str | None = None
    members: list[str] | None = None


def read_trigger(text: str, member_ids: Collection[str]) -> Trigger:
    text = _without(_SLASH, text.strip())
    addressed = bool(_NAME.match(text))
    text = _without(_NAME, text)
    if addressed:
        text = _without(_CONVENE, text)
        if match := _NAMED_MODE.match(text):
            return Trigger(text, mode=match[1].lower())
    if match := _TOGGLES.match(text):
        words = re.findall(r"\w+", match[1].lower())
        depth = next((word for word in words if word in ("quick", "deep")), None)
        mode = next((word for word in words if word not in ("quick", "deep")), None)
        return Trigger(text[match.end() :], mode, depth)
    if _FULL_REVIEW.match(text):
        return Trigger(text, "vote", members=[ALL])
    return _advisors(text, member_ids) or Trigger(text)


def _advisors(text: str, member_ids: Collection[str]) -> Trigger | None:
    if match := _DEBATE.match(text):
        topic = text[match.end() :]
        plainly_a_verb = match[1] or match[2] or _OPENS_A_TOPIC.match(topic)
        if not plainly_a_verb and _DEBATE_AS_NOUN.match(topic):
            return None
        # In "Debate club or chess?" the word may belong to the question, so it stays.
        keep = not plainly_a_verb and text[0].isupper() and topic[:1].islower()
        return Trigger(text if keep else topic, "roundtable", "deep" if match[1] else None)
    if match := _ASK_ALL.match(text):
        return Trigger(text[match.end() :], "roundtable")
    if match := _ARGUE.match(text):
        return Trigger(text[match.end() :], "roundtable", "deep")
    if match := _DUEL.match(text):
        mode, names = "duel", [match[1].lower(), match[2].lower()]
    elif match := _MENTIONS.match(text):
        mode, names = "roundtable", re.findall(r"@(\w+(?:-\w+)*)", match[0].lower())
    else:
        return None
    # One known name makes it a request, so that a typo in the other is reported.
    return Trigger(text[match.end() :], mode, members=names) if set(names) & set(member_ids) else None


def _without(prefix: re.Pattern[str], text: str) -> str:
    match = prefix.match(text)
    return text[match.end() :] if match else text
