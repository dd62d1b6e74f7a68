"""Real clients, installed from npm and run against the loopback mock with an emptied environment."""

import html
import json
import subprocess
from contextlib import suppress

import psutil

from logs.memory import RECALL_TAG
from tests.support import npm
from tests.support.claude_cli import bare_path
from tests.support.home import FAULTS
from tests.support.mock_llm import Step

_HOME_VARIABLES = ("HOME", "LOCAL_RECALL_HOME", "LOCAL_RECALL_EMBEDDER", "CLAUDE_CONFIG_DIR", "TZ")
PATIENT_HOOKS = {"PYTHONPATH": FAULTS, "TEST_HOOK_SECONDS": "90"}
"""On a busy machine, a hook's usual deadline could pass before its imports are done."""


def recalled(sent):
    """The text of each element that our hooks added to what a model was sent. Some clients escape the tags."""
    pieces = html.unescape(sent).split(f"<{RECALL_TAG}>")[1:]
    return [piece.partition(f"</{RECALL_TAG}>")[0] for piece in pieces]


def processes_in(home):
    """Orphans too: those whose working directory or command line is inside the throwaway home."""
    running = psutil.process_iter(["cwd", "cmdline"])
    inside = (p for p in running if str(home.root) in " ".join([p.info["cwd"] or "", *(p.info["cmdline"] or [])]))
    return [process for process in inside if process.pid != psutil.Process().pid]


def end_processes_in(home):
    for process in processes_in(home):
        with suppress(psutil.NoSuchProcess):
            process.kill()


