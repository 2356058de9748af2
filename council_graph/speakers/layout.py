"""Lay a prompt out as a chat request, so that a provider's cache is paid for only where it will be read.

Claude, and GPT from 5.6, charge extra to write to the cache, and a new schema misses it. The schema changes
with every step, so a debate has to choose: long sources get the cache, and anything else the strict schema.
"""

import hashlib
import re
from typing import Any, Literal

from langchain_core.messages import HumanMessage

from council_graph.prompting.prompt import Prompt
from council_graph.prompting.schemas import undescribed

PaidCache = Literal["anthropic", "openai"]

# About 5,000 tokens: over the least that either provider will cache.
_WORTH_CACHING = 20_000
_FIRST_GPT_WITH_MARKS = (5, 6)
_MARKS = {
    "anthropic": {"cache_control": {"type": "ephemeral"}},
    "openai": {"prompt_cache_breakpoint": {"mode": "explicit"}},
}


def takes_cache_marks(openai_model: str) -> bool:
    version = re.match(r"gpt-(\d+)(?:\.(\d+))?", openai_model)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= _FIRST_GPT_WITH_MARKS


def lay_out(
    prompt: Prompt, cache: PaidCache | None, *, bare: bool, takes_schema: bool
) -> tuple[HumanMessage, dict[str, Any]]:
    """The message and the call's arguments. `bare` is for an endpoint that has refused our arguments."""
    arguments: dict[str, Any] = {}
    if cache == "openai":
        if bare:
            return HumanMessage(prompt.text()), {}
        # Left to itself, OpenAI writes the whole prompt, which no other call repeats.
        arguments["extra_body"] = {"prompt_cache_options": {"mode": "explicit"}}
    long = sum(len(source.text) for source in prompt.sources) >= _WORTH_CACHING
    # A model that has gone wrong once gets the strict schema, whatever that costs.
    if cache and long and (bare or not prompt.problems):
        material = prompt.material()
        if cache == "openai":
            arguments["extra_body"]["prompt_cache_key"] = hashlib.sha256(
                material.encode(errors="replace")
            ).hexdigest()[:32]
        shared = {"type": "text", "text": material, **_MARKS[cache]}
        return HumanMessage([shared, {"type": "text", "text": prompt.request()}]), arguments
    if bare or prompt.schema is None:
        return HumanMessage(prompt.text()), arguments
    schema = {"name": "reply", "strict": True, "schema": undescribed(prompt.schema)}
    arguments["response_format"] = {"type": "json_schema", "json_schema": schema}
    return HumanMessage(prompt.text(spell_out_schema=not takes_schema)), arguments
