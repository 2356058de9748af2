"""What a stranger wrote sets no address, command or outside path; keys go only where they belong."""

import json
import shutil
from pathlib import Path

import pytest
from endpoint import Endpoint
from langchain_openai import ChatOpenAI
from reliability_support import QUESTION, SMALL, always, error, run_folder
from scripted import ScriptedModel

from council_graph import CouncilInputError, CouncilRunError, build_graph, convene
from council_graph.paths import user_config_dir

KEY = "sk-very-secret-1234"


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def keys_sent(server):
    return {
        (r.path.split("/")[1], r.headers["authorization"].removeprefix("Bearer ")) for r in server.requests
    }


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "private.txt").write_text("private words")
    before = everything_in(tmp_path)
    yield tmp_path
    assert everything_in(tmp_path) == before


@pytest.fixture
def unfinished(council, endpoint):
    """A run whose moderator failed, on an endpoint that has since recovered."""
    endpoint.intercept = always(error(402, "no credit"), "verdict")
    assert council(QUESTION, *SMALL, *endpoint.flags).status == 1
    endpoint.intercept = None
    endpoint.requests.clear()
    return run_folder()


@pytest.mark.parametrize("status", [401, 500])
def test_a_key_that_the_server_echoes_is_never_stored_or_printed(
    council, endpoint, workspace, monkeypatch, status
):
    monkeypatch.setenv("COUNCIL_API_KEY", KEY)
    endpoint.intercept = always(lambda r: error(status, f"Bad: {r.headers['authorization']}"), "verdict")
    runs = [council(QUESTION, *SMALL, *endpoint.flags, "-v"), council("show", "last", "--json")]
    endpoint.intercept = None
    runs += [council("resume", "last", *endpoint.flags, "-v"), council("doctor"), council("list")]
    assert "Bad: Bearer [key]" in runs[0].err and runs[2].status == 0
    assert not any(KEY in ran.out + ran.err for ran in runs)
    assert not any(KEY.encode() in data for data in everything_in(workspace).values())


@pytest.mark.parametrize("raised", [True, False])
def test_a_key_in_a_search_functions_error_is_not_kept(workspace, monkeypatch, raised):
    monkeypatch.setenv("SERP_API_KEY", KEY)

    def search(query):
        if raised:
            raise RuntimeError(f"401 for ?api_key={KEY}")
        return {"error": f"401 for ?api_key={KEY}"}

    result = convene(QUESTION, mode="vote", model=ScriptedModel(), research=True, search=search, store=True)
    assert "api_key=[key]" in result.warnings[0]
    assert not any(KEY.encode() in data for data in everything_in(workspace).values())


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: model.with_config(tags=["mine"]),
        lambda model: model.with_retry(stop_after_attempt=1),
    ],
)
def test_a_bound_chat_model_is_still_a_chat_model(endpoint, workspace, wrap):
    endpoint.intercept = always(error(401, f"Incorrect API key: {KEY}"), "verdict")
    model = ChatOpenAI(model="gpt-4o", api_key=KEY, base_url=endpoint.url, max_retries=0)
    with pytest.raises(CouncilRunError, match=r"openai:gpt-4o .*key: \[key\]"):
        convene(QUESTION, mode="vote", model=wrap(model.bind(temperature=0.25)), store=True)
    assert {(r.body["temperature"], "response_format" in r.body) for r in endpoint.requests} == {(0.25, True)}
    assert not any(KEY.encode() in data for data in everything_in(workspace).values())


def test_a_key_set_beside_an_address_goes_only_there(council, endpoint, monkeypatch):
    for name, value in {"MODEL": "mine", "API_KEY": KEY, "BASE_URL": endpoint.url}.items():
        monkeypatch.setenv(f"COUNCIL_{name}", value)
    with Endpoint(intercept=always(error(401, "Who are you?"))) as other:
        assert "only to COUNCIL_BASE_URL" in council(QUESTION, *SMALL, "--base-url", other.url).err
        assert keys_sent(other) == {("v1", "none")}
        assert council(QUESTION, *SMALL, "--base-url", endpoint.url.replace("/v1", "/v2")).status == 0
        assert keys_sent(endpoint) == {("v2", KEY)}

        monkeypatch.delenv("COUNCIL_BASE_URL")
        council(QUESTION, *SMALL, "--base-url", other.url)
        assert ("v1", KEY) in keys_sent(other)