class RealClient:
    """A subclass names its package, and points the client at the mock with its updates and telemetry off."""

    name = package = version = command = ""
    node_major = 20
    has_file_tool = True

    def __init__(self, home, llm):
        self.home, self.llm = home, llm
        modules = npm.installed(f"{self.name}-{self.version}", f"{self.package}@{self.version}")
        programs = {self.command: modules / ".bin" / self.command, "node": npm.node(self.node_major)}
        (temporary := home.root / "tmp").mkdir(exist_ok=True)
        self.env = {name: home.own_env[name] for name in _HOME_VARIABLES}
        self.env |= {"PATH": bare_path(home, **programs), "TMPDIR": str(temporary), "SHELL": "/bin/sh"}
        self.env |= PATIENT_HOOKS | self.configure()

    def configure(self):
        """Write the client's settings, and return its variables."""
        raise NotImplementedError

    def arguments(self, prompt, session_id):
        raise NotImplementedError

    def calls(self, tool, **arguments):
        """Return the steps with which the model calls one of our tools."""
        return [Step(tool=f".*{tool}", arguments=arguments)]

    def say(self, prompt, *script, resume=None):
        """Run one turn, and return all that the model was sent for its last reply."""
        self.llm.script.extend(script)
        asked_before = len(self.llm.requests)
        done = self.run(self.command, *self.arguments(prompt, resume))
        assert len(self.llm.requests) > asked_before and not self.llm.script, done.stderr + done.stdout
        return json.dumps(self.llm.requests[-1], ensure_ascii=False)

    def run(self, *argv):
        done = subprocess.run(
            argv,
            env=self.env,
            cwd=self.home.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=240,
            check=False,
        )
        assert done.returncode == 0, f"{argv}: {done.stderr or done.stdout}"
        return done

    def write(self, name, settings):
        (path := self.home.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(settings if isinstance(settings, str) else json.dumps(settings, indent=2))


_QUIET = {
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}


class GeminiCli(RealClient):
    name, package, version, command = "gemini-cli", "@google/gemini-cli", "0.72.0", "gemini"

    def configure(self):
        settings = _QUIET | {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        self.write(".gemini/settings.json", f"// mine\n{json.dumps(settings, indent=2)}\n")
        return {"GEMINI_API_KEY": "mock", "GOOGLE_GEMINI_BASE_URL": self.llm.url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def arguments(self, prompt, session_id):
        return ["-m", "gemini-2.5-pro", "--yolo", *(["--resume", session_id] if session_id else []), "-p", prompt]


class QwenCode(RealClient):
    name, package, version, command = "qwen-code", "@qwen-code/qwen-code", "0.24.4", "qwen"
    node_major = 22

    def configure(self):
        self.write(".qwen/settings.json", _QUIET | {"$version": 4, "memory": {"enableManagedAutoMemory": False}})
        return {"OPENAI_API_KEY": "mock", "OPENAI_BASE_URL": f"{self.llm.url}/v1", "OPENAI_MODEL": "mock-model"}

    def arguments(self, prompt, session_id):
        return ["--auth-type", "openai", "--yolo", *(["--resume", session_id] if session_id else []), "-p", prompt]


class CopilotCli(RealClient):
    name, package, version, command = "copilot-cli", "@github/copilot", "1.0.102", "copilot"

    def configure(self):
        provider = {"COPILOT_PROVIDER_BASE_URL": f"{self.llm.url}/v1", "COPILOT_MODEL": "gpt-4.1"}
        return provider | {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}

    def arguments(self, prompt, session_id):
        return ["--allow-all", *([f"--resume={session_id}"] if session_id else []), "-p", prompt]


class OpenCode(RealClient):
    name, package, version, command = "opencode", "opencode-ai", "1.19.5", "opencode"

    def configure(self):
        options = {"baseURL": f"{self.llm.url}/v1", "apiKey": "mock"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock-model": {}}}
        settings = {"$schema": "https://opencode.ai/config.json", "autoupdate": False, "share": "disabled"}
        settings |= {"model": "mock/mock-model", "permission": "allow", "provider": {"mock": provider}}
        self.write(".config/opencode/opencode.jsonc", f"// mine\n{json.dumps(settings, indent=2)[:-2]},\n}}\n")
        switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {f"OPENCODE_DISABLE_{switch}": "1" for switch in switches} | {"npm_config_offline": "true"}

    def arguments(self, prompt, session_id):
        # One argument with spaces would be stored in quotes.
        return ["run", *(["-s", session_id] if session_id else []), *prompt.split()]


class OpenCode2(OpenCode):
    package, version = "@opencode/cli", "2.2.5"

    def arguments(self, prompt, session_id):
        return [*super().arguments(prompt, session_id), "--standalone"]

    def calls(self, tool, **arguments):
        # It does not wait for a server to start, and its model reaches a server's tools through JavaScript.
        call = f'await tools["local-recall"].{tool}({json.dumps(arguments)})'
        code = f'return "{tool}" + " gave " + JSON.stringify({call})'
        return [Step(tool="execute", arguments={"code": code}, until=f"{tool} gave")]


class Pi(RealClient):
    name, package, version, command = "pi", "@earendil-works/pi-coding-agent", "1.10.0", "pi"
    node_major = 22

    def configure(self):
        provider = {"baseUrl": f"{self.llm.url}/v1", "api": "openai-completions", "apiKey": "mock"}
        self.write(".pi/agent/models.json", {"providers": {"mock": provider | {"models": [{"id": "mock-model"}]}}})
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}

    def arguments(self, prompt, session_id):
        return ["--model", "mock/mock-model", *(["--session", session_id] if session_id else []), "-p", prompt]


class Codex(RealClient):
    name, package, version, command = "codex", "@openai/codex", "0.177.3", "codex"
    has_file_tool = False

    def configure(self):
        lines = ['model = "mock-model"', 'model_provider = "mock"', "check_for_update_on_startup = false"]
        lines += ["mcp_optional_startup_grace_ms = 120000", 'approval_policy = "never"']
        lines += ['sandbox_mode = "danger-full-access"']
        lines += ["[analytics]", "enabled = false", "[features]", "plugins = false", "apps = false"]
        lines += ["[model_providers.mock]", 'name = "mock"', f'base_url = "{self.llm.url}/v1"']
        self.write(".codex/config.toml", "\n".join(["# mine", *lines, ""]))
        return {}

    def arguments(self, prompt, session_id):
        # A person approves the hooks once, in the client's own screen. Its flag for automation stands in for that.
        flags = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
        return ["exec", *flags, *(["resume", session_id] if session_id else []), prompt]
