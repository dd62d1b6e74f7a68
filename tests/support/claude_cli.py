"""The real Claude Code CLI, installed from npm and run against the loopback mock in a throwaway home."""

import json
import subprocess
from contextlib import contextmanager

from tests.support import npm
from tests.support.home import wait_until
from tests.support.mock_anthropic import Reply, text

VERSION = "2.1.358"
# What the client and its shell commands need, and nothing else: above all, no other `claude`.
_SYSTEM_PROGRAMS = ("sh", "bash", "env", "git", "node", "uname")


def installed_claude():
    """Our own copy of the client."""
    return npm.installed(f"claude-code-{VERSION}", f"@anthropic-ai/claude-code@{VERSION}") / ".bin" / "claude"


def bare_path(home, **programs):
    """A PATH of one folder, which links to a few system programs and to `programs`."""
    folder = home.root / "bin"
    folder.mkdir(exist_ok=True)
    system = {name: npm.system_program(name) for name in _SYSTEM_PROGRAMS}
    for name, target in (system | programs).items():
        if name in programs:
            (folder / name).unlink(missing_ok=True)
        if target and not (folder / name).is_symlink():
            (folder / name).symlink_to(target)
    return str(folder)


class ClaudeCli:
    """Runs the client with an emptied environment and a dummy key, so it never sees anyone's login."""

    def __init__(self, home, api):
        self.home = home
        self.program = installed_claude()
        (temporary := home.root / "tmp").mkdir(exist_ok=True)
        home.claude.mkdir(exist_ok=True)
        self.env = home.own_env | {
            "PATH": bare_path(home, claude=self.program),
            "TMPDIR": str(temporary),
            "ANTHROPIC_API_KEY": "dummy-key",
            "ANTHROPIC_BASE_URL": api.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
        """Also for `home.run(..., env=...)`, when the product is to find this client and the mock."""

    def run(self, *arguments, input="", cwd=None, check=True):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            env=self.env,
            cwd=cwd or self.home.project,
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
            check=False,
        )
        assert not check or done.returncode == 0, f"claude {arguments}: {done.stderr or done.stdout}"
        return done


class Session:
    """A client that stays open between prompts."""

    def __init__(self, process, api):
        self._process, self._api = process, api

    def say(self, prompt, *script):
        """Everything that the model was sent for its last reply."""
        self._api.script.extend(script or [Reply(text("Noted."))])
        self._send({"type": "user", "message": {"role": "user", "content": prompt}})
        result = self._next("result")
        assert not result["is_error"], result
        return json.dumps(self._api.messages[-1].body["messages"])

    def await_server(self):
        def is_connected():
            self._send({"type": "control_request", "request_id": "status", "request": {"subtype": "mcp_status"}})
            servers = self._next("control_response")["response"]["response"]["mcpServers"]
            return [server["status"] for server in servers] == ["connected"]

        wait_until(is_connected, 90)

    def _send(self, message):
        self._process.stdin.write(json.dumps(message) + "\n")
        self._process.stdin.flush()

    def _next(self, kind):
        return next(message for message in map(json.loads, self._process.stdout) if message["type"] == kind)


@contextmanager
def session(claude, api, *flags):
    streaming = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", *flags]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([claude.program, *streaming], env=claude.env, cwd=claude.home.project, **pipes) as process:
        try:
            opened = Session(process, api)
            opened.await_server()
            yield opened
            process.communicate(timeout=60)
        finally:
            process.kill()
