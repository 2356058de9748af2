"""The real coding agents, in a home of their own, with dummy logins and no model but the scripted one."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = ("claude", "codex", "gemini", "opencode")
TOOLS = Path(os.environ.get("AGENT_PROGRAMS") or Path(__file__).parents[2] / ".venv-tools")

_CODEX = """\
model = "scripted"
model_provider = "scripted"
allow_login_shell = false
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false
sandbox_workspace_write.exclude_slash_tmp = true
model_providers.scripted.name = "scripted"
model_providers.scripted.base_url = "{url}"
model_providers.scripted.request_max_retries = 0
model_providers.scripted.stream_max_retries = 0
"""
_GEMINI = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "model": {"name": "scripted"},
}


class Agents:
    """`env` is the whole environment for any of the programs, or for a `council` that starts them."""

    def __init__(self, folder, model):
        self.model, self.home, self._bin = model, folder / "home", folder / "bin"
        origin = model.url.removesuffix("/v1")
        (folder / "tmp").mkdir()
        node = Path(shutil.which("node") or "node").parent
        # OpenCode would download ripgrep, and Codex's package has it.
        ripgrep = TOOLS.glob("node_modules/@openai/codex-*/vendor/*/codex-path")
        path = [self._bin, TOOLS / "node_modules/.bin", node, os.defpath, *ripgrep]
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": os.pathsep.join(map(str, path)),
            "SHELL": "/bin/bash",
            # Whatever is meant for another host comes to the scripted model instead, which refuses it.
            **dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), origin),
            "NO_PROXY": "127.0.0.1",
            "ANTHROPIC_BASE_URL": origin,
            "GOOGLE_GEMINI_BASE_URL": origin,
            **dict.fromkeys(("ANTHROPIC_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY"), "dummy"),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "npm_config_offline": "true",
            "KF_RULE_CACHE_DIR": os.environ["KF_RULE_CACHE_DIR"],
        }
        codex = _CODEX.format(url=model.url)
        provider = {"npm": "@ai-sdk/openai-compatible", "models": {"scripted": {}}}
        provider["options"] = {"baseURL": model.url, "apiKey": "dummy"}
        opencode = {"provider": {"scripted": provider}, "enabled_providers": ["scripted"]}
        for path, text in {
            self.home / ".claude/settings.json": "{}",
            self.home / ".codex/config.toml": codex,
            self.home / ".gemini/settings.json": json.dumps(_GEMINI),
            self.home / ".config/opencode/opencode.json": json.dumps(
                opencode | {"model": "scripted/scripted"}
            ),
        }.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        self._bin.mkdir()
        (self._bin / "council").symlink_to(Path(sys.executable).with_name("council"))

    def need(self, *programs):
        for program in programs:
            if not (TOOLS / "node_modules/.bin" / program).exists():
                stop = pytest.fail if os.environ.get("CI") else pytest.skip
                stop(f"{program} is not installed. Run scripts/test-agents.")

    def start(self, *command, env=None, **more):
        """In the working folder, as a `Popen` with text pipes."""
        self.need(*{command[0]} & {*PROGRAMS})
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = self.env | {"PWD": str(Path.cwd())} | (env or {})
        return subprocess.Popen(command, env=env, text=True, **pipes | more)

    def run(self, *command, stdin="", status=0, env=None, timeout=600):
        with self.start(*command, env=env) as process:
            try:
                out, err = process.communicate(stdin, timeout)
            finally:
                process.kill()
        assert process.returncode == status, f"{out[-3000:]}\n{err[-3000:]}"
        return subprocess.CompletedProcess(command, status, out, err)
