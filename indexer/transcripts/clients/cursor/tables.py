"""Queries on Cursor's databases: the editor's, that of each of its workspaces, and that of each agent chat."""

import zlib
from sqlite3 import Connection

from indexer.transcripts.database_listing import SessionToken, Tokens

EDITOR_TABLES = ("cursorDiskKV", "composerHeaders")
"""The same file has an `ItemTable`, which holds the user's access tokens."""
WORKSPACE_TABLES = ("ItemTable",)
AGENT_TABLES = ("meta", "blobs")

_CHAT, _BUBBLE = "composerData:", "bubbleId:"
_RECENT_ROWS = 100


def every_token(db: Connection) -> Tokens:
    if not _has_table(db, None):
        return {}
    query = "SELECT key FROM cursorDiskKV WHERE key > ? AND key < ?"
    return _tokens(db, {key.removeprefix(_CHAT) for (key,) in db.execute(query, _range_of(_CHAT))})


def recent_tokens(db: Connection) -> Tokens:
    """Return the tokens of the chats that have the newest rows. Every new message is a new row."""
    keys = db.execute("SELECT CAST(key AS TEXT) FROM cursorDiskKV ORDER BY rowid DESC LIMIT ?", (_RECENT_ROWS,))
    return _tokens(db, {key.split(":")[1] for (key,) in keys if key and key.startswith((_CHAT, _BUBBLE))})


def chat_record(db: Connection, chat_id: str) -> bytes | None:
    return _value(db, _CHAT + chat_id)


def has_chat(db: Connection, chat_id: str) -> bool:
    return db.execute("SELECT 1 FROM cursorDiskKV WHERE key = ?", (_CHAT + chat_id,)).fetchone() is not None


def bubble_record(db: Connection, chat_id: str, bubble_id: str) -> bytes | None:
    return _value(db, f"{_BUBBLE}{chat_id}:{bubble_id}")


def content(db: Connection, content_id: str) -> str:
    """Return the text of a file that an edit refers to."""
    return (_value(db, content_id) or b"").decode(errors="replace")


def header(db: Connection, chat_id: str) -> tuple[str | None, bytes | None]:
    """Return the id of a chat's workspace, and its record in the list of chats. Earlier versions have neither."""
    if not _has_table(db, "composerHeaders"):
        return None, None
    rows = db.execute("SELECT * FROM composerHeaders WHERE composerId = ?", (chat_id,))
    row = dict(zip((column[0] for column in rows.description), rows.fetchone() or (), strict=False))
    return row.get("workspaceId"), row.get("value")


def workspace_chats(db: Connection) -> bytes | None:
    """Return the list of chats in a workspace's database. No other row of it is read."""
    row = db.execute("SELECT CAST(value AS BLOB) FROM ItemTable WHERE key = 'composer.composerData'").fetchone()
    return row[0] if row else None


def agent_meta(db: Connection) -> str | None:
    row = db.execute("SELECT CAST(value AS TEXT) FROM meta WHERE key = '0'").fetchone()
    return row[0] if row else None


def agent_blob(db: Connection, blob_id: str) -> bytes | None:
    row = db.execute("SELECT CAST(data AS BLOB) FROM blobs WHERE id = ?", (blob_id,)).fetchone()
    return row[0] if row else None


def _has_table(db: Connection, name: str | None) -> bool:
    """Tell whether there is a table of this name or, for None, any table."""
    query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = coalesce(?, name)"
    return db.execute(query, (name,)).fetchone() is not None


def _range_of(prefix: str) -> tuple[str, str]:
    """Return the bounds of the keys that start with a prefix, which ends in a colon."""
    return prefix, prefix[:-1] + ";"


def _value(db: Connection, key: str) -> bytes | None:
    row = db.execute("SELECT CAST(value AS BLOB) FROM cursorDiskKV WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def _tokens(db: Connection, chat_ids: set[str]) -> Tokens:
    """Return tokens that need no value to be read: a row that is replaced gets a higher rowid than any before it.

    The rowid also stands in for the time, so that the chat that was written last is read first.
    """
    tokens = {}
    for chat_id in chat_ids:
        query = "SELECT rowid FROM cursorDiskKV WHERE key = ? AND typeof(value) IN ('text', 'blob')"
        if row := db.execute(query, (_CHAT + chat_id,)).fetchone():
            # SQL's length() would read the whole value, which is often 100 KB.
            with db.blobopen("cursorDiskKV", "value", row[0], readonly=True) as value:
                size = len(value)
            query = "SELECT count(*), total(rowid) FROM cursorDiskKV WHERE key > ? AND key < ?"
            bubbles = db.execute(query, _range_of(f"{_BUBBLE}{chat_id}:")).fetchone()
            tokens[chat_id] = SessionToken(size, row[0], zlib.crc32(str(bubbles).encode()))
    return tokens
