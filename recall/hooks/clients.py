"""How each client calls a hook, and the form in which it takes the hook's text."""

import json
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

SESSION_START, PROMPT = EVENTS = ("session-start", "user-prompt-submit")
"""The events, as `local-recall hook` names them."""
CLAUDE_CODE = "claude-code"

_SLASH_BEFORE_DRIVE = re.compile(r"^/(?=[A-Za-z]:[/\\])")


class HookProtocol(NamedTuple):
    event_names: dict[str, str]
    """The client's name for each event on which it takes text."""
    output: Callable[[str, str], dict[str, Any]] | None = None
    """Returns the JSON to print, given the event's name and the text. None is for a client that takes plain text."""
    defers_brief: bool = False
    """Whether the brief waits for the session's next prompt."""
    keeps_brief: bool = True
    """Whether a resumed session still has the brief that it was given earlier."""
    runs_other_hooks: bool = False
    """Whether the client also runs the hooks that were installed for another."""

    def printed(self, event: str, text: str) -> str:
        # JSON is printed in ASCII, which no code page of a Windows shell can damage.
        return json.dumps(self.output(self.event_names[event], text)) if self.output else text


def _nested(event_name: str, text: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}}


def _flat(event_name: str, text: str) -> dict[str, Any]:
    return {"additionalContext": text}


def _for_cursor(event_name: str, text: str) -> dict[str, Any]:
    return {"continue": True, "additional_context": text}


_USUAL_NAMES = {SESSION_START: "SessionStart", PROMPT: "UserPromptSubmit"}

PROTOCOLS = {
    CLAUDE_CODE: HookProtocol(_USUAL_NAMES),
    "codex": HookProtocol(_USUAL_NAMES, _nested),
    "copilot-cli": HookProtocol(
        {SESSION_START: "sessionStart", PROMPT: "userPromptSubmitted"}, _flat, keeps_brief=False, runs_other_hooks=True
    ),
    "vscode": HookProtocol({SESSION_START: "SessionStart"}, _nested, runs_other_hooks=True),
    "cursor": HookProtocol(
        {SESSION_START: "sessionStart", PROMPT: "beforeSubmitPrompt"}, _for_cursor, runs_other_hooks=True
    ),
    # Under `-p`, Gemini CLI puts a SessionStart hook's text before the prompt, and on resuming drops them both.
    "gemini-cli": HookProtocol({SESSION_START: "SessionStart", PROMPT: "BeforeAgent"}, _nested, defers_brief=True),
    "opencode": HookProtocol(_USUAL_NAMES),
    "pi": HookProtocol(_USUAL_NAMES),
    "qwen-code": HookProtocol(_USUAL_NAMES, _nested, keeps_brief=False),
}


class HookInput(NamedTuple):
    """What a client told a hook, in the same terms for every client."""

    client: str
    """The client that runs the hook, which need not be the one that it was installed for."""
    session_id: str
    project_directory: str
    working_directory: str
    source: str
    """How the session started, such as startup, resume, fork or compact. Empty if the client does not say."""
    prompt: str
    is_subagent: bool


def parse_input(given: dict[str, Any], installed_for: str) -> HookInput:
    """Return what a client's JSON says. A field that is missing, or is not text, is empty."""

    def text(*names: str) -> str:
        return _first_text(*map(given.get, names))

    client = _running_client(given, installed_for)
    roots = given.get("workspace_roots")
    workspace = _SLASH_BEFORE_DRIVE.sub("", _first_text(*roots)) if isinstance(roots, list) else ""
    # Another client may have inherited this variable from a Claude Code session in another project.
    launch_directory = os.environ.get("CLAUDE_PROJECT_DIR") if client == CLAUDE_CODE else None
    working_directory = workspace or text("cwd") or launch_directory or os.getcwd()
    return HookInput(
        client=client,
        session_id=text("conversation_id", "session_id", "sessionId"),
        project_directory=launch_directory or working_directory,
        working_directory=working_directory,
        source="startup" if text("source") == "new" else text("source"),
        prompt=text("submitted_prompt", "prompt"),
        is_subagent=client != CLAUDE_CODE and bool(text("parentAgentId", "agent_id")),
    )


def _running_client(given: dict[str, Any], installed_for: str) -> str:
    """Return the client that sent this input.

    Cursor and VS Code also run Claude Code's hooks, and VS Code and Copilot CLI run each other's.
    """
    if "cursor_version" in given or "workspace_roots" in given:
        return "cursor"
    if installed_for in ("copilot-cli", "vscode") and given:
        # Copilot CLI names the event only to a hook in VS Code's format, and ours are in its own.
        names_event = "hook_event_name" in given or "hookEventName" in given
        return "vscode" if names_event else "copilot-cli" if "sessionId" in given else installed_for
    is_from_vscode = given.get("source") == "new" or "GitHub.copilot-chat" in _first_text(given.get("transcript_path"))
    return "vscode" if installed_for == CLAUDE_CODE and is_from_vscode else installed_for


def _first_text(*values: object) -> str:
    found = next((value for value in values if isinstance(value, str) and value), "")
    return found.encode(errors="replace").decode()
