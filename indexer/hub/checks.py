"""Checks a memory's record, both before it is sent and when it arrives, since any client can write to the hub."""

from typing import TypeVar

import msgspec

from indexer.exchange.formats.validation import validated
from indexer.exchange.records import MemoryRecord
from indexer.graph.tables import GraphDetails
from indexer.hub.rows import MemoryBody
from logs import origins
from logs.db.hub import link
from logs.errors import BadInput

T = TypeVar("T")

_MAX_VERSION = 2**53


def decode(text: str | bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        # The decoder's message can quote a value, and agents read what `status` reports.
        raise BadInput("it is malformed") from error


def checked_record(row_id: str, body: MemoryBody) -> MemoryRecord:
    """Return a body's record in the store's form, or raise `BadInput`."""
    record = body.memory
    is_consistent = (
        record.id == row_id != ""
        and link.is_key(body.project)
        and record.state != "buffered"
        and not origins.traits_of(record.origin).foreign
        and 0 <= (record.version or 0) < _MAX_VERSION
        and (record.kind == "note" or not record.topic)
    )
    if not is_consistent:
        raise BadInput("it is malformed")
    if record.origin == origins.GRAPH:
        decode(msgspec.json.encode(record.details), GraphDetails)
    record.topic = record.topic or None
    record.base = (record.base or "") if record.topic else None
    record.version = record.version if record.topic else None
    record.pinned, record.pin_changed_at = False, None
    return validated(record)
