"""Finds OpenCode's sessions, in its databases and in the files of its earlier versions."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from indexer.transcripts.chats import Chat, ChatMessage, ChatSource, Unfinished
from indexer.transcripts.client_database import database_signature, reading
from indexer.transcripts.clients.opencode import json_files, messages, tables
from indexer.transcripts.clients.opencode.session import OpenCodeSession
from indexer.transcripts.database_listing import DatabaseListing
from indexer.transcripts.events import Event, JsonObject, Where
from indexer.transcripts.source import Transcript, entries_of, understood
from logs.paths import expanded, folder_in

_DEFAULT_TITLE = re.compile(r"(New|Child) session - \d{4}-")
# A client that was killed never finishes its message, but one that asks for permission can wait for hours.
_GIVEN_UP_AFTER_SECONDS, _IDLE_SECONDS = 86_400, 600


class OpenCode(ChatSource):
    client = "opencode"
    version = 1
    other_variables = ("XDG_DATA_HOME", "OPENCODE_DB")
    resume_command = "opencode --session"

    def __init__(self) -> None:
        self._listing = DatabaseListing(tables.TABLES, tables.every_token, tables.recent_tokens)

    def home(self) -> Path:
        return folder_in("XDG_DATA_HOME", "~/.local/share") / self.client

    def folders(self) -> list[Path]:
        """Return the data folder and, if a variable names a database that would not be found there, that file."""
        home, variable = self.home(), self.other_variables[-1]
        named = home / expanded(variable, os.environ.get(variable, ""))
        return [home] if named == home or (named.parent == home and self._is_database(named.name)) else [home, named]

    def watched(self, folder: str) -> list[str]:
        return []

    def transcripts(self, folder: str, unreadable: list[OSError]) -> Iterator[Transcript]:
        in_databases = set()
        for database in self._databases(folder, unreadable):
            for transcript in self._listing.transcripts(self, database, unreadable):
                in_databases.add(transcript.session_id)
                yield transcript
        # The files stay behind when their sessions are moved into a database.
        files = (path for path in json_files.session_files(folder, unreadable) if Path(path).stem not in in_databases)
        for found in self.transcripts_among(files, unreadable):
            yield found._replace(seen=found.seen._replace(checksum=json_files.messages_checksum(found.file)))

    def is_transcript(self, path: str) -> bool:
        return path.endswith(".json")

    def poll(self, folder: str) -> Iterable[Transcript]:
        return [found for database in self._databases(folder, []) for found in self._listing.poll(self, database)]

    def is_read_last(self, transcript: Transcript) -> bool:
        with self.chat(transcript) as chat:
            return bool(chat.where.thread) or "(fork #" in chat.title

    @contextmanager
    def chat(self, transcript: Transcript) -> Iterator[Chat]:
        with understood(transcript.path):
            if transcript.path == transcript.file:
                yield _chat(json_files.session(transcript.file), transcript.file)
                return
            with reading(transcript.file, tables.TABLES) as db:
                session = tables.session(db, transcript.session_id)
                yield _chat(session, transcript.file) if session else Chat(Where("", "", "", None, ""), [])

    def _is_database(self, name: str) -> bool:
        return name.startswith(self.client) and name.endswith(".db")

    def _databases(self, folder: str, unreadable: list[OSError]) -> list[str]:
        if os.path.isfile(folder):
            return [folder]
        return sorted(entry.path for entry in entries_of(folder, unreadable) if self._is_database(entry.name))


class Kilo(OpenCode):
    client = "kilo"
    other_variables = ("XDG_DATA_HOME", "KILO_DB")
    resume_command = "kilo --session"


def _chat(session: OpenCodeSession, file: str) -> Chat:
    thread = "" if session.root_id == session.id else session.id
    where = Where(session.root_id, thread, session.directory, None, "")
    ids = [message.id for message in session.messages]
    first_undone = ids.index(session.reverted_from) if session.reverted_from in ids else len(ids)

    def events(number: int) -> Iterator[Event]:
        stored = session.messages[number]
        message = stored.load()
        if not (messages.is_finished(message) or _is_overtaken(session, number) or _is_given_up(message, file)):
            raise Unfinished
        return messages.events(message, where._replace(cwd=stored.directory or where.cwd), session.version)

    return Chat(
        where,
        [ChatMessage(key, partial(events, number), number >= first_undone) for number, key in enumerate(ids)],
        "" if thread or _DEFAULT_TITLE.match(session.title) else session.title,
        drops_undone=not session.is_converted,
    )


def _is_overtaken(session: OpenCodeSession, number: int) -> bool:
    """Tell whether the agent has gone on from a message. A later prompt does not show that, as it may be queued."""
    return any(later.load()["type"] in ("assistant", "idle") for later in session.messages[number + 1 :])


def _is_given_up(message: JsonObject, file: str) -> bool:
    signature = database_signature(file)
    is_old = time.time() - message["time"]["created"] / 1000 > _GIVEN_UP_AFTER_SECONDS
    return bool(is_old and signature and signature.idle_seconds > _IDLE_SECONDS)
