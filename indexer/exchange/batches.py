"""Cuts a stream of records into transactions short enough that other writes do not wait."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from indexer.exchange.records import MemoryRecord, Record, SessionRecord

EDITED = (
    "a memory with its id is already stored with other text, which is kept: "
    "to correct it, save a note that supersedes it"
)

_RECORDS = 1000
_CHARS = 2_000_000
_TURN_CHARS = 100

R = TypeVar("R", bound=Record)


def batches(records: Iterable[tuple[str, R]]) -> Iterator[list[tuple[str, R]]]:
    batch: list[tuple[str, R]] = []
    chars = 0
    for place, record in records:
        batch.append((place, record))
        if isinstance(record, MemoryRecord):
            chars += len(record.content)
        elif isinstance(record, SessionRecord):
            chars += _TURN_CHARS * (len(record.turns) + len(record.files))
        if len(batch) >= _RECORDS or chars >= _CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch
