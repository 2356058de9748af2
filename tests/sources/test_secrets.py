"""What must not reach a model or a stored run. Every token here is made up from a seed."""

import random
import string
from pathlib import Path

import pytest
from scripted import ScriptedModel

from council_graph import convene
from council_graph.errors import CouncilInputError
from council_graph.paths import DATA_ROOT
from council_graph.sources.files import read_files
from council_graph.sources.masking import mask_secrets


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def read(text, **arguments):
    return mask_secrets(text, "notes.md", **arguments)


@pytest.mark.parametrize(
    "name",
    [
        ".env_prod",
        ".env~",
        "#.env#",
        ".env.local.bak",
        ".env copy",
        "prod.env.old",
        "id_rsa.bak",
        ".docker/config.json",
        "terraform.tfvars.json",
        "secrets.prod.yaml",
        ".secrets.toml",
        "serviceAccountKey.json",
        ".zsh_history",
    ],
)
def test_a_file_of_secrets_is_left_out_and_named(name):
    for path in map(Path, (name, "config.json", ".env.example", ".environment.md", "env.py")):
        path.parent.mkdir(exist_ok=True)
        path.write_text("x")
    assert read_files(["."], limit=100).notes == [
        f"Left out of the working folder (possible secrets): {name}."
    ]
    with pytest.raises(CouncilInputError, match="named like a file of secrets"):
        read_files([name], limit=100)


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("Clone with {} today", "ghp_" + noise(36)),
        ('stripe.api_key = "{}"', "sk_live_" + noise(24)),
        ("密钥{}。", "gsk_" + noise(52)),
        ("+OPENAI={}", "sk-proj-" + noise(64)),
        ("search: {}", "tvly-dev-" + noise(32)),
        ("aws_secret_access_key = {}", noise(40)),
        ("postgres://app:{}@db.internal/app", noise(14)),
    ],
    ids=["github", "stripe", "groq", "openai", "tavily", "aws", "database"],
)
def test_a_token_is_masked_and_the_rest_is_read(frame, secret):
    assert read(f"Café\n{frame.format(secret)}\nEnd\n") == (
        f"Café\n{frame.format('[masked secret]')}\nEnd\n",
        ["Masked what looks like a key or password in notes.md, at line 2."],
    )


def test_the_runs_own_keys_are_masked_whatever_their_shape(monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "horse-staple-7")
    monkeypatch.setenv("OPENAI_API_KEY", "ollama")
    text, _ = read("horse-staple-7, battery-9 and ollama", key="battery-9")
    assert text == "[masked secret], [masked secret] and ollama"


def test_ordinary_code_diffs_and_prose_are_left_as_they_are():
    text = f"""
index {noise(40, "0123456789abcdef")}..9b07d4e 100644
+api_key = os.environ["OPENAI_API_KEY"]  # such as sk-your-key-goes-here-and-is-long
+password = request.form.get("password")
+url = f"postgres://{{user}}:{{password}}@localhost/app"
+hf_hub_download_with_retries_and_backoff(id="123e4567-e89b-12d3-a456-426614174000")
<script integrity="sha384-{noise(64)}" class="sk-fading-circle-with-a-long-name-2">
The risk-assessment-for-Q3-2026-final-v2-approved says the secret: tokens cost less.
"""
    assert read(text) == (text, [])
    own_code = read_files([DATA_ROOT / "council_graph", DATA_ROOT / "prompts"], limit=10**7)
    assert [name for name, code in own_code.texts if mask_secrets(code, name)[1]] == []


def test_no_token_in_a_file_or_the_question_is_sent_or_stored(council, endpoint, monkeypatch):
    token, own = "ghp_" + noise(36), noise(20)
    monkeypatch.setenv("COUNCIL_API_KEY", own)
    Path("notes.md").write_text(f"Clone with {token}\nCall with {own}\nThe rest is read.\n")
    ran = council(f"Is {own} safe?", "-m", "vote", "-f", "notes.md", *endpoint.flags)
    assert "in notes.md, at lines 1, 2." in ran.out
    assert all("The rest is read." in sent.prompt for sent in endpoint.requests)
    stored = [path.read_text("latin-1") for path in Path(".council").rglob("*") if path.is_file()]
    seen = [ran.out, ran.err, *stored, *(sent.prompt for sent in endpoint.requests)]
    assert not [text for text in seen if token in text or own in text]


def test_a_text_given_in_python_is_masked_too():
    token, model = "ghp_" + noise(36), ScriptedModel()
    result = convene("Sound?", mode="vote", sources=[{"name": "notes", "text": token}], model=model)
    assert result.warnings == ["Masked what looks like a key or password in notes, at line 1."]
    assert not [call for call in model.calls if token in call.prompt]


def test_a_diff_of_secrets_is_left_out_of_the_question_and_of_a_text_given_in_python():
    diff, model = "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-A=hunter1\n+A=hunter2\n", ScriptedModel()
    result = convene(f"Sound?\n{diff}", mode="vote", sources=[{"name": "pr", "text": diff}], model=model)
    assert result.warnings == [
        f"Left out of {name} (possible secrets): .env." for name in ("the question", "pr")
    ]
    assert not [call for call in model.calls if "hunter" in call.prompt]


def test_a_token_in_a_follow_up_is_masked_with_a_warning(council, endpoint):
    token, warning = "ghp_" + noise(36), "Masked what looks like a key or password in the follow-up question"
    council("Sound?", "-m", "vote", *endpoint.flags)
    ran = council("followup", "last", f"Is {token} safe?", "--json", *endpoint.flags)
    assert warning in ran.err and warning in ran.json["warnings"][-1]
    assert token not in endpoint.requests[-1].prompt
    assert warning not in council("followup", "last", "Why?", *endpoint.flags).err
