"""Asks a running client which session it is in."""

from typing import Any

from indexer.transcripts.clients.claude import config_folder
from leader.records import read_record


def session_of_process(pid: int) -> str | None:
    """Return the session that the Claude Code process with this id has open, if it has recorded one."""
    record = read_record(config_folder() / "sessions" / f"{pid}.json", dict[str, Any]) or {}
    return str(record.get("sessionId") or "") or None
