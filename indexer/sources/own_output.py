"""Recognises this product in a transcript, so that it never remembers its own words."""

import re

RECALL_TAG = "local-recall-memory"
"""Hooks wrap what they add in this element."""

_OWN_COMMAND = re.compile(r"(?:^|[\s/;&|(])local-recall(?:\.exe)?[\"']?\s+(?:--?\w\S*\s+)*[a-z]+")
_NOTE_ID = re.compile(r'id\\*": ?\\*"([0-9a-f-]{36})')


def is_own_command(command: str) -> bool:
    return "local-recall" in command and _OWN_COMMAND.search(command) is not None


def is_save(tool: str) -> bool:
    return tool.endswith("episodic_create")


def saved_note_id(result: str) -> str | None:
    match = _NOTE_ID.search(result[:500]) if "success" in result[:500] else None
    return match[1] if match else None
