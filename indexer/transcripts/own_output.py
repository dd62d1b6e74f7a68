"""Recognises this product in a transcript, so that it never remembers its own words."""

import re

_OWN_COMMAND = re.compile(
    r"(?:^|[\s/;&|(])local-recall(?:\.exe)?[\"']?\s+"
    r"(add|forget|search|show|sessions|lost|hook|consolidate|distill|log|status)\b"
)
_NOTE_ID = re.compile(r'id\\*": ?\\*"([0-9a-f-]{36})')


def own_command(command: str) -> str | None:
    """Just the subcommand: the arguments of a search or a `forget --matching` are the very text to keep out."""
    match = _OWN_COMMAND.search(command) if "local-recall" in command else None
    return f"local-recall {match[1]}" if match else None


def is_save(tool: str) -> bool:
    return tool.endswith("episodic_create")


def saved_note_id(result: str) -> str | None:
    match = _NOTE_ID.search(result[:500]) if "success" in result[:500] else None
    return match[1] if match else None
