"""Finds Cursor's chats, which it keeps in three forms."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from indexer.transcripts.chats import Chat, ChatMessage, ChatSource, Unfinished
from indexer.transcripts.client_database import database_signature, reading
from indexer.transcripts.clients import editors
from indexer.transcripts.clients.cursor import agent_store, agent_transcripts, tables, workspaces
from indexer.transcripts.clients.cursor.editor_chats import EditorChat
from indexer.transcripts.database_listing import DatabaseListing
from indexer.transcripts.events import Where
from indexer.transcripts.source import Transcript, entries_of, files_below
from logs.db.processed_log import FileState
from logs.paths import folder_in

_SAVE_DELAY_SECONDS = 10


class Cursor(ChatSource):
    """Its folders are the agent's and the editor's. Each form is looked for in both, and is found in one."""

    client = "cursor"
    version = 1
    home_variable = "CURSOR_CONFIG_DIR"
    other_variables = editors.APP_DATA_VARIABLES
    resume_command = "cursor-agent --resume"
    keeps_copies = True

    def __init__(self) -> None:
        self._listing = DatabaseListing(tables.EDITOR_TABLES, tables.every_token, tables.recent_tokens)

    def home(self) -> Path:
        return folder_in("CURSOR_CONFIG_DIR", "~/.cursor")

    def folders(self) -> list[Path]:
        return [self.home(), _editor_folder()]

    def transcripts(self, folder: str, unreadable: list[OSError]) -> Iterator[Transcript]:
        yield from self._listing.transcripts(self, _editor_database(folder), unreadable)
        for chats in _agent_folders(folder, unreadable):
            yield from self.transcripts_among(files_below(chats, unreadable), unreadable)

    def is_transcript(self, path: str) -> bool:
        is_copy = path.endswith(".jsonl") and f"{os.sep}{agent_transcripts.FOLDER}{os.sep}" in path
        return is_copy or os.path.basename(path) == agent_store.FILE_NAME

    def transcripts_among(self, paths: Iterable[str], unreadable: list[OSError]) -> Iterator[Transcript]:
        # While a database is open, only its write-ahead log changes.
        return super().transcripts_among(dict.fromkeys(path.removesuffix("-wal") for path in paths), unreadable)

    def transcript_at(self, path: str) -> Transcript | None:
        if path.endswith(".jsonl"):
            # A subagent has its own id here, so that its file is not taken for a copy of its parent's.
            return (found := super().transcript_at(path)) and found._replace(session_id=Path(path).stem)
        if (signature := database_signature(path)) is None:
            return None
        size = signature.file.size + (signature.log[0] if signature.log else 0)
        seen = FileState(size, signature.mtime_ns, self.version)
        return Transcript(path, self.client, seen, path, Path(path).parent.name)

    def watched(self, folder: str) -> list[str]:
        return editors.most_recent(_agent_folders(folder, []))

    def poll(self, folder: str) -> Iterable[Transcript]:
        return self._listing.poll(self, _editor_database(folder))

    def is_read_last(self, transcript: Transcript) -> bool:
        """Put off the form that lacks the tools' results, so that a chat is read from a database if it is in one."""
        return transcript.file.endswith(".jsonl")

    @contextmanager
    def chat(self, transcript: Transcript) -> Iterator[Chat]:
        if transcript.path != transcript.file:
            with reading(transcript.file, tables.EDITOR_TABLES) as db:
                yield EditorChat(db, transcript).chat()
        elif not transcript.file.endswith(".jsonl"):
            yield agent_store.chat(transcript.file)
        elif self._may_yet_be_in_editor(transcript):
            yield Chat(Where(transcript.session_id, "", "", None, ""), [ChatMessage("", _not_yet)])
        else:
            yield agent_transcripts.chat(transcript.file)

    def resume(self, session_id: str, cwd: str) -> str | None:
        """Return None for a chat of the editor, which only the editor can resume."""
        is_editors = _has_chat(_editor_database(str(_editor_folder())), session_id)
        return None if is_editors else super().resume(session_id, cwd)

    def _may_yet_be_in_editor(self, copy: Transcript) -> bool:
        """Tell whether a copy is of a chat that the editor has opened, and whose messages it may be about to save."""
        is_new = 0 <= time.time() - copy.seen.mtime_ns / 1e9 < _SAVE_DELAY_SECONDS
        return is_new and any(_has_chat(database, copy.session_id) for database in self._listing.databases())


def _has_chat(database: str, chat_id: str) -> bool:
    # A database that cannot be read is reported by the scan.
    with suppress(OSError), reading(database, tables.EDITOR_TABLES) as db:
        return tables.has_chat(db, chat_id)
    return False


def _not_yet() -> NoReturn:
    raise Unfinished


def _editor_folder() -> Path:
    return editors.app_data_folder() / "Cursor" / "User"


def _editor_database(folder: str) -> str:
    return os.path.join(folder, "globalStorage", workspaces.DATABASE)


def _agent_folders(folder: str, unreadable: list[OSError]) -> Iterator[str]:
    for project in entries_of(os.path.join(folder, "chats"), unreadable):
        yield project.path
    for project in entries_of(os.path.join(folder, "projects"), unreadable):
        yield os.path.join(project.path, agent_transcripts.FOLDER)
