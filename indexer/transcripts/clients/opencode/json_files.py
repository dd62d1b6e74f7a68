"""Reads the `storage` folder, in which OpenCode kept each session, message and part as a file before it used SQLite."""

import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from indexer.transcripts.clients.opencode.session import OpenCodeMessage, OpenCodeSession, decode_part, from_version_1
from indexer.transcripts.decoding import decode_object, read_object
from indexer.transcripts.events import JsonObject
from indexer.transcripts.source import files_below
from logs.signature import file_signature


def session_files(folder: str, unreadable: list[OSError]) -> Iterator[str]:
    return (path for path in files_below(str(Path(folder, "storage", "session")), unreadable) if path.endswith(".json"))


def messages_checksum(path: str) -> int:
    """Return a number that changes when a message is added to the session in this file, or removed from it."""
    signature = file_signature(_storage(path) / "message" / Path(path).stem)
    return zlib.crc32(str(signature and signature.mtime_ns).encode())


def session(path: str) -> OpenCodeSession:
    info, storage, session_id = read_object(path), _storage(path), Path(path).stem
    files = sorted((storage / "message" / session_id).glob("*.json"))
    return OpenCodeSession(
        session_id,
        info.get("parentID") or session_id,
        info["directory"],
        info.get("title") or "",
        info.get("version") or "",
        (info.get("revert") or {}).get("messageID"),
        [OpenCodeMessage(file.stem, partial(_message, storage, file)) for file in files],
    )


def _storage(path: str) -> Path:
    return Path(path).parents[2]


def _message(storage: Path, file: Path) -> JsonObject:
    parts = sorted((storage / "part" / file.stem).glob("*.json"))
    return from_version_1(decode_object(file.read_bytes()), [decode_part(part.read_bytes()) for part in parts])
