"""Guesses which session a window's client is in, from a file and a variable that Claude Code sets."""

import os
from typing import Any

from indexer.transcripts.clients.claude import ClaudeCode, config_folder
from indexer.transcripts.sources import SOURCES
from leader.records import read_record


def likely_session(client_name: str) -> str | None:
    """Guess the session of the client that started this process. `client_name` is the name that it gave over MCP.

    The transcript later corrects the guess, since the variable goes stale after `/clear`.
    """
    # A client that was started from Claude Code inherits its variable.
    if _is_another_known_client(client_name):
        return None
    return _session_of_process(os.getppid()) or os.environ.get("CLAUDE_CODE_SESSION_ID") or None


def _is_another_known_client(client_name: str) -> bool:
    # The name can be longer than the source's: Codex gives `codex-mcp-client`.
    return any(client_name.lower().startswith(client) for client in SOURCES if client != ClaudeCode.client)


def _session_of_process(pid: int) -> str | None:
    """Return the session that the Claude Code process with this id has open, if it has recorded one."""
    record = read_record(config_folder() / "sessions" / f"{pid}.json", dict[str, Any]) or {}
    return str(record.get("sessionId") or "") or None
