"""Running a real agent with an empty environment, a scratch home and only the mock to talk to."""

import json
import os
import socket
import subprocess
import sys

from tests.agents.real.mock_model import MockModel
from tests.support import FIXTURES, Sandbox

PROGRAMS = FIXTURES / "agents/node_modules/.bin"
_SECONDS_UNTIL_HUNG = 120


class Harness:
    def __init__(self, project):
        interfaces = [name for _, name in socket.if_nameindex()]
        assert interfaces == ["lo"], "Run this with `make test-agents`, which cuts the network off."
        self.project = project
        self.model = MockModel()
        self.home = Sandbox(project.root.parent / "home")
        self.variables = {}
        self._write_settings()

    def _write_settings(self):
        api = f"{self.model.url}/v1"
        self.home.write(
            ".codex/config.toml",
            'model_provider = "mock"\n'
            "[model_providers.mock]\n"
            f'name = "mock"\nbase_url = "{api}"\nwire_api = "responses"\n',
        )
        authentication = {"auth": {"selectedType": "gemini-api-key"}}
        gemini = {"security": authentication, "model": {"name": "gemini-2.5-flash"}}
        self.home.write(".gemini/settings.json", gemini)
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": api},
            "models": {"mock": {}},
        }
        opencode = {"provider": {"mock": provider}, "model": "mock/mock"}
        self.home.write(".config/opencode/opencode.json", opencode)

    @property
    def environment(self):
        folders = [self.home / "bin", PROGRAMS, os.path.dirname(sys.executable), "/usr/bin", "/bin"]
        return {
            "PATH": os.pathsep.join(map(str, folders)),
            "HOME": str(self.home.root),
            "GIT_CONFIG_GLOBAL": os.environ.get("GIT_CONFIG_GLOBAL", os.devnull),
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "mock",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "mock",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_MODEL": "mock",
            **self.variables,
        }

    def run(self, command, *script, prompt="Do the next task."):
        if script:
            self.model.script = list(script)
        return subprocess.run(
            command,
            cwd=self.project.root,
            env=self.environment,
            input=prompt,
            capture_output=True,
            encoding="utf-8",
            timeout=_SECONDS_UNTIL_HUNG,
        )

    def tools_offered(self):
        return json.loads(self.model.requests[-1]).get("tools")
