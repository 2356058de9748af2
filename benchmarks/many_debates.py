"""Hold many debates at once in one process, on a scripted model, and report the peak memory."""

import argparse
import asyncio
import json
import resource
import sys
import time
from collections import Counter
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver

from council_graph import aconvene, build_graph

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))

from scripted import Call, schema_in

LIMIT_MB = 1000


class LockstepModel(BaseChatModel):
    """Answers no call of a step until every debate has made all of its own: the worst case for memory."""

    debates: int
    barriers: dict = {}  # noqa: RUF012
    waiting: int = 0
    most_waiting: int = 0

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        raise NotImplementedError

    async def _agenerate(self, messages, stop=None, run_manager=None, **kwargs):
        about, prompt = run_manager.metadata, messages[-1].text
        step, calls = (about["council_step"], about["council_round"]), 5 if about["council_member"] else 1
        self.waiting += 1
        self.most_waiting = max(self.most_waiting, self.waiting)
        await self.barriers.setdefault(step, asyncio.Barrier(self.debates * calls)).wait()
        self.waiting -= 1
        # Arguments of about 150 words, as the mode asks for.
        text = Call(prompt, schema_in(prompt)).answer(lambda call: {"argument": words(prompt, 150)})
        return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])


def words(salt, count):
    return " ".join(f"{hash((salt, number)) % 16**5:x}" for number in range(count))


async def hold(model, way, source_chars):
    graph = build_graph(model=model, checkpointer=InMemorySaver() if way == "checkpointed" else None)

    async def debate(number):
        question = f"Flat {number}: rent or buy?"
        sources = [{"name": "notes", "text": words(question, source_chars // 6)}] if source_chars else []
        if way == "aconvene":
            return (await aconvene(question, model=model, sources=sources)).model_dump()
        given = {"question": question, "council": {"sources": sources}}
        return (await graph.ainvoke(given, {"configurable": {"thread_id": str(number)}}))["council_result"]

    return await asyncio.gather(*map(debate, range(model.debates)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--debates", type=int, default=200)
    parser.add_argument("--way", choices=["graph", "checkpointed", "aconvene"], default="graph")
    parser.add_argument("--source-chars", type=int, default=0, help="the size of each debate's own source")
    options = parser.parse_args()
    model, began = LockstepModel(debates=options.debates), time.monotonic()
    results = asyncio.run(hold(model, options.way, options.source_chars))
    usage = resource.getrusage(resource.RUSAGE_SELF)
    figures = {
        "statuses": Counter(result["status"] for result in results),
        "calls": sum(result["usage"]["calls"] for result in results),
        "most_calls_at_once": model.most_waiting,
        "seconds": round(time.monotonic() - began, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6),
    }
    print(json.dumps(figures, indent=2))
    sys.exit(figures["statuses"]["complete"] < options.debates or figures["peak_mb"] >= LIMIT_MB)


if __name__ == "__main__":
    main()
