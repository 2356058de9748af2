"""A scripted model: it fills any of the council's schemas, and lets a test change what it says."""

import hashlib
import json
import re
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

NULL_UNLESS_SCRIPTED = {
    "quote",
    "alternative",
    "changed_by",
    "change_reason",
    "merged_into",
    "against_majority",
    "fix",
    "regrade",
}
EMPTY_UNLESS_SCRIPTED = {"findings", "rulings", "concerns", "adopts", "covered", "questions", "unanswered"}


def fill(schema, salt="", name=""):
    """A valid reply that breaks no rule: the first of every enum, confidence 7, and text unlike any other."""
    if "anyOf" in schema:
        return None if name in NULL_UNLESS_SCRIPTED else fill(schema["anyOf"][0], salt, name)
    if name in ("advice", "expression"):  # so that a test gets a memo or a sum only by asking for one
        return ""
    if "enum" in schema:
        return "assumption" if "assumption" in schema["enum"] else schema["enum"][0]
    kind = schema["type"]
    if kind == "object":
        return {key: fill(field, f"{salt}/{key}", key) for key, field in schema["properties"].items()}
    if kind == "array":
        usual = 0 if name in EMPTY_UNLESS_SCRIPTED else 2 if name == "options" else 1
        # Anthropic's client moves the bounds that its service lacks into the description.
        moved = re.search(r"minItems: (\d+)", schema.get("description", ""))
        least = int(moved[1]) if moved else schema.get("minItems", 0)
        return [fill(schema["items"], f"{salt}/{n}", name) for n in range(max(least, usual))]
    if kind in ("integer", "number"):
        return 7
    if kind == "boolean":
        return name != "affects_verdict"
    return f"{name} {hashlib.sha256(salt.encode()).hexdigest()[: 32 if name == 'argument' else 8]}"


def schema_in(prompt):
    return json.JSONDecoder().raw_decode(prompt.rpartition("It must follow this schema:\n\n")[2])[0]


@dataclass
class Call:
    prompt: str
    schema: dict
    step: str | None = None
    member: str | None = None
    round: int | None = None
    reply: object = None

    @property
    def is_repair(self):
        return "# Correction needed" in self.prompt

    @property
    def peers(self):
        """The ids of the other members' turns that this prompt shows, in order."""
        shown = self.prompt.partition("# What other members said")[2].partition("# Your part")[0]
        return re.findall(r"^\[(T\d+)\]", shown, re.M)

    def answer(self, script):
        """`script(call)` may return None, fields to change, or the whole reply as text; or it may raise."""
        said = script(self) if script else None
        if isinstance(said, str):
            self.reply = said
            return said
        usual = fill(self.schema, f"{self.step}/{self.member}/{self.round}" if self.step else self.prompt)
        self.reply = usual | {key: value for key, value in (said or {}).items() if key in usual}
        return json.dumps(self.reply, ensure_ascii=False)


class ScriptedModel(BaseChatModel):
    script: object = None
    calls: list = Field(default_factory=list)

    def __init__(self, script=None, **more):
        super().__init__(script=script, **more)

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        prompt, about = "\n\n".join(message.text for message in messages), run_manager.metadata
        call = Call(
            prompt, schema_in(prompt), *(about.get(f"council_{key}") for key in ("step", "member", "round"))
        )
        self.calls.append(call)
        text = call.answer(self.script)
        usage = {"input_tokens": len(prompt) // 4, "output_tokens": len(text) // 4}
        message = AIMessage(text, usage_metadata=usage | {"total_tokens": sum(usage.values())})
        return ChatResult(generations=[ChatGeneration(message=message)])

    def asked(self, step=None, member=None):
        return [call for call in self.calls if step in (None, call.step) and member in (None, call.member)]
