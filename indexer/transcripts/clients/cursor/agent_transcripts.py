"""Reads `projects/SLUG/agent-transcripts`, where Cursor copies its chats without ids, folders or results."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from indexer.transcripts.chats import Chat
from indexer.transcripts.clients.cursor import agent_messages, tools
from indexer.transcripts.decoding import chat_file, decode_line, read_object, whole_lines
from indexer.transcripts.events import JsonObject, Skipped, Where
from indexer.transcripts.source import NOT_UNDERSTOOD, UnreadableTranscript, entries_of

FOLDER = "agent-transcripts"

_SEPARATORS = re.compile(r"[^a-z0-9]+")


def chat(path: str) -> Chat:
    with chat_file(path) as file:
        records = [record for _, line in whole_lines(file) for record in decode_line(line)]
    if records and all(isinstance(record, Skipped) for record in records):
        raise UnreadableTranscript(path, NOT_UNDERSTOOD)
    records = [record for record in records if isinstance(record, Skipped) or record.get("type") != "turn_ended"]
    name, folder = Path(path).stem, Path(path).parent
    project = next(parent for parent in Path(path).parents if parent.name == FOLDER).parent
    session_id, thread = (folder.parent.name, name) if folder.name == "subagents" else (name, "")
    where = Where(session_id, thread, _folder_of(project, records, path) if records else "", None, "")
    return Chat(where, agent_messages.chat_messages(records, where))


def _folder_of(project: Path, records: list[JsonObject | Skipped], path: str) -> str:
    """Return the folder that a project's slug was made from or, if there is no trace of that, `project` itself."""
    marker = project / ".workspace-trusted"
    if marker.is_file() and (named := read_object(str(marker)).get("workspacePath")):
        return str(named)
    slug = _slug(project.name)
    for used in _paths_in(records):
        if folder := next((folder for folder in (used, *used.parents) if _slug(str(folder)) == slug), None):
            return str(folder)
    top = f"{slug[:1].upper()}:\\" if os.name == "nt" else "/"
    found = list(_folders_for(slug.removeprefix(_slug(top)).lstrip("-"), top))
    if len({os.path.realpath(folder) for folder in found}) > 1:
        # One of them may be a project that is left out.
        raise UnreadableTranscript(path, "its project is unknown, because several folders match its name")
    return found[0] if found else str(project)


def _slug(text: str) -> str:
    return _SEPARATORS.sub("-", text.lower()).strip("-")


def _paths_in(records: list[JsonObject | Skipped]) -> Iterator[PurePath]:
    blocks = (block for record in records if isinstance(record, dict) for block in agent_messages.blocks_of(record))
    for arguments in (block["input"] for block in blocks if isinstance(block.get("input"), dict)):
        if path := tools.path_in(arguments) or str(arguments.get("working_directory") or ""):
            yield PurePosixPath(path) if path.startswith("/") else PureWindowsPath(path)


def _folders_for(slug: str, parent: str) -> Iterator[str]:
    """Yield the folders below `parent` whose paths from there give this slug."""
    for entry in entries_of(parent, []):
        start = _slug(entry.name)
        if start and f"{slug}-".startswith(f"{start}-") and os.path.isdir(entry.path):
            yield from [entry.path] if start == slug else _folders_for(slug[len(start) + 1 :], entry.path)
