import pytest
from reliability_support import QUESTION, SMALL

from council_graph.paths import user_config_dir
from council_graph.speakers import local


def write_user_config(text):
    user_config_dir().mkdir(parents=True, exist_ok=True)
    (user_config_dir() / "council.toml").write_text(text)


def planned(council, *flags):
    return council(QUESTION, *flags, "--dry-run", "--json").json


def test_each_layer_of_settings_beats_those_below_it(council, workspace, monkeypatch):
    seen = []
    for add_layer in (
        lambda: monkeypatch.setenv("OPENAI_API_KEY", "stray-key"),
        lambda: write_user_config('model = "openai:user"\nmode = "duel"'),
        lambda: (workspace / "council.toml").write_text('model = "openai:project"'),
        lambda: monkeypatch.setenv("AGENT_COUNCIL_MODEL", "openai:older-name"),
        lambda: monkeypatch.setenv("COUNCIL_MODEL", "openai:environment"),
    ):
        add_layer()
        seen.append(planned(council)["model"].removeprefix("openai:"))
    assert seen == ["gpt-5.6-luna", "user", "project", "older-name", "environment"]
    flagged = planned(council, "--model", "openai:flag")
    assert (flagged["model"], flagged["mode"]) == ("openai:flag", "duel")
    assert planned(council, "-m", "vote")["mode"] == "vote"


@pytest.mark.parametrize("prefix", ["COUNCIL_", "AGENT_COUNCIL_"])
def test_three_variables_are_enough(council, endpoint, monkeypatch, prefix):
    monkeypatch.setenv("OPENAI_API_KEY", "stray-key")
    for name, value in {"MODEL": "mine", "API_KEY": " my-key\n", "BASE_URL": endpoint.url}.items():
        monkeypatch.setenv(prefix + name, value)
    assert council(QUESTION, *SMALL).status == 0
    assert {(r.body["model"], r.headers["authorization"]) for r in endpoint.requests} == {
        ("mine", "Bearer my-key")
    }


@pytest.mark.parametrize("variable", ["COUNCIL_API_KEY", "OPENAI_API_KEY"])
def test_a_key_alone_chooses_the_default_model(council, homes, monkeypatch, variable):
    monkeypatch.setenv(variable, "my-key")
    assert council(QUESTION, *SMALL).status == 0
    assert {(r.path.split("/")[1], r.body["model"]) for r in homes.requests} == {("openai", "gpt-5.6-luna")}


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n")]
)
def test_council_toml_reads_the_same_however_it_was_saved(council, workspace, encoding, line_end):
    lines = ["# café", 'model = "openai:m" ', "", "members = ['coach', 'devil']", "max-rounds = 3"]
    (workspace / "council.toml").write_bytes(line_end.join(lines).encode(encoding))
    plan = planned(council)
    assert (plan["model"], plan["members"]["most"], plan["rounds"]["most"]) == ("openai:m", 2, 5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("model = openai:m", "line 1"),
        ("timout = 5", "'timeout'"),
        ("timeout = -1", "timeout"),
        ('max_rounds = "many"', "max_rounds"),
        ("model = 5", "model"),
        ("[member_models]\nskeptic = 5", "member_models"),
        ('api_key = "sk-in-a-file"', "COUNCIL_API_KEY"),
    ],
)
def test_a_mistake_in_council_toml_names_the_file_and_the_place(council, workspace, text, words):
    (workspace / "council.toml").write_text(text)
    ran = council(QUESTION, "--dry-run")
    assert ran.status == 2 and "council.toml" in ran.err and words in ran.err
    assert "sk-in-a-file" not in ran.err


def test_the_project_is_the_git_root(council, endpoint, workspace, monkeypatch):
    for folder in (".git", "src/deep", "src/.git"):  # A sandbox leaves an empty .git, which is no repository.
        (workspace / folder).mkdir(parents=True)
    (workspace / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (workspace / "council.toml").write_text('mode = "duel"\njournal = "notes"')
    monkeypatch.chdir("src/deep")
    assert council(QUESTION, *endpoint.flags, "--json").json["mode"] == "duel"
    assert (workspace / ".council/.gitignore").read_text() == "*\n"
    assert len(list(workspace.glob("notes/*.md"))) == 1 and not list(workspace.glob("src/deep/*"))


def test_council_home_moves_the_store_and_hides_none_of_the_users_files_from_git(
    council, endpoint, workspace, monkeypatch
):
    (workspace / "docs").mkdir()
    (workspace / "docs/mine.md").write_text("mine")
    monkeypatch.setenv("COUNCIL_HOME", "docs")
    run_id = council(QUESTION, *SMALL, *endpoint.flags, "--json").json["run_id"]
    assert (workspace / "docs/runs" / run_id / "report.md").exists()
    assert list(workspace.rglob(".gitignore")) == [workspace / "docs/runs/.gitignore"]


def checks(council):
    return {check["name"]: check for check in council("doctor", "--json").json["checks"]}


def test_doctor_says_what_to_do_about_each_gap(council, workspace, monkeypatch):
    monkeypatch.setattr(local, "is_installed", lambda: False)
    ran = council("doctor")
    assert ran.status == 0 and not list(workspace.iterdir())
    for gap in (
        "✗ model",
        "OPENAI_API_KEY",
        "✗ search",
        "TAVILY_API_KEY",
        "✗ skill",
        "council skill install",
    ):
        assert gap in ran.out


@pytest.mark.parametrize(
    ("variables", "council_model", "ok"),
    [
        ({"OPENAI_API_KEY": "secret-key"}, None, True),
        ({"COUNCIL_MODEL": "local"}, None, False),
        ({"COUNCIL_MODEL": "host"}, None, True),
        ({"COUNCIL_MODEL": "deepseek:m"}, None, False),
        ({"COUNCIL_MODEL": "deepseek:m", "DEEPSEEK_API_KEY": "secret-key"}, "deepseek:m", True),
        ({"COUNCIL_API_KEY": "secret-key"}, "openai:gpt-5.6-luna", True),
    ],
)
def test_doctor_reports_only_a_model_set_for_the_council(
    council, homes, monkeypatch, variables, council_model, ok
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    ran = council("doctor", "--json")
    assert (ran.json["council_model"], checks(council)["model"]["ok"]) == (council_model, ok)
    assert "secret-key" not in ran.out + ran.err and not homes.requests


def test_doctor_finds_search_and_an_installed_skill(council, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "secret-key")
    assert council("skill", "install", "--harness", "claude-code").status == 0
    found = checks(council)
    assert found["search"]["ok"] and found["skill"]["ok"] and ".claude" in found["skill"]["detail"]


@pytest.mark.parametrize("embedded", [True, False])
def test_with_the_skill_doctor_marks_a_missing_model_and_search_optional(council, monkeypatch, embedded):
    monkeypatch.setattr(local, "is_installed", lambda: embedded)
    council("skill", "install", "--harness", "claude-code")
    out = council("doctor").out
    assert "○ model      Optional" in out and "○ search     Optional" in out and "or use the skill" not in out
    assert checks(council)["model"]["optional"]

    monkeypatch.setenv("COUNCIL_MODEL", "deepseek:m")
    assert "✗ model" in council("doctor").out


def test_doctor_reports_broken_settings_and_a_blocked_store(council, workspace):
    (workspace / "council.toml").write_text("model = ")
    (workspace / ".council").write_text("a file")
    found = checks(council)
    assert not found["model"]["ok"] and "council.toml" in found["model"]["detail"]
    assert not found["store"]["ok"] and "COUNCIL_HOME" in found["store"]["detail"]
