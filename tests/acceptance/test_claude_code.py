"""The real Claude Code, from npm, against the loopback mock."""

import shutil
from pathlib import Path

import psutil
import pytest

from logs.memory import RECALL_TAG
from tests.support.claude_cli import ClaudeCli, bare_path, session
from tests.support.home import COMMAND, wait_until
from tests.support.mock_anthropic import MockAnthropic, Reply, text, tool_use
from tests.support.real_clients import processes_in, recalled

pytestmark = pytest.mark.external

REPOSITORY = Path(__file__).parents[2]
FACT = "The staging database listens on port 54329, because the usual one is taken."
QUESTION = "Which port does the staging database listen on?"
SETTINGS = b'{\n    "permissions": {"allow": ["mcp__local-recall"]},\n    "cleanupPeriodDays": 90\n}'


@pytest.fixture
def api():
    with MockAnthropic() as api:
        yield api


def search(server, query):
    return Reply(tool_use(f"mcp__{server}__episodic_search", query=query)), Reply(text("Found it."))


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
        # The brief tells how a session began and ended, and must not give the fact away.
        first.say("That is all for today.", Reply(text("Goodbye.")))
        wait_until(lambda: {FACT, "Goodbye."} <= set(home.contents()), what="the window's leader to record the session")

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
