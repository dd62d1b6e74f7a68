"""The real clients other than Claude Code, from npm, against the loopback mock. `make clients` runs all of them."""

import json
import sys

import pytest

from recall.install.checks import installation_problems
from recall.install.registry import INSTALLERS
from tests.support import real_clients
from tests.support.claude_cli import ClaudeCli, session
from tests.support.home import wait_until
from tests.support.mock_anthropic import MockAnthropic, Reply, text, tool_use
from tests.support.mock_llm import MockLlm, Step
from tests.support.real_clients import PATIENT_HOOKS, recalled

pytestmark = pytest.mark.external

ALWAYS = [real_clients.CopilotCli, real_clients.GeminiCli, real_clients.OpenCode]
OTHERS = [real_clients.OpenCode2, real_clients.Pi, real_clients.QwenCode, real_clients.Codex]
FACT = "The staging database listens on port 54329, because the usual one is taken."
QUESTION = "Which port does the staging database listen on?"
NOTE = "Releases are cut on Thursdays"
OTHER_FACT = "Invoices are exported by the quokka job, which must finish before midnight."
OTHER_QUESTION = "When must the quokka job that exports invoices finish?"
# Holds back what a client sends until it gives up on `server/discover`, and only then starts the server.
SLOW_START = """
import subprocess, sys
held = []
while not held or b'"initialize"' not in held[-1]:
    held.append(sys.stdin.buffer.readline() or sys.exit())
open(sys.argv[1], "wb").writelines(held)
server = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, bufsize=0)
server.stdin.writelines(held)
server.stdin.writelines(sys.stdin.buffer)
"""


def pytest_generate_tests(metafunc):
    if "kind" in metafunc.fixturenames:
        metafunc.parametrize("kind", ALWAYS + OTHERS if metafunc.config.getoption("--all-clients") else ALWAYS)


@pytest.fixture
def start(home):
    """Returns a client of the given class, which has the mock as its model."""
    with MockLlm() as llm:
        yield lambda kind: kind(home, llm)
    real_clients.end_processes_in(home)


def work(client):
    """The steps with which a model runs a command that fails and, where it has a tool for that, writes a file."""
    command = dict.fromkeys(("command", "cmd"), "echo $((6 * 7)) bad; exit 3") | {"description": "Check the prices"}
    file = dict.fromkeys(("path", "file_path", "filePath"), str(client.home.project / "prices.py"))
    file |= dict.fromkeys(("content", "file_text"), "ROUNDING = 2\n")
    steps = [Step(tool="bash|shell|run_shell_command|exec_command", arguments=command)]
    return [*steps, Step(tool="write|write_file|create", arguments=file)] if client.has_file_tool else steps


def test_from_install_to_uninstall(home, start, kind):
    client = start(kind)
    home.transcript().prompt("Set up the shop").prompt(FACT).prompt("The cache lives in Valkey").reply("Done.")
    home.run("add", NOTE)
    home.run("index")
    earlier = home.contents()
    before = {path: path.read_bytes() for path in INSTALLERS[client.name].files() if path.exists()}
    assert client.name in home.json("install", "--client", client.name, env=client.env)["clients_found"]

    sent = client.say(QUESTION, *client.calls("episodic_search", query="cache"), *work(client), Step("It is rounded."))
    brief, memories = recalled(sent)
    assert NOTE in brief and FACT in memories
    assert "Valkey" in sent and "Valkey" not in brief + memories
    # On a busy machine, Qwen Code itself can miss what a short command printed.
    saw_output = "42 bad" in sent

    home.run("index")
    (listed,) = (found for found in home.json("sessions")["sessions"] if found["client"] == client.name)
    assert listed["project"] == str(home.project)
    save = client.calls("episodic_create", subject="prices", content="Prices have two decimals")
    sent = client.say("Save that for later.", *save, Step("It is saved."), resume=listed["session_id"])
    assert QUESTION in sent and "".join(recalled(sent)).count(NOTE) == 1

    home.run("index")
    recorded = [content for content in home.contents() if content not in earlier]
    actions = [content for content in recorded if "exit 3" in content or "prices.py" in content]
    said = [QUESTION, "It is rounded.", "Save that for later.", "Prices have two decimals", "It is saved."]
    assert sorted(recorded) == sorted(said + actions)
    assert len(actions) == len(work(client)) and "\nFailed: " in actions[0]
    assert ("42 bad" in actions[0]) == saw_output
    (note,) = home.search("decimals", "--client", client.name)
    assert note["session_id"] == listed["session_id"]

    wait_until(lambda: not home.json("status")["windows"], what="the server to end with its client")
    assert home.json("install", "--client", client.name, env=client.env)["changes"] == []
    assert installation_problems() == []
    home.run("uninstall", env=client.env)
    assert {path: path.read_bytes() for path in INSTALLERS[client.name].files() if path.exists()} == before


def test_what_is_said_in_one_client_is_recalled_in_claude_code_and_the_reverse(home, start, kind):
    client = start(kind)
    with MockAnthropic() as api:
        claude = ClaudeCli(home, api)
        claude.env |= PATIENT_HOOKS
        home.run("install", env=claude.env)
        with session(claude, api, "--allowedTools", "mcp__local-recall") as in_claude:
            # The first prompt is a session's title, which the brief would give away.
            in_claude.say("Some background before we begin.")
            in_claude.say(FACT)
            wait_until(lambda: FACT in home.contents(), what="the fact from Claude Code to be recorded")

            assert FACT in recalled(client.say(QUESTION, Step(OTHER_FACT)))[-1]
            wait_until(lambda: OTHER_FACT in home.contents(), what=f"the fact from {client.name} to be recorded")

            assert OTHER_FACT in recalled(in_claude.say(OTHER_QUESTION))[-1]
            search = tool_use("mcp__local-recall__episodic_search", query="staging database", client=client.name)
            assert QUESTION in in_claude.say("What was asked there?", Reply(search), Reply(text("Found it.")))


def test_copilot_cli_gets_the_tools_of_a_server_that_starts_slowly(home, start):
    client = start(real_clients.CopilotCli)
    home.run("add", NOTE)
    home.run("install", "--client", client.name, env=client.env)
    servers, hooks = INSTALLERS[client.name].files()
    hooks.unlink()
    settings, held = json.loads(servers.read_text(encoding="utf-8")), home.root / "held.jsonl"
    entry = settings["mcpServers"]["local-recall"]
    entry |= {"command": sys.executable, "args": ["-c", SLOW_START, str(held), entry["command"], *entry["args"]]}
    servers.write_text(json.dumps(settings), encoding="utf-8")

    assert NOTE in client.say("Look it up.", *client.calls("episodic_search", query="releases"), Step("Found it."))
    methods = [json.loads(line)["method"] for line in held.read_bytes().splitlines()]
    assert (methods[0], methods[-1]) == ("server/discover", "initialize")
