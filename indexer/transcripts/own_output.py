"""Recognises calls of local-recall in a transcript, so that its own output is never stored as a memory."""

import re

_OWN_COMMAND = re.compile(
    r"(?:^|[\s/;&|(])local-recall(?:\.exe)?[\"']?\s+"
    r"(add|ask|forget|search|show|sessions|lost|hook|consolidate|distill|log|status|projects|rules)\b"
)
_NOTE_ID = re.compile(r'id\\*": ?\\*"([0-9a-f-]{36})')


def command_without_arguments(command: str) -> str | None:
    """Return a `local-recall` command without its arguments, or None for any other command.

    The arguments of a search or a `forget --matching` are the very text that must not be stored.
    """
    match = _OWN_COMMAND.search(command) if "local-recall" in command else None
    return f"local-recall {match[1]}" if match else None


def is_save(tool: str) -> bool:
    """Tell whether a tool's name, with any prefix that the client adds, is that of the tool that saves a note."""
    return tool.endswith("episodic_create")


def saved_note_id(result: str) -> str | None:
    """Return the id in a successful result of that tool."""
    match = _NOTE_ID.search(result[:500]) if "success" in result[:500] else None
    return match[1] if match else None
