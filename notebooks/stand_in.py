"""The notebooks' model: yours when one is set, and otherwise a scripted one that only fills in the forms."""

import os
import sys
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_openai import ChatOpenAI

from council_graph.config.settings import load_settings
from council_graph.speakers.lineup import planned_labels

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))

from scripted import ScriptedModel


def choose_model():
    """None leaves the choice to your settings, as it does in any program."""
    settings = load_settings({})
    label = planned_labels(settings)[""]
    # With nothing set the council would download its embedded model, which a notebook should not do unasked.
    if settings.model or label != "local":
        print(f"Using your model, {label}.")
        return None
    print(
        "No model is set, so this uses a SCRIPTED one. Its words are placeholders and its verdict means "
        "nothing.\nFor a real debate, set OPENAI_API_KEY or COUNCIL_MODEL, then restart Jupyter."
    )
    return ScriptedModel(_sort_by_rote)


def _sort_by_rote(call):
    if call.step != "sort_message":
        return None
    latest = call.prompt.partition("# The latest message")[2].partition("# Kinds")[0]
    asking = "followup" if "followup" in call.schema["properties"]["kind"]["enum"] else "question"
    return {"kind": asking if "?" in latest else "small_talk", "request": "", "uses": []}


def choose_agent_model():
    """An agent needs a chat model that can call tools, which not every model of the council's is.

    Set SCRIPTED_AGENT=1 if yours cannot.
    """
    settings = load_settings({})
    provider, _, name = planned_labels(settings)[""].partition(":")
    if provider != "openai" or os.environ.get("SCRIPTED_AGENT"):
        print("The agent is SCRIPTED: it always calls the council. Give create_agent your own chat model.")
        return ScriptedAgent()
    print(f"The agent uses your model, openai:{name}.")
    if settings.base_url or settings.api_key:
        return ChatOpenAI(model=name, base_url=settings.base_url, api_key=settings.api_key or "none")
    return ChatOpenAI(model=name)


class ScriptedAgent(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        last = messages[-1]
        call = {"id": "1", "name": "council", "args": {"question": last.text}}
        reply = AIMessage(last.text) if last.type == "tool" else AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])