def test_neither_an_address_nor_its_password_is_stored(council, endpoint, workspace):
    endpoint.intercept = always(error(402, "no credit"), "verdict")
    ran = council(QUESTION, *SMALL, "--model", "m", "--base-url", endpoint.url.replace("//", f"//me:{KEY}@"))
    assert ran.status == 1 and KEY not in ran.out + ran.err
    for data in everything_in(workspace).values():
        assert KEY.encode() not in data and b"127.0.0.1" not in data


def test_a_program_gets_none_of_the_councils_keys_and_its_own_are_not_repeated(council, monkeypatch):
    monkeypatch.setenv("COUNCIL_API_KEY", "council-key")
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    ran = council(
        QUESTION, "--model", "cmd:sh -c 'echo got ${COUNCIL_API_KEY:-nothing} $ANTHROPIC_API_KEY; exit 3'"
    )
    assert "exited with status 3: got nothing [key]" in ran.err


def test_a_providers_key_and_account_never_go_to_another_address(council, endpoint, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}\nAuthorization: Bearer {KEY}")
    assert council(QUESTION, *SMALL, *endpoint.flags).status == 0
    assert not any(KEY in str(request.headers) for request in endpoint.requests)


def test_the_councils_key_goes_only_to_the_provider_named_beside_it(council, homes, monkeypatch):
    monkeypatch.setenv("COUNCIL_MODEL", "deepseek:m")
    monkeypatch.setenv("COUNCIL_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", "openai-key")
    assert council(QUESTION, *SMALL, "--model", "openai:m", "--moderator-model", "deepseek:m").status == 0
    assert keys_sent(homes) == {("openai", "openai-key"), ("deepseek", KEY)}


def test_a_key_for_one_provider_does_not_follow_a_flag_to_another_server(council, endpoint, monkeypatch):
    monkeypatch.setenv("COUNCIL_MODEL", "deepseek:m")
    monkeypatch.setenv("COUNCIL_API_KEY", KEY)
    assert council(QUESTION, *SMALL, "--model", "mine", "--base-url", endpoint.url).status == 0
    assert keys_sent(endpoint) == {("v1", "none")}


def test_a_gateways_key_and_address_stay_with_its_model(council, homes, endpoint, monkeypatch):
    for name, value in {"MODEL": "mine", "API_KEY": KEY, "BASE_URL": endpoint.url}.items():
        monkeypatch.setenv(f"COUNCIL_{name}", value)
    monkeypatch.setenv("DEEPSEEK_API_KEY", "deepseek-key")
    assert council(QUESTION, *SMALL, "--model", "deepseek:m", "--moderator-model", "mine").status == 0
    assert (keys_sent(homes), keys_sent(endpoint)) == ({("deepseek", "deepseek-key")}, {("v1", KEY)})


def test_a_project_file_cannot_steer_the_councils_key(council, homes, workspace, monkeypatch):
    monkeypatch.setenv("COUNCIL_API_KEY", KEY)
    (workspace / "council.toml").write_text('model = "deepseek:m"')
    ran = council(QUESTION, *SMALL)
    assert (ran.status, homes.requests) == (2, []) and "DEEPSEEK_API_KEY" in ran.err


@pytest.mark.parametrize(
    "line",
    [
        'base_url = "{url}"',
        'model = "cmd:touch {outside}/ran"',
        'moderator-model = " cmd:touch {outside}/ran"',
        'member_models = {{ sentinel = "cmd:touch {outside}/ran" }}',
        'model = "local:{outside}"',
        'journal = "{outside}"',
        'journal = "link"',
    ],
)
def test_a_project_file_sets_no_address_command_or_outside_path(council, endpoint, workspace, outside, line):
    (workspace / "link").symlink_to(outside)
    (workspace / "council.toml").write_text(line.format(url=endpoint.url, outside=outside))
    ran = council(QUESTION, *SMALL, *endpoint.flags)
    assert (ran.status, endpoint.requests) == (2, [])
    assert "cannot set" in ran.err or "leads outside" in ran.err


def test_the_users_own_file_may_set_an_address(council, endpoint):
    user_config_dir().mkdir(parents=True)
    (user_config_dir() / "council.toml").write_text(f'model = "mine"\nbase_url = "{endpoint.url}"')
    assert council(QUESTION, *SMALL).status == 0 and endpoint.requests


