"""Reads `store.db`, in which `cursor-agent` keeps one chat as blobs that are named by their hashes."""

import re
from collections.abc import Iterator
from pathlib import Path

from indexer.transcripts.chats import Chat
from indexer.transcripts.client_database import reading
from indexer.transcripts.clients import editors
from indexer.transcripts.clients.cursor import agent_messages, bubbles, tables
from indexer.transcripts.decoding import decode_line, decode_object, read_object
from indexer.transcripts.events import JsonObject, Skipped, Where, text_of

FILE_NAME = "store.db"

_MESSAGE_FIELD, _WORKSPACE_FIELD = 1, 9
_VARINT, _BYTES = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}
_WORKSPACE_PATH = re.compile(r"^Workspace Path: (.+?)\r?$", re.MULTILINE)
_DEFAULT_TITLE = "New Agent"


def chat(path: str) -> Chat:
    with reading(path, tables.AGENT_TABLES) as db:
        meta = decode_object(bytes.fromhex(written)) if (written := tables.agent_meta(db)) else {}
        root = list(_fields(tables.agent_blob(db, meta.get("latestRootBlobId") or "") or b""))
        blobs = [tables.agent_blob(db, value.hex()) for number, value in root if number == _MESSAGE_FIELD]
    records = [record for blob in blobs if blob for record in decode_line(blob)]
    uris = [value.decode(errors="replace") for number, value in root if number == _WORKSPACE_FIELD]
    cwd = editors.path_of(uris[0]) if uris else _told_folder(records) or _folder_beside(Path(path))
    where = Where(Path(path).parent.name, "", cwd, None, bubbles.timestamp(meta.get("createdAt")))
    title = meta.get("name") or ""
    return Chat(where, agent_messages.chat_messages(records, where), "" if title == _DEFAULT_TITLE else title)


def _told_folder(records: list[JsonObject | Skipped]) -> str:
    """Return the folder that the model was told it works in."""
    texts = (text_of(agent_messages.blocks_of(record)) for record in records[:4] if isinstance(record, dict))
    found = (_WORKSPACE_PATH.search(text) for text in texts if text.lstrip().startswith("<user_info>"))
    return next((match[1] for match in found if match), "")


def _folder_beside(store: Path) -> str:
    beside = store.with_name("meta.json")
    return read_object(str(beside)).get("cwd") or "" if beside.is_file() else ""


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the number and value of each field of a protobuf message that holds bytes."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, wire_type = divmod(tag, 8)
        if wire_type == _BYTES:
            length, position = _varint(message, position)
            yield number, message[position : position + length]
            position += length
        elif wire_type == _VARINT:
            _, position = _varint(message, position)
        else:
            position += _FIXED_WIDTHS[wire_type]


def _varint(data: bytes, start: int) -> tuple[int, int]:
    """Return the number at a position, and the position after it."""
    value = 0
    for place, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, start + place + 1
    raise ValueError("a number has no end")
