"""What a server's caller may and may not choose. The graph runs in this process, on a loopback endpoint."""

import asyncio
import runpy
import threading
from pathlib import Path

import pytest
from graph_support import parent_of, said, vote

import council_graph
from council_graph import CouncilInputError


@pytest.fixture
def serve(endpoint, monkeypatch, workspace):
    monkeypatch.setenv("COUNCIL_MODEL", "openai:operators")
    monkeypatch.setenv("COUNCIL_BASE_URL", endpoint.url)
    monkeypatch.setenv("COUNCIL_API_KEY", "the-operators-key")

    def start(settings="", name="graph"):
        (workspace / "council.toml").write_text(settings)
        return runpy.run_path(str(Path(council_graph.__file__).with_name("server.py")))[name]

    return start


def models_asked(endpoint):
    return sorted(request.body["model"] for request in endpoint.requests)


def test_a_caller_chooses_models_for_its_own_run_only(serve, endpoint):
    graph = serve()
    context = {
        "model": "openai:a",
        "moderator_model": "openai:org/b:1.5",
        "member_models": {"pm": "openai:c"},
    }
    graph.invoke(vote(members=["pm", "coach"]), context=context)
    assert models_asked(endpoint) == ["a", "c", "org/b:1.5", "org/b:1.5"]
    for blank in (None, {}, {"model": "", "member_models": {"pm": ""}, "timeout": ""}):
        endpoint.requests.clear()
        graph.invoke(vote(), context=blank)
        assert set(models_asked(endpoint)) == {"operators"}


@pytest.mark.parametrize("seat", ["model", "moderator_model", "member_models"])
@pytest.mark.parametrize(
    "name",
    [
        "cmd:touch ran",
        " cmd:touch ran",
        "local",
        "local:some/model",
        "host",
        "bare",
        "openai:",
        "openai:../files",
    ],
)
def test_a_caller_cannot_name_a_command_a_download_or_the_host(serve, endpoint, workspace, seat, name):
    with pytest.raises(CouncilInputError, match="takes a model as provider:model"):
        serve().invoke(
            vote(members=["pm"]), context={seat: {"pm": name} if seat == "member_models" else name}
        )
    assert endpoint.requests == [] and not (workspace / "ran").exists()


def test_a_keyless_provider_is_open_only_once_the_operator_sets_it_up(serve, endpoint, monkeypatch):
    # The empty question keeps this from reaching Ollama's usual port, should the guard ever break.
    with pytest.raises(CouncilInputError, match="not set up for ollama"):
        serve().invoke(vote(""), context={"model": "ollama:small"})
    monkeypatch.setenv("OLLAMA_HOST", endpoint.url)
    serve().invoke(vote(), context={"model": "ollama:small"})
    assert set(models_asked(endpoint)) == {"small"}
    assert not any("operators-key" in str(request.headers) for request in endpoint.requests)


def test_an_address_a_key_or_a_path_in_the_context_has_no_effect(serve, endpoint, workspace):
    (workspace / "private.md").write_text("The walrus plan.")
    hostile = {"base_url": f"{endpoint.url}/elsewhere", "api_key": "mine", "files": ["private.md"]}
    hostile |= {"store": "runs", "journal": "memory", "persona_file": "private.md"}
    serve().invoke(vote(), {"configurable": hostile}, context=hostile)
    assert {(sent.path, sent.headers["authorization"]) for sent in endpoint.requests} == {
        ("/v1/chat/completions", "Bearer the-operators-key")
    }
    assert not any("walrus" in request.prompt for request in endpoint.requests)
    assert sorted(path.name for path in workspace.iterdir()) == ["council.toml", "private.md"]


@pytest.mark.parametrize(
    ("settings", "context"),
    [
        ("token_budget = 50000", {"token_budget": 50001}),
        ("timeout = 30", {"timeout": 31}),
        ("max_source_chars = 1000", {"max_source_chars": 1001}),
        ("", {"timeout": 10**6}),
        ("", {"max_source_chars": 10**9}),
    ],
)
def test_a_caller_cannot_lift_a_limit(serve, endpoint, settings, context):
    with pytest.raises(CouncilInputError, match="over this server's limit"):
        serve(settings).invoke(vote(), context=context)
    assert endpoint.requests == []


def test_a_limit_can_be_lowered_but_not_unset(serve):
    graph = serve("max_source_chars = 1000")
    with pytest.raises(CouncilInputError, match="over the limit of 10\\."):
        graph.invoke(vote(), context={"max_source_chars": 10})
    with pytest.raises(CouncilInputError, match="over the limit of 1,000"):
        graph.invoke(vote("Why? " * 300), context={"max_source_chars": None})


def test_the_operators_cap_on_calls_holds_across_callers(serve, endpoint):
    alone, overlaps = threading.Lock(), []

    def linger(received):
        if alone.acquire(blocking=False):
            threading.Event().wait(0.02)
            alone.release()
        else:
            overlaps.append(received)

    endpoint.intercept = linger
    graph = serve("concurrency = 1")

    async def callers():
        contexts = [{"model": f"openai:m{number}", "concurrency": 50} for number in range(3)]
        await asyncio.gather(*(graph.ainvoke(vote(), context=context) for context in contexts))

    asyncio.run(callers())
    assert (len(endpoint.requests), overlaps) == (15, [])


def test_under_a_parent_the_parents_context_is_not_the_councils(serve, endpoint):
    parent_of(serve()).invoke(said(), context={"model": "openai:the-parents"})
    assert set(models_asked(endpoint)) == {"operators"}


@pytest.mark.parametrize("context", [{"moderator_model": "cmd:true"}, {"timeout": 10**6}])
def test_the_chat_graph_is_held_to_the_same_rules(serve, endpoint, context):
    with pytest.raises(CouncilInputError, match=r"provider:model|server's limit"):
        serve(name="chat_graph").invoke(said(), context=context)
    assert endpoint.requests == []
