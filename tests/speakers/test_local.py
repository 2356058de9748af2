"""The embedded model. The engine and the hub are faked here, except in the `real_model` test."""

import json
from types import SimpleNamespace

import huggingface_hub
import mistralrs
import pytest
from scripted import fill

from council_graph.speakers import local

SMALL = ["Postgres or SQLite?", "--members", "skeptic,realist", "--json"]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = SimpleNamespace(refused=set(), asked=[], requests=[], memory=16.5e9)

    def download(name, **patterns):
        hub.asked.append(name)
        if name in hub.refused:
            raise OSError("403 Forbidden")
        (tmp_path / "model.safetensors").write_bytes(b"weights")
        return str(tmp_path)

    def generate(request):
        hub.requests.append(request)
        reply = json.dumps(fill(json.loads(request["grammar"]), str(len(hub.requests))))
        choice = SimpleNamespace(finish_reason="stop", message=SimpleNamespace(content=reply))
        return SimpleNamespace(
            choices=[choice], usage=SimpleNamespace(prompt_tokens=500, completion_tokens=50)
        )

    engine = SimpleNamespace(send_chat_completion_request=generate)
    monkeypatch.setattr(local, "_memory_bytes", lambda: hub.memory)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(mistralrs, "ChatCompletionRequest", dict)
    monkeypatch.setattr(mistralrs, "Runner", lambda *which, **settings: engine)
    return hub


def test_with_no_model_or_key_the_embedded_model_runs_and_says_so(council, hub):
    ran = council(*SMALL)
    assert ran.json["status"] == "complete"
    assert "No model or key is set" in ran.err
    assert {member["model"] for member in ran.json["members"]} == {f"local:{local.DEFAULT_MODEL}"}
    assert "shallow" in ran.json["warnings"][0]


def test_a_default_that_cannot_be_downloaded_gives_way_to_the_fallback(council, hub):
    hub.refused.add(local.DEFAULT_MODEL)
    result = council(*SMALL, "--model", "local").json
    assert result["moderator_model"] == "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"
    assert f"{local.DEFAULT_MODEL} could not be downloaded" in result["warnings"][0]


def test_a_machine_with_little_memory_gets_the_smaller_model_and_downloads_no_other(council, hub):
    hub.memory = 8e9
    assert "needs 16 GB" in council(*SMALL, "--model", "local").json["warnings"][0]
    assert hub.asked == [local.FALLBACK_MODEL]


def test_a_named_model_that_cannot_be_downloaded_is_never_swapped(council, hub):
    hub.refused.add("someone/missing")
    ran = council(*SMALL, "--model", "local:someone/missing")
    assert (ran.status, hub.asked) == (2, ["someone/missing"])
    assert "403 Forbidden" in ran.err
    assert council("list", "--json").json == []


def test_a_folder_is_used_without_the_hub_and_its_path_stays_out_of_the_report(council, hub, workspace):
    (workspace / "tuned").mkdir()
    assert ".safetensors" in council(*SMALL, "--model", f"local:{workspace}/tuned").err
    (workspace / "tuned" / "model.safetensors").write_bytes(b"weights")
    assert council(*SMALL, "--model", f"local:{workspace}/tuned").json["moderator_model"] == "local:tuned"
    assert hub.asked == []


def test_turns_are_short_unless_the_user_says_otherwise(council, hub):
    def longest_argument(*flags):
        hub.requests.clear()
        council(*SMALL, "--model", "local", *flags)
        return json.loads(hub.requests[1]["grammar"])["properties"]["argument"].get("maxLength")

    assert (longest_argument(), longest_argument("--no-short")) == (480, None)


def test_without_the_extra_the_ways_to_get_a_model_are_shown(council, monkeypatch):
    monkeypatch.setattr(local, "is_installed", lambda: False)
    unset, named = council(*SMALL), council(*SMALL, "--model", "local")
    assert (unset.status, named.status) == (2, 2)
    assert "OPENAI_API_KEY" in unset.err
    assert ".[local]" in named.err


@pytest.mark.real_model
def test_a_real_model_holds_a_small_debate(council):
    ran = council(*SMALL, "--model", "local:HuggingFaceTB/SmolLM2-135M-Instruct", "--seed", "1")
    assert ran.status == 0, ran.err
    result = ran.json
    assert result["verdict"]["summary"]
    assert [turn["round"] for turn in result["turns"]] == [1, 1, 2, 2, 3, 3]
    assert sum(result["tally"]["final"].values()) + len(result["tally"]["no_response"]) == 2
    assert result["usage"]["output_tokens"] > 100


def test_a_small_model_picks_a_stance_by_its_words_and_the_result_has_its_id(council, hub):
    result = council(*SMALL, "--model", "local", "--option", "Postgres", "--option", "SQLite [v3]").json
    offered = json.loads(hub.requests[1]["grammar"])["properties"]["stance"]["enum"]
    assert offered == ["Postgres [A]", "SQLite [v3] [B]"]
    assert (result["tally"]["final"], result["verdict"]["recommendation"]) == ({"A": 2}, "A")
