"""Queries on OpenCode's database. Version 2 has tables of its own, and leaves those of version 1 in the file."""

import zlib
from functools import partial
from sqlite3 import Connection

from indexer.transcripts.clients.opencode.session import OpenCodeMessage, OpenCodeSession, decode_part, from_version_1
from indexer.transcripts.database_listing import SessionToken, Tokens
from indexer.transcripts.decoding import decode_object
from indexer.transcripts.events import JsonObject

TABLES = ("session", "message", "part", "session_v2", "session_message", "session_part")
"""The tables of conversation. The same file holds the user's credentials."""

_RECENT = 16
_MESSAGES_OF = {"session": "message", "session_v2": "session_message"}


def every_token(db: Connection) -> Tokens:
    return _tokens(db, "1")


def recent_tokens(db: Connection) -> Tokens:
    return _tokens(
        db,
        f"id IN (SELECT id FROM {{sessions}} ORDER BY time_updated DESC LIMIT {_RECENT}) "
        f"OR id IN (SELECT session_id FROM {{messages}} ORDER BY rowid DESC LIMIT {_RECENT})",
    )


def session(db: Connection, session_id: str) -> OpenCodeSession | None:
    """Return a session, whose messages can be loaded while `db` is open."""
    present = _table_names(db)
    holding = [table for table in _session_tables(present) if _row(db, table, session_id)]
    if not holding or not (row := _row(db, table := holding[-1], session_id)):
        return None
    parent, directory, title, version, revert = row
    if table == "session":
        ids = db.execute("SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id", (session_id,))
        messages = [OpenCodeMessage(key, partial(_message_1, db, key)) for (key,) in ids]
    else:
        messages = _messages_2(db, session_id, has_parts="session_part" in present)
    reverted_from = decode_object(revert).get("messageID") if revert else None
    root_id = _root_of(db, table, parent) if parent else session_id
    return OpenCodeSession(
        session_id, root_id, directory or "", title or "", version or "", reverted_from, messages, len(holding) > 1
    )


def _table_names(db: Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _session_tables(present: set[str]) -> list[str]:
    """Return the tables of sessions, the newer last. In a file with other tables only, a query on it then fails."""
    return [table for table in _MESSAGES_OF if table in present] or (["session"] if present else [])


def _tokens(db: Connection, condition: str) -> Tokens:
    """Return tokens that come from the messages' index alone. A message that changes in place is one that waits."""
    tokens = {}
    for sessions in _session_tables(_table_names(db)):
        messages = _MESSAGES_OF[sessions]
        chosen = condition.format(sessions=sessions, messages=messages)
        of_session = f"FROM {messages} WHERE session_id = s.id"
        query = (
            f"SELECT id, time_updated, (SELECT count(*) {of_session}), (SELECT max(id) {of_session}), title, revert "
            f"FROM {sessions} s WHERE {chosen}"
        )
        for key, updated, count, *rest in db.execute(query):
            checksum = zlib.crc32(ascii((sessions, rest)).encode())
            tokens[key] = SessionToken(count, _nanoseconds(updated), checksum)
    return tokens


def _nanoseconds(milliseconds: object) -> int:
    return milliseconds * 1_000_000 if isinstance(milliseconds, int) and 0 <= milliseconds < 2**42 else 0


def _row(db: Connection, table: str, session_id: str) -> tuple[str | None, ...] | None:
    query = f"SELECT parent_id, directory, title, version, revert FROM {table} WHERE id = ?"
    row: tuple[str | None, ...] | None = db.execute(query, (session_id,)).fetchone()
    return row


def _root_of(db: Connection, table: str, session_id: str) -> str:
    visited = {session_id}
    while (row := _row(db, table, session_id)) and row[0] and row[0] not in visited:
        visited.add(session_id := row[0])
    return session_id


def _message_1(db: Connection, message_id: str) -> JsonObject:
    (data,) = db.execute("SELECT data FROM message WHERE id = ?", (message_id,)).fetchone()
    parts = db.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", (message_id,))
    return from_version_1(decode_object(data), [decode_part(part) for (part,) in parts])


def _messages_2(db: Connection, session_id: str, *, has_parts: bool) -> list[OpenCodeMessage]:
    query = "SELECT id, type FROM session_message WHERE session_id = ? ORDER BY seq DESC"
    messages, directory = [], ""
    for key, kind in db.execute(query, (session_id,)).fetchall():
        load = partial(_message_2, db, key, has_parts=has_parts)
        messages.append(OpenCodeMessage(key, load, directory))
        if kind == "location-switched":
            directory = (load().get("previous") or {}).get("location", {}).get("directory") or directory
    return messages[::-1]


def _message_2(db: Connection, message_id: str, *, has_parts: bool) -> JsonObject:
    kind, data = db.execute("SELECT type, data FROM session_message WHERE id = ?", (message_id,)).fetchone()
    message = decode_object(data) | {"type": kind}
    if has_parts and kind == "assistant":
        parts = db.execute("SELECT data FROM session_part WHERE message_id = ? ORDER BY ordinal", (message_id,))
        message["content"] = [*(decode_part(part) for (part,) in parts), *message.get("content", ())]
    return message
