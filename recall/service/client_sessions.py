"""Works out which client a window serves, and guesses which session that client is in."""

import os
from typing import Any

from indexer.transcripts.clients.claude import ClaudeCode, config_folder
from leader.records import read_record
from recall.service.client_process import client_pid

WORKSPACE_VARIABLE = "LOCAL_RECALL_WORKSPACE"
"""Names the folder that an editor has open, for a server that the editor starts elsewhere."""

_CLIENTS_BY_MCP_NAME = {
    "claude-code": "claude-code",
    "codex": "codex",
    "copilot-cli": "copilot-cli",
    "github-copilot-developer": "copilot-cli",
    "visual studio code": "vscode",
    "code - oss": "vscode",
    "vscodium": "vscode",
    "cursor": "cursor",
    "gemini-cli": "gemini-cli",
    "opencode": "opencode",
    "pi": "pi",
    "qwen-cli": "qwen-code",
    "qwen-code": "qwen-code",
}
"""Each client, by the first words of the name that it gives over MCP."""


def known_client(mcp_name: str) -> str | None:
    """Return our name for the client that gives this name over MCP, such as `codex` for `codex-mcp-client`."""
    name = mcp_name.lower()
    starts = (start for start in _CLIENTS_BY_MCP_NAME if name == start or name.startswith((f"{start}-", f"{start} ")))
    return _CLIENTS_BY_MCP_NAME.get(next(starts, ""))


def likely_session(client_name: str) -> str | None:
    """Guess the session of the client that started this process. `client_name` is the name that it gave over MCP.

    The transcript later corrects the guess, since the variable goes stale after `/clear`.
    """
    # A client that was started from Claude Code inherits its variable.
    if known_client(client_name) not in (None, ClaudeCode.client):
        return None
    return _session_of_process(client_pid() or 0) or os.environ.get("CLAUDE_CODE_SESSION_ID") or None


def _session_of_process(pid: int) -> str | None:
    """Return the session that the Claude Code process with this id has open, if it has recorded one."""
    record = read_record(config_folder() / "sessions" / f"{pid}.json", dict[str, Any]) or {}
    return str(record.get("sessionId") or "") or None
