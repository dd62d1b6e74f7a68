"""A whole store as JSON lines: a header, tombstones, memories, sessions, and a last line that proves it complete."""

import json
from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import msgspec

from indexer.exchange import lineage
from indexer.exchange.formats import note_files
from indexer.exchange.formats.validation import checked, moment, redacted, redacted_session
from indexer.exchange.records import MemoryRecord, Record, SessionRecord, Tombstone
from indexer.graph.tables import entities_about
from logs import clock, origins
from logs.db import memory_log
from logs.db.buffers import part_details
from logs.errors import BadInput
from logs.privacy.redaction import Redactor

FILE_NAME = "local-recall.jsonl"
FORMAT = 1

_HEADER, _END = "local-recall", "end"
_TURNS_A_RECORD = 10_000
_SESSION_COLUMNS = ("id", "client", "project", "cwd", "branch", "started_at", "ended_at", "title", "title_rank")


def lines(db: Connection, project: str | None, redactor: Redactor) -> Iterator[tuple[object, bytes]]:
    """Each record and its line. Tombstones come first, so that an import never shows what they erase."""
    yield None, _line({"type": _HEADER, "format": FORMAT, "exported_at": clock.now(), "project": project})
    entries = (redacted(entry, redactor) for entry in _entries(db, project))
    sessions = (redacted_session(session, redactor) for session in _conversations(db, project))
    for records in (_tombstones(db, project), entries, sessions):
        for record in records:
            yield record, _line(record)
    yield None, _line({"type": _END})


def is_record(line: dict[str, Any]) -> bool:
    return line.get("type") in (_HEADER, "tombstone", "memory")


def read(path: Path, complain: note_files.Complain) -> Iterator[tuple[str, Record]]:
    is_open = False
    for place, line in note_files.json_lines(path, complain):
        if (kind := line.get("type")) in (_HEADER, _END):
            if (is_open := kind == _HEADER) and (stated := line.get("format")) not in (FORMAT, str(FORMAT)):
                if str(stated)[:1].isdigit():
                    raise BadInput(f"it is not in format {FORMAT}, the only one known here: upgrade local-recall")
                complain(place, f'its "format" is not a number, so the file was read as format {FORMAT}')
            continue
        try:
            yield place, _record(line)
        except BadInput as error:
            complain(place, str(error))
    if is_open:
        complain(str(path), "it is cut short, and only the part that is there was read")


def _record(line: dict[str, Any]) -> Record:
    try:
        # By way of bytes, which refuses the numbers and half characters that the database would.
        record: Record = msgspec.json.decode(json.dumps(line), type=MemoryRecord | Tombstone | SessionRecord)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(str(error).replace("$.", "")[:200]) from error
    if isinstance(record, SessionRecord):
        record.started_at, record.ended_at = (
            moment("started_at", record.started_at),
            moment("ended_at", record.ended_at),
        )
    elif not record.id:
        raise BadInput("its id is empty")
    elif isinstance(record, MemoryRecord):
        if not 0 <= (record.version or 0) < 2**53:
            raise BadInput("its version is out of range")
        if record.state == "buffered":
            part_details(record.details)
        record.base = (record.base or "") if record.topic else None
        checked(record)
    return record


def _line(record: object) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def _tombstones(db: Connection, project: str | None) -> Iterator[Tombstone]:
    # A tombstone no longer knows its project, and holds nothing but an id.
    for (key,) in db.execute("SELECT id FROM tombstones WHERE NOT expired UNION ALL SELECT id FROM spared_entities"):
        yield Tombstone(key)
    query = "SELECT name, project FROM shared_notes WHERE forgotten AND (?1 IS NULL OR project = ?1)"
    for name, owner in db.execute(query, (project,)):
        yield Tombstone(name, owner)


def _entries(db: Connection, project: str | None) -> Iterator[MemoryRecord]:
    for memory in memory_log.stored(db, "WHERE ?1 IS NULL OR project = ?1 ORDER BY seq", project):
        entry = lineage.entry_of(db, memory)
        if entry.origin == origins.GRAPH and entry.sources:
            entry.entities = entities_about(db, entry)
        yield entry


def _conversations(db: Connection, project: str | None) -> Iterator[SessionRecord]:
    # A session that moved between projects has turns in each.
    turns = (
        "SELECT m.id, t.thread, t.position FROM turns t CROSS JOIN memories m ON m.seq = t.seq "
        "WHERE t.session_id = ?1 AND (?2 IS NULL OR m.project = ?2) ORDER BY t.thread, t.position, t.seq"
    )
    for row in db.execute(f"SELECT {', '.join(_SESSION_COLUMNS)} FROM sessions WHERE ended_at IS NOT NULL"):
        session = SessionRecord(**dict(zip(_SESSION_COLUMNS, row, strict=True)))
        if project in (None, session.project):
            paths = db.execute("SELECT path, changed FROM session_files WHERE session_id = ?", (session.id,))
            session.files = [(path, bool(changed)) for path, changed in paths]
        else:
            session.project = session.cwd = project or ""
            session.title, session.title_rank, session.branch = None, 0, None
        cursor = db.execute(turns, (session.id, project))
        while some := cursor.fetchmany(_TURNS_A_RECORD):
            yield msgspec.structs.replace(session, turns=some)
