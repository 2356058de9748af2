"""A scripted model that calls tools, and a small project for it to look at."""

import json

from debating import QUESTION, write
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field
from scripted import ScriptedModel

from council_graph import convene

CALLER = "total = apply_discount(price, percent=15)"
ALONE = {"mode": "vote", "members": "architect", "seed": 1}


def shop():
    write("shop/pricing.py", "def apply_discount(price, rate):\n    return price * (1 - rate)\n")
    write("shop/checkout.py", f"from pricing import apply_discount\n\n{CALLER}\n")
    write("shop/data/ledger.csv", "region,amount\nnorth,10.5\nsouth,4\nnorth,2\n")


class LookingModel(ScriptedModel):
    """`looks(step, member, results)` returns the (tool, arguments) to ask for next, or nothing, to answer."""

    looks: object = None
    heeds_choice: bool = True
    requests: list = Field(default_factory=list)

    def bind_tools(self, tools, **more):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **more)

    def _generate(self, messages, stop=None, run_manager=None, tools=(), tool_choice=None, **kwargs):
        step, member = (run_manager.metadata.get(f"council_{key}") for key in ("step", "member"))
        results = [message.text for message in messages if isinstance(message, ToolMessage)]
        names = [tool["function"]["name"] for tool in tools]
        self.requests.append({"step": step, "member": member, "tools": names, "results": results})
        may = tools and self.looks and not (tool_choice == "none" and self.heeds_choice)
        if wanted := may and self.looks(step, member, results):
            calls = [
                {"id": f"c{len(results) + n}", "name": name, "args": given}
                for n, (name, given) in enumerate(wanted)
            ]
            usage = {"input_tokens": sum(len(m.text) for m in messages) // 4, "output_tokens": 20}
            usage["total_tokens"] = sum(usage.values())
            message = AIMessage("", tool_calls=calls, usage_metadata=usage)
            return ChatResult(generations=[ChatGeneration(message=message)])
        return super()._generate(messages, stop, run_manager, **kwargs)

    def seen_by(self, member):
        return [request for request in self.requests if request["member"] == member][-1]["results"]


def once(*wanted):
    """Members ask for these together, and then answer."""
    return lambda step, member, results: wanted if member and not results else None


def explore(looks=None, script=None, **arguments):
    model = LookingModel(script, looks=looks)
    return convene(QUESTION, model=model, **{**ALONE, "explore": "shop", **arguments}), model


def look(tool, explored="shop", **given):
    """What a member is told in answer to one look-up, without its fence."""
    _, model = explore(once((tool, given)), explore=explored)
    first, *lines, last = model.seen_by("architect")[0].split("\n")
    assert first.startswith("<lookup-") and last == f"</{first[1:]}", json.dumps(first)
    return "\n".join(lines)


def quoting(file, quote=CALLER):
    """A script in which everyone cites this, and members raise a finding on it."""
    cited = {"file": file, "quote": quote}
    return lambda call: {
        "evidence": [{"claim": "A caller passes a percentage.", "source": None, **cited}],
        "findings": [{"text": "The caller breaks.", "severity": "major", **cited}],
    }
