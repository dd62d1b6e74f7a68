"""One memory's fields as a memory folder holds them, and the checks on every memory that comes from a file."""

import re
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from indexer.exchange.records import MemoryRecord, SessionRecord
from logs import clock, limits, origins
from logs.errors import BadInput
from logs.memory import Kind, check_scope, derived_id, subject_of
from logs.privacy.redaction import Redactor, redacted_memory

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

_ABSOLUTE = re.compile(r"(?:[A-Za-z]:)?[/\\][^\0\ud800-\udfff]*")
_PLAIN_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,99}", re.ASCII)
# A topic's next version is dated after its last, so there must be room left in the calendar.
_LAST_YEAR = 2999
_MOST_LINKS = 10_000
_SYNONYMS = {"title": "subject", "tags": "keywords", "date": "occurred_at"}


class Fields(Struct):
    """Any other key is ignored."""

    id: str = ""
    subject: str = ""
    content: str = ""
    keywords: list[str] | str = []
    applies_to: str = ""
    occurred_at: str = ""
    topic: str = ""
    base: str = ""
    supersedes: list[str] | str = []
    superseded_by: str = ""
    sources: list[str] | str = []
    confidence: float | None = None
    files: list[str] | str = []
    forgotten: bool = False
    project: str = ""
    origin: str = ""
    client: str | None = None
    session_id: str | None = None
    branch: str | None = None
    details: str = "{}"
    """As JSON, so that its values keep their types."""


def fields_from(values: dict[str, Any]) -> Fields:
    try:
        given = {key.lower(): value for key, value in values.items() if value is not None}
        given = {_SYNONYMS[key]: given[key] for key in given.keys() & _SYNONYMS} | given
        return msgspec.convert(given, Fields, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(str(error).replace("$.", "")) from error


def usable_id(given: str) -> str:
    """The id itself, unless it could be taken for a path or an option."""
    given = given.strip()
    if UUID.fullmatch(given.lower()):
        return given.lower()
    return given if _PLAIN_ID.fullmatch(given) else derived_id("id", given)


def is_random_id(key: str) -> bool:
    """A UUID, but not of the version that `derived_id` makes."""
    return bool(UUID.fullmatch(key)) and key[14] != "5"


def ids_in(given: list[str] | str) -> list[str]:
    return [usable_id(key) for key in _listed(given)]


def entry_from(fields: Fields, kind: Kind, otherwise_at: str) -> MemoryRecord:
    """The id is empty if the file gives none."""
    if not fields.content.strip():
        raise BadInput("it has no content")
    try:
        details = msgspec.json.decode(fields.details, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput("details must be a JSON object in quotes") from error
    topic = fields.topic.strip() if kind == "note" else ""
    scope = fields.applies_to.strip() or "global"
    check_scope("applies_to", scope)
    entry = MemoryRecord(
        id=fields.id.strip() and usable_id(fields.id),
        kind=kind,
        subject=fields.subject.strip() or subject_of(fields.content),
        content=fields.content,
        keywords=_listed(fields.keywords),
        applies_to=scope,
        occurred_at=fields.occurred_at or otherwise_at,
        # Other tools put a project's name here.
        project=fields.project if _ABSOLUTE.fullmatch(fields.project) else "",
        origin=fields.origin or origins.IMPORT,
        client=fields.client,
        session_id=fields.session_id,
        branch=fields.branch,
        topic=topic or None,
        base=(fields.base and usable_id(fields.base)) if topic else None,
        confidence=fields.confidence,
        files=_listed(fields.files),
        parents=ids_in(fields.supersedes),
        sources=ids_in(fields.sources),
        superseded_by=usable_id(fields.superseded_by) if fields.superseded_by else None,
        retired=bool(fields.superseded_by),
        details=details,
    )
    return checked(entry)


def checked(entry: MemoryRecord) -> MemoryRecord:
    """Refuses what `episodic_create` would, and puts the date in the store's form."""
    limits.check_length("content", entry.content, limits.CONTENT_CHARS)
    for name in ("id", "subject", "applies_to", "topic", "origin"):
        limits.check_length(name, getattr(entry, name), limits.LABEL_CHARS)
    for keyword in entry.keywords:
        limits.check_length("a keyword", keyword, limits.LABEL_CHARS)
    for name in ("keywords", "files", "parents", "sources"):
        if (count := len(getattr(entry, name))) > _MOST_LINKS:
            raise BadInput(f"{name} has {count:,} entries, and the limit is {_MOST_LINKS:,}")
    if entry.confidence is not None and not 0 <= entry.confidence <= 1:
        raise BadInput("confidence must be between 0 and 1")
    entry.occurred_at = moment("occurred_at", entry.occurred_at)
    return entry


def moment(name: str, text: str) -> str:
    try:
        when = datetime.fromisoformat(text.strip().upper())
        if not 1 < when.year <= _LAST_YEAR:
            raise BadInput(f"{name} must be after the year 1 and before the year {_LAST_YEAR + 1}")
        return clock.written(when)
    except ValueError as error:
        raise BadInput(f"{name} must be a date such as 2026-03-14 or 2026-03-14T09:30:00Z") from error


def redacted(entry: MemoryRecord, redactor: Redactor) -> MemoryRecord:
    """Raises if nothing is left."""
    clean = redacted_memory(entry, redactor)
    assert isinstance(clean, MemoryRecord)
    if entry.content.strip() and not clean.content.strip():
        raise BadInput("it has no content once its <private> parts are left out")
    for name in ("origin", "client", "session_id", "thread", "call_id"):
        setattr(clean, name, redactor.deep(getattr(clean, name)))
    clean.entities = [
        msgspec.structs.replace(entity, name=redactor.text(entity.name), entity_type=redactor.text(entity.entity_type))
        for entity in entry.entities
    ]
    return clean


def redacted_session(session: SessionRecord, redactor: Redactor) -> SessionRecord:
    files = [(redactor.text(path), changed) for path, changed in session.files]
    title, branch = redactor.deep(session.title), redactor.deep(session.branch)
    return msgspec.structs.replace(session, title=title, branch=branch, files=files)


def _listed(given: list[str] | str) -> list[str]:
    items = given.split(",") if isinstance(given, str) else given
    return list(dict.fromkeys(item.strip() for item in items if item.strip()))
