"""The embedded model: weights from Hugging Face, run in process under constrained decoding."""

import json
import math
import os
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from langchain_core.messages import convert_to_openai_messages

from council_graph.concurrency import in_thread, once
from council_graph.errors import CouncilInputError
from council_graph.prompting.conversation import Conversation
from council_graph.speakers.agents.speaker import offer
from council_graph.speakers.base import CallInfo, Fault, Response, Speaker

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
FALLBACK_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# Loading the default peaks at about 12.5 GB, and a 16 GB machine reports a little under 16.
_DEFAULT_MODEL_BYTES = 15e9
_MOST_TOKENS = 2500
# Four bits a weight would ruin a tiny model, and it is quick enough with eight.
_TINY_BYTES = 1_000_000_000

# The engine is not thread-safe, and a second call at once would only slow the first.
_engine_lock = threading.Lock()


def is_installed() -> bool:
    return all(find_spec(module) for module in ("mistralrs", "huggingface_hub"))


class LocalSpeaker(Speaker):
    timed = False
    small = True
    sees = False
    takes_schema = True

    def __init__(self, wanted: str | None, chosen_for_user: bool = False) -> None:
        if not is_installed():
            raise CouncilInputError(
                "--model local needs the local extra. In the checkout, run: pip install '.[local]'"
            )
        self._wanted, self._chosen_for_user = wanted, chosen_for_user
        self._warnings: list[str] = []
        model = wanted or DEFAULT_MODEL
        self.label = f"local:{Path(model).name if Path(model).expanduser().is_dir() else model}"
        self.identity = f"local:{wanted or ''}"
        self.spec = None if wanted else "local"
        self._load_once = once(self._load)

    def prepare(self) -> list[str]:
        self._load_once()
        shallow = f"{self.label} is a small embedded model, so its advice is shallow and may be wrong."
        return [*self._warnings, f"{shallow} Use a stronger model for a real decision."]

    def _load(self) -> Any:
        if self._chosen_for_user:
            flag = offer()
            better = f"For far better advice, on your own plan, add {flag}" if flag else None
            other = "`council doctor` shows other ways."
            _tell(f"No model or key is set, so the embedded model runs. {better or other}")
        folder = self._fetch()
        with _engine_lock:
            return _engine(folder, self.label)

    async def speak(self, conversation: Conversation, call: CallInfo) -> Response:
        abandoned = threading.Event()
        try:
            return await in_thread(lambda: self._generate(conversation, abandoned))
        finally:
            abandoned.set()

    def _generate(self, conversation: Conversation, abandoned: threading.Event) -> Response:
        from mistralrs import ChatCompletionRequest

        engine, schema = self._load_once(), conversation.schema
        # Free whitespace lets a small model pad its JSON until the tokens run out.
        compact = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        request = ChatCompletionRequest(
            model="default",
            messages=convert_to_openai_messages(conversation.messages(whole_schema=False)),
            grammar=json.dumps({**schema, "x-guidance": compact}) if schema else None,
            grammar_type="json_schema" if schema else None,
            max_tokens=_MOST_TOKENS,
            temperature=0.5,
            top_p=0.9,
            enable_thinking=False,
        )
        with _engine_lock:
            if abandoned.is_set():
                raise Fault("the run was cancelled", "turn")
            try:
                response = engine.send_chat_completion_request(request)
            except ValueError as error:
                fix = "If the prompt overflows its context, give fewer sources or members."
                raise Fault(f"{self.label} failed: {error}. {fix}", "fatal") from None
        choice, usage = response.choices[0], response.usage
        ending: Any = "cut" if choice.finish_reason == "length" else "finished"
        return Response(
            choice.message.content or "", usage.prompt_tokens, usage.completion_tokens, ending=ending
        )

    def _fetch(self) -> Path:
        if self._wanted:
            folder = Path(self._wanted).expanduser()
            return folder if folder.is_dir() else _download(self._wanted)
        problem = "needs 16 GB of memory"
        if _memory_bytes() >= _DEFAULT_MODEL_BYTES:
            with suppress(CouncilInputError):
                return _download(DEFAULT_MODEL)
            problem = "could not be downloaded"
        self._warnings = [f"{DEFAULT_MODEL} {problem}, so {FALLBACK_MODEL} is used instead."]
        _tell(self._warnings[0])
        self.label = f"local:{FALLBACK_MODEL}"
        return _download(FALLBACK_MODEL)


def _memory_bytes() -> float:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else math.inf


def _download(hub_id: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        wanted = ["*.json", "*.safetensors", "*.jinja", "merges.txt"]
        return Path(snapshot_download(hub_id, allow_patterns=wanted, ignore_patterns=["*/*"]))
    except Exception as error:  # the hub's and its HTTP client's errors share no base
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise CouncilInputError(
            f"Cannot get the model {hub_id} from Hugging Face ({reason}). "
            "Check its name and your network, or give a folder: --model local:FOLDER."
        ) from None


@cache
def _engine(folder: Path, label: str) -> Any:
    os.environ.setdefault("RUST_LOG", "error")
    from mistralrs import ModelDType, Runner, Which

    size = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
    if not size:
        raise CouncilInputError(f"{label} has no .safetensors weights. Choose a model in that format.")
    _tell(f"Loading {label} ({size / 1e9:.1f} GB of weights)…")
    which: Any = Which.Plain(model_id=str(folder), dtype=ModelDType.F32)
    try:
        return Runner(
            which, max_seqs=1, prefix_cache_n=4, in_situ_quant="Q8_0" if size < _TINY_BYTES else "Q4K"
        )
    except ValueError as error:
        raise CouncilInputError(f"Cannot load {label}: {error}") from None


def _tell(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
