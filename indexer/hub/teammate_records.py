"""Limits what a teammate's record can say. It is data from someone else, whatever its fields claim."""

from sqlite3 import Connection

import msgspec

from indexer.exchange.records import MemoryRecord
from logs import origins
from logs.db import topics
from logs.db.hub import stored
from logs.db.hub.link import StreamName
from logs.errors import BadInput
from logs.memory import USER_SCOPE
from logs.teammates import AUTHOR, IS_MERGE

_LAST_TOPIC_YEAR = "2990"
_MAX_VERSION = 2**40


def restricted(record: MemoryRecord, stream: StreamName) -> MemoryRecord:
    """Return a record with its author, and with only the fields that a teammate may set."""
    is_note = record.kind == "note"
    if is_note != (stream.part == "notes") or record.applies_to == USER_SCOPE:
        raise BadInput(f"it does not belong among a project's shared {stream.part}")
    # The topic's next version is dated and numbered after this one, and must still be a valid record.
    if record.topic and (record.occurred_at >= _LAST_TOPIC_YEAR or (record.version or 0) > _MAX_VERSION):
        raise BadInput("its date or its version is out of range")
    if not all(type(record.details.get(name, 0)) is int for name in ("chunk", "chunks")):
        raise BadInput("it is malformed")
    is_merge = is_note and record.origin == origins.MERGED
    details = record.details
    if is_note:
        details = {name: details[name] for name in (topics.CORRECTS, topics.RETRACTED) if name in details}
    details = {name: value for name, value in details.items() if name != IS_MERGE}
    return MemoryRecord(
        id=record.id,
        kind=record.kind,
        subject=record.subject,
        content=record.content,
        occurred_at=record.occurred_at,
        project=record.project,
        applies_to=record.applies_to,
        origin=origins.TEAMMATE,
        client=record.client,
        session_id=None if is_note else record.session_id,
        thread=record.thread,
        branch=record.branch,
        failed=record.failed,
        topic=record.topic,
        version=record.version,
        base=record.base,
        confidence=record.confidence,
        superseded_by=record.superseded_by,
        keywords=record.keywords,
        files=record.files,
        parents=record.parents if is_note else [],
        sources=record.sources if is_merge else [],
        details=details | {AUTHOR: stream.author} | ({IS_MERGE: True} if is_merge else {}),
    )


def apart_from_private_topic(db: Connection, record: MemoryRecord) -> MemoryRecord:
    """Return a topic's version as a plain note, if as a version it would hide a private one."""
    if not record.topic or not stored.has_private_version(db, record.project, record.topic):
        return record
    replaced = record.parents if record.base == record.id else []
    return msgspec.structs.replace(record, topic=None, version=None, base=None, parents=replaced)
