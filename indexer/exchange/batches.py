"""Cuts a stream of records into batches whose transactions are short enough that other writes do not wait."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from indexer.exchange.records import MemoryRecord, Record, SessionRecord

_MAX_RECORDS = 1000
_MAX_CHARS = 2_000_000
# What one of a session's turns or files counts for.
_CHARS_PER_TURN = 100

RecordT = TypeVar("RecordT", bound=Record)


def batches(records: Iterable[tuple[str, RecordT]]) -> Iterator[list[tuple[str, RecordT]]]:
    """Yield the records in batches. Each record comes with its location: the file, and perhaps line, that held it."""
    batch: list[tuple[str, RecordT]] = []
    chars = 0
    for location, record in records:
        batch.append((location, record))
        if isinstance(record, MemoryRecord):
            chars += len(record.content)
        elif isinstance(record, SessionRecord):
            chars += _CHARS_PER_TURN * (len(record.turns) + len(record.files))
        if len(batch) >= _MAX_RECORDS or chars >= _MAX_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch
