"""What each client sends a hook, and the form of the answer that it takes."""

import json

import pytest

from recall.hooks import deadline
from recall.hooks.entry import hook_output

NOTE = "Releases are cut on Thursdays in Zürich"
FACT = "The staging database listens on port 54329, because the usual one is taken."
QUESTION = "Which port does the staging database listen on?"


@pytest.fixture(autouse=True)
def past(home, local, monkeypatch):
    monkeypatch.setattr(deadline, "SECONDS", 60)
    monkeypatch.setattr("recall.service.diagnostic_log.start_event_log", lambda store, role: None)
    home.transcript().prompt("Set up the shop").prompt(FACT).reply("Done.")
    local.save(NOTE)
    local.leader.catch_up()
    # An editor starts its hooks outside the project.
    monkeypatch.chdir(home.root)


@pytest.fixture
def hook(home):
    """Runs the hook that was installed for a client, on the input of that client or of the one that runs it."""
    cwd = str(home.project)
    inputs = {
        "copilot-cli": {"sessionId": "now", "cwd": cwd, "source": "new"},
        "vscode": {"session_id": "now", "cwd": cwd, "source": "new", "hook_event_name": "SessionStart"},
        "cursor": {"conversation_id": "now", "workspace_roots": [cwd], "cursor_version": "3.20"},
    }

    def run(client, event, run_by=None, **fields):
        given = inputs.get(run_by or client, {"session_id": "now", "cwd": cwd, "source": "startup"}) | fields
        return hook_output([event, "--client", client], lambda: given)

    return run


def nested(event_name):
    def text_of(printed):
        output = json.loads(printed)["hookSpecificOutput"]
        assert printed.isascii() and output["hookEventName"] == event_name
        return output["additionalContext"]

    return text_of


def field(name):
    return lambda printed: json.loads(printed)[name]


@pytest.mark.parametrize(
    ("client", "at_start", "on_prompt"),
    [
        ("claude-code", str, str),
        ("codex", nested("SessionStart"), nested("UserPromptSubmit")),
        ("copilot-cli", field("additionalContext"), field("additionalContext")),
        ("cursor", field("additional_context"), field("additional_context")),
        ("opencode", str, str),
        ("pi", str, str),
        ("qwen-code", nested("SessionStart"), nested("UserPromptSubmit")),
    ],
)
def test_a_client_gets_the_brief_and_then_each_memory_once(hook, client, at_start, on_prompt):
    brief = at_start(hook(client, "session-start"))
    assert brief.startswith("<local-recall-memory>") and NOTE in brief
    assert FACT in on_prompt(hook(client, "user-prompt-submit", prompt=QUESTION))
    assert hook(client, "user-prompt-submit", prompt=QUESTION) == ""


def test_gemini_cli_gets_the_brief_with_the_first_prompt_of_each_start(hook, local):
    assert hook("gemini-cli", "session-start") == ""
    first = nested("BeforeAgent")(hook("gemini-cli", "user-prompt-submit", prompt=QUESTION))
    assert first.index(NOTE) < first.index(FACT)
    local.save("Invoices go out on Mondays")
    assert hook("gemini-cli", "user-prompt-submit", prompt="Go on") == ""
    hook("gemini-cli", "session-start", source="resume")
    resumed = hook("gemini-cli", "user-prompt-submit", prompt="Go on")
    assert "Mondays" in resumed and "Thursdays" not in resumed


@pytest.mark.parametrize(
    ("run_by", "installed_for", "text_of"),
    [
        ("vscode", ["claude-code", "copilot-cli", "vscode"], nested("SessionStart")),
        ("vscode", ["vscode", "claude-code"], nested("SessionStart")),
        ("copilot-cli", ["vscode", "copilot-cli"], field("additionalContext")),
        ("cursor", ["claude-code", "cursor"], field("additional_context")),
    ],
)
def test_a_client_that_also_runs_the_hooks_of_others_gets_one_brief(hook, run_by, installed_for, text_of):
    first, *others = (hook(client, "session-start", run_by) for client in installed_for)
    assert NOTE in text_of(first) and not any(others)


def test_no_memory_counts_as_given_where_the_client_would_drop_it(hook):
    assert hook("copilot-cli", "user-prompt-submit", "vscode", prompt=QUESTION) == ""
    assert hook("codex", "user-prompt-submit", prompt=QUESTION, agent_id="a subagent") == ""
    assert FACT in hook("codex", "user-prompt-submit", prompt=QUESTION)


@pytest.mark.parametrize(("client", "is_repeated"), [("copilot-cli", True), ("qwen-code", True), ("codex", False)])
def test_the_brief_is_given_again_where_resuming_drops_it(hook, client, is_repeated):
    hook(client, "session-start")
    assert ("Thursdays" in hook(client, "session-start", source="resume")) == is_repeated


def test_a_resumed_session_is_recognised_where_the_client_does_not_say(hook):
    assert NOTE in hook("pi", "session-start", source=None)
    assert hook("pi", "session-start", source=None) == ""


def test_another_client_ignores_the_project_that_it_inherited_from_claude_code(home, hook, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(home.root / "elsewhere"))
    assert "Thursdays" in hook("codex", "session-start")


@pytest.mark.parametrize("client", ["codex", "copilot-cli", "cursor", "gemini-cli", "qwen-code"])
def test_fields_of_the_wrong_type_are_ignored(hook, client, caplog):
    odd = {"prompt": ["x"], "sessionId": 7, "session_id": None, "workspace_roots": [3], "cwd": {}}
    assert hook(client, "user-prompt-submit", **odd) == hook(client, "session-start", **odd) == ""
    assert "failed" not in caplog.text
