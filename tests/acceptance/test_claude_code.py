"""The real Claude Code, from npm, against the loopback mock."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from logs.memory import RECALL_TAG
from tests.support.claude_cli import ClaudeCli, bare_path
from tests.support.home import COMMAND, wait_until
from tests.support.mock_anthropic import MockAnthropic, Reply, text, tool_use

pytestmark = pytest.mark.external

REPOSITORY = Path(__file__).parents[2]
FACT = "The staging database listens on port 54329, because the usual one is taken."
QUESTION = "Which port does the staging database listen on?"
SETTINGS = b'{\n    "permissions": {"allow": ["mcp__local-recall"]},\n    "cleanupPeriodDays": 90\n}'


@pytest.fixture
def api():
    with MockAnthropic() as api:
        yield api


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


def search(server, query):
    return Reply(tool_use(f"mcp__{server}__episodic_search", query=query)), Reply(text("Found it."))


def recalled(sent):
    return [piece.partition(f"</{RECALL_TAG}>")[0] for piece in sent.split(f"<{RECALL_TAG}>")[1:]]


def processes_in(home):
    """Orphans too: those whose working directory or command line is inside the throwaway home."""
    running = psutil.process_iter(["cwd", "cmdline"])
    inside = (p for p in running if str(home.root) in " ".join([p.info["cwd"] or "", *(p.info["cmdline"] or [])]))
    return [process for process in inside if process.pid != psutil.Process().pid]


def test_from_install_to_uninstall(home, api):
    claude = ClaudeCli(home, api)
    (settings := home.claude / "settings.json").write_bytes(SETTINGS)
    claude.run("mcp", "list")
    before = settings.read_bytes()
    home.run("install", env=claude.env)
    assert home.json("install", env=claude.env)["changes"] == []

    with session(claude, api) as first:
        first.say("Some background before we begin.")
        first.say(FACT)
        wait_until(lambda: FACT in home.contents(), what="the window's leader to record the fact")

    with session(claude, api) as second, session(claude, api) as third:
        sent = second.say("Look in your memory.", *search("local-recall", "staging database"))
        (brief,) = recalled(sent)
        assert "Some background before we begin" in brief
        assert "54329" in sent
        assert "54329" not in brief

        # Any search loads the index, which on a busy machine could take longer than the hook allows.
        assert "54329" not in third.say("Once more.", *search("local-recall", "background"))
        assert FACT in recalled(third.say(QUESTION))[1]
        assert len(recalled(third.say(QUESTION))) == 2

        status = home.json("status")
        windows = {window["pid"] for window in status["windows"]}
        assert len(windows) == 2
        assert status["leader"]["host_pid"] in windows
        assert [child.pid for pid in windows for child in psutil.Process(pid).children()] == [status["leader"]["pid"]]

    wait_until(lambda: not processes_in(home), what="every process to end")
    home.run("index")
    assert any(RECALL_TAG in path.read_text(encoding="utf-8") for path in home.claude.glob("projects/*/*.jsonl"))
    assert QUESTION in home.contents()
    assert [content for content in home.contents() if "54329" in content or "Records of the past" in content] == [FACT]

    home.run("uninstall", env=claude.env)
    assert settings.read_bytes() == before
    assert "local-recall" not in claude.run("mcp", "list").stdout
    assert FACT in home.contents()


def test_the_plugin_is_valid_and_recalls(home, api, tmp_path):
    claude = ClaudeCli(home, api)
    for manifest in ("marketplace.json", "plugin.json"):
        claude.run("plugin", "validate", "--strict", REPOSITORY / ".claude-plugin" / manifest)
    # Installing copies the whole folder, and a checkout also holds its environment and caches.
    for name in (".claude-plugin", "skills"):
        shutil.copytree(REPOSITORY / name, tmp_path / "plugin" / name)
    claude.run("plugin", "marketplace", "add", tmp_path / "plugin")
    claude.run("plugin", "install", "local-recall@local-recall")
    bare_path(home, **{"local-recall": COMMAND})
    home.transcript().prompt("Set up the shop").prompt(FACT)
    home.run("index")

    with session(claude, api, "--allowedTools", "mcp__plugin_local-recall_local-recall") as opened:
        sent = opened.say("Once more.", *search("plugin_local-recall_local-recall", "shop"))
        assert "local-recall:recall" in sent
        assert "Set up the shop" in recalled(sent)[0]
        assert FACT in recalled(opened.say(QUESTION))[1]
    assert home.json("install", env=claude.env)["changes"] == []
