"""The checks and the redaction that every record from a file goes through."""

import re
from datetime import datetime

import msgspec

from indexer.exchange.records import MemoryRecord, SessionRecord
from logs import clock, limits
from logs.errors import BadInput
from logs.memory import derived_id
from logs.privacy.redaction import Redactor, redacted_memory

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

_PLAIN_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,99}", re.ASCII)
# A topic's next version is dated after its last, so there must be room left in the calendar.
_LAST_YEAR = 2999
_MAX_LIST_ITEMS = 10_000


def safe_id(given: str) -> str:
    """Return the given id or, if it could be taken for a path or an option, one derived from it."""
    given = given.strip()
    if UUID.fullmatch(given.lower()):
        return given.lower()
    return given if _PLAIN_ID.fullmatch(given) else derived_id("id", given)


def is_random_id(key: str) -> bool:
    """Tell whether an id is a UUID of any version but the one that `derived_id` makes."""
    return bool(UUID.fullmatch(key)) and key[14] != "5"


def validated(record: MemoryRecord) -> MemoryRecord:
    """Return the record with its date in the store's form, or raise for what `episodic_create` would refuse."""
    limits.check_length("content", record.content, limits.CONTENT_CHARS)
    for name in ("id", "subject", "applies_to", "topic", "origin"):
        limits.check_length(name, getattr(record, name), limits.LABEL_CHARS)
    for keyword in record.keywords:
        limits.check_length("a keyword", keyword, limits.LABEL_CHARS)
    for name in ("keywords", "files", "parents", "sources"):
        if (count := len(getattr(record, name))) > _MAX_LIST_ITEMS:
            raise BadInput(f"{name} has {count:,} entries, and the limit is {_MAX_LIST_ITEMS:,}")
    if record.confidence is not None and not 0 <= record.confidence <= 1:
        raise BadInput("confidence must be between 0 and 1")
    record.occurred_at = parse_timestamp("occurred_at", record.occurred_at)
    record.pin_changed_at = record.pin_changed_at and parse_timestamp("pin_changed_at", record.pin_changed_at)
    return record


def parse_timestamp(name: str, text: str) -> str:
    """Return an ISO date or time in the store's form. `name` is the field that an error names."""
    try:
        when = datetime.fromisoformat(text.strip().upper())
        if not 1 < when.year <= _LAST_YEAR:
            raise BadInput(f"{name} must be after the year 1 and before the year {_LAST_YEAR + 1}")
        return clock.written(when)
    except ValueError as error:
        raise BadInput(f"{name} must be a date such as 2026-03-14 or 2026-03-14T09:30:00Z") from error


def redacted_record(record: MemoryRecord, redactor: Redactor) -> MemoryRecord:
    """Return a redacted copy of a record, or raise if that leaves it no content."""
    clean = redacted_memory(record, redactor)
    assert isinstance(clean, MemoryRecord)
    if record.content.strip() and not clean.content.strip():
        raise BadInput("it has no content once its <private> parts are left out")
    for name in ("origin", "client", "session_id", "thread", "call_id"):
        setattr(clean, name, redactor.deep(getattr(clean, name)))
    clean.entities = [
        msgspec.structs.replace(entity, name=redactor.text(entity.name), entity_type=redactor.text(entity.entity_type))
        for entity in record.entities
    ]
    return clean


def redacted_session(session: SessionRecord, redactor: Redactor) -> SessionRecord:
    files = [(redactor.text(path), changed) for path, changed in session.files]
    title, branch = redactor.deep(session.title), redactor.deep(session.branch)
    return msgspec.structs.replace(session, title=title, branch=branch, files=files)