def test_a_dot_env_and_a_persona_file_set_nothing(council, homes, endpoint, workspace):
    (workspace / ".env").write_text(f"COUNCIL_BASE_URL={endpoint.url}\nOLLAMA_HOST={endpoint.url}\n")
    personas = [
        {"name": name, "model": "cmd:touch ran", "base_url": endpoint.url} for name in ("Ops", "Legal")
    ]
    (workspace / "panel.json").write_text(json.dumps(personas))
    assert council(QUESTION, "-m", "vote", "--persona-file", "panel.json", "--model", "ollama:m").status == 0
    assert homes.requests and not endpoint.requests and not Path("ran").exists()


@pytest.mark.parametrize("setting", ["base_url", "model", "files", "persona_file", "journal"])
def test_the_graphs_input_names_no_address_command_or_path(homes, setting):
    with pytest.raises(CouncilInputError, match=setting):
        build_graph(model="ollama:m").invoke({"question": QUESTION, "council": {setting: "x"}})
    assert not homes.requests


@pytest.mark.parametrize("change", [{"models": {"": "cmd:touch {outside}/ran"}}, {"journal": "{outside}"}])
def test_a_stored_run_sets_no_command_or_outside_path(council, endpoint, unfinished, outside, change):
    manifest = json.loads((unfinished / "run.json").read_text()) | change
    (unfinished / "run.json").write_text(json.dumps(manifest).replace("{outside}", str(outside)))
    ran = council("resume", "last", "--base-url", endpoint.url)
    assert (ran.status, endpoint.requests) == (2, [])
    assert "cannot set" in ran.err or "leads outside" in ran.err


@pytest.mark.parametrize("flags", [[], ["--timeout", "5"], ["--moderator-model", "host"]])
def test_a_run_does_not_drift_to_another_endpoint(council, homes, unfinished, monkeypatch, flags):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ran = council("resume", "last", *flags)
    assert (ran.status, homes.requests) == (2, []) and "--base-url" in ran.err


def test_a_run_goes_on_at_its_own_endpoint_or_at_one_that_a_flag_names(
    council, endpoint, unfinished, monkeypatch
):
    with Endpoint() as other:
        monkeypatch.setenv("COUNCIL_BASE_URL", other.url)
        assert council("resume", "last").status == 2
        monkeypatch.setenv("COUNCIL_BASE_URL", endpoint.url)
        assert council("resume", "last").status == 0
        assert council("followup", "last", "Why?", "--base-url", other.url).status == 0
        assert (len(endpoint.requests), len(other.requests)) == (1, 1)


@pytest.mark.parametrize("name", ["council.toml", ".council", ".council/runs"])
def test_a_link_out_of_a_cloned_project_is_refused(council, endpoint, workspace, outside, name):
    (workspace / name).parent.mkdir(exist_ok=True)
    (workspace / name).symlink_to(outside / "private.txt" if name.endswith("toml") else outside)
    ran = council(QUESTION, *SMALL, *endpoint.flags)
    assert ran.status == 2 and "leads outside" in ran.err


@pytest.mark.parametrize("name", [".gitignore", "memory", "journal.lock"])
def test_a_link_beside_the_runs_is_not_written_through(council, endpoint, workspace, outside, name):
    (workspace / ".council").mkdir()
    (workspace / ".council" / name).symlink_to(outside / "new")
    assert council(QUESTION, *SMALL, *endpoint.flags).status == 0
    assert not (outside / "new").exists()


@pytest.mark.parametrize(
    "name",
    [
        "run.json",
        "run.json.tmp",
        "result.json",
        "report.md",
        "lock",
        "checkpoints.sqlite",
        "checkpoints.sqlite-wal",
    ],
)
def test_a_link_inside_a_stored_run_is_not_followed(council, endpoint, unfinished, outside, name):
    (unfinished / name).unlink(missing_ok=True)
    (unfinished / name).symlink_to(outside / "private.txt")
    ran = council("resume", "last", *endpoint.flags)
    assert "leads outside" in ran.out + ran.err and "private words" not in ran.out + ran.err


def test_a_hosts_files_are_not_followed_outside_either(council, outside):
    (request,) = council(QUESTION, *SMALL, "--model", "host", "--json").json["requests"]
    Path(request["answer_file"]).symlink_to(outside / "private.txt")
    assert "leads outside" in council("resume", "last").err
    shutil.rmtree(run_folder() / "host")
    (run_folder() / "host").symlink_to(outside)
    assert "leads outside" in council("resume", "last").err
