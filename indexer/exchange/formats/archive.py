"""Reads and writes a store as JSON lines: a header, tombstones, memories, sessions, and a line that marks the end."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import msgspec

from indexer.exchange import lineage, tables
from indexer.exchange.formats.reading import OnFailure, json_lines
from indexer.exchange.formats.validation import parse_timestamp, redacted_record, redacted_session, validated
from indexer.exchange.records import MemoryRecord, Record, SessionRecord, Tombstone
from indexer.graph.tables import entity_records
from logs import clock, origins
from logs.db import abandoned, project_folders, shared_notes, tombstones
from logs.db.buffers import part_details
from logs.errors import BadInput
from logs.privacy.redaction import Redactor

FILE_NAME = "local-recall.jsonl"
FORMAT = 1

_HEADER, _END = "local-recall", "end"
_IDENTITIES = "identities"
_TURNS_PER_RECORD = 10_000


def lines(db: Connection, folders: list[str] | None, redactor: Redactor) -> Iterator[tuple[Record | None, bytes]]:
    """Yield each line of an archive of some folders, or of all, with its record. The first and last have none.

    Tombstones come first, so that an import never shows what they erase.
    """
    header = {"type": _HEADER, "format": FORMAT, "exported_at": clock.now(), "project": folders and folders[0]}
    known = project_folders.all_folders(db).values()
    identities = {row.path: row.identity for row in known if folders is None or row.path in folders}
    yield None, _encode(header | {_IDENTITIES: identities})
    memories = (redacted_record(record, redactor) for record in _memory_records(db, folders))
    sessions = (redacted_session(session, redactor) for session in _session_records(db, folders))
    for records in (_tombstone_records(db, folders), memories, sessions):
        for record in records:
            yield record, _encode(record)
    yield None, _encode({"type": _END})


def is_record(line: dict[str, Any]) -> bool:
    """Tell whether a decoded line is one that an archive can start with."""
    return line.get("type") in (_HEADER, "tombstone", "memory")


def read(path: Path, on_failure: OnFailure) -> Iterator[tuple[str, Record]]:
    """Yield an archive's records, each with its location. Raise if it is in a later format."""
    awaits_end = False
    for location, line in json_lines(path, on_failure):
        if line.get("type") == _HEADER:
            awaits_end = True
            _check_format(line.get("format"), location, on_failure)
        elif line.get("type") == _END:
            awaits_end = False
        else:
            try:
                yield location, _decode_record(line)
            except BadInput as error:
                on_failure(location, str(error))
    if awaits_end:
        on_failure(str(path), "it is cut short, and only the part that is there was read")


def identities(path: Path) -> dict[str, str]:
    """Return the identity that each folder's project had in the exporting store. An earlier release wrote none."""
    # `read` reports a line that cannot be read.
    _, header = next(json_lines(path, lambda location, cause: None), ("", {}))
    try:
        return msgspec.json.decode(json.dumps(header.get(_IDENTITIES, {})), type=dict[str, str])
    except msgspec.DecodeError as error:
        raise BadInput(f'its "{_IDENTITIES}" must map each folder to a text') from error


def _check_format(stated: object, location: str, on_failure: OnFailure) -> None:
    if stated in (FORMAT, str(FORMAT)):
        return
    if str(stated)[:1].isdigit():
        raise BadInput(f"it is not in format {FORMAT}, the only one known here: upgrade local-recall")
    on_failure(location, f'its "format" is not a number, so the file was read as format {FORMAT}')


def _decode_record(line: dict[str, Any]) -> Record:
    try:
        # Decoding from JSON text refuses the numbers and half characters that the database would.
        record: Record = msgspec.json.decode(json.dumps(line), type=MemoryRecord | Tombstone | SessionRecord)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(str(error).replace("$.", "")[:200]) from error
    if isinstance(record, SessionRecord):
        record.started_at = parse_timestamp("started_at", record.started_at)
        record.ended_at = parse_timestamp("ended_at", record.ended_at)
    elif not record.id:
        raise BadInput("its id is empty")
    elif isinstance(record, MemoryRecord):
        if not 0 <= (record.version or 0) < 2**53:
            raise BadInput("its version is out of range")
        if record.state == "buffered":
            # This raises unless the details say which part of which buffer it is.
            part_details(record.details)
        record.base = (record.base or "") if record.topic else None
        record = validated(record)
    return record


def _encode(record: object) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def _tombstone_records(db: Connection, folders: list[str] | None) -> Iterator[Tombstone]:
    # These no longer know their project, so every archive has them all. They hold nothing but an id.
    for key in chain(tombstones.ids_forgotten_on_purpose(db), tables.spared_entity_ids(db)):
        yield Tombstone(key)
    for name, its_project in shared_notes.forgotten_names(db, None):
        if folders is None or its_project in folders:
            yield Tombstone(name, its_project)


def _memory_records(db: Connection, folders: list[str] | None) -> Iterator[MemoryRecord]:
    for memory in tables.all_memories(db, folders):
        record = lineage.record_of(db, memory)
        if record.origin == origins.GRAPH and record.sources:
            record.entities = entity_records(db, record.sources)
        yield record


def _session_records(db: Connection, folders: list[str] | None) -> Iterator[SessionRecord]:
    all_marks = abandoned.marks_by_session(db)
    for session in tables.all_sessions(db):
        marks = all_marks.get(session.id, {})
        if folders is None or session.project in folders:
            session.files = tables.session_files(db, session.id)
        else:
            # The session began in another project, and its title, folder and files would reveal that one.
            session.project = session.cwd = folders[0]
            session.title, session.title_rank, session.branch = None, 0, None
        for turns in tables.turn_batches(db, session.id, folders, _TURNS_PER_RECORD):
            marked = [(key, marks[key]) for key, _, _ in turns if key in marks]
            yield msgspec.structs.replace(session, turns=turns, abandoned=marked)
