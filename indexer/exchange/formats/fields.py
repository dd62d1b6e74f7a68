"""One memory's fields as a Markdown note or a log's line gives them, and their conversion to a record."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from indexer.exchange.formats.validation import safe_id, validated
from indexer.exchange.records import MemoryRecord
from logs import origins
from logs.errors import BadInput
from logs.memory import Kind, check_scope, subject_of

_ABSOLUTE_PATH = re.compile(r"(?:[A-Za-z]:)?[/\\][^\0\ud800-\udfff]*")
_SYNONYMS = {"title": "subject", "tags": "keywords", "date": "occurred_at"}


class NoteFields(Struct):
    """The keys that are read from a file. Any other key is ignored."""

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
    pinned: bool = False
    pin_changed_at: str | None = None
    details: str = "{}"
    """A JSON object as text, so that its values keep their types."""


def parse_fields(values: dict[str, Any]) -> NoteFields:
    """Return the fields among these values. Keys may be in any case, and a key wins over its synonym."""
    try:
        given = {key.lower(): value for key, value in values.items() if value is not None}
        given = {_SYNONYMS[key]: given[key] for key in given.keys() & _SYNONYMS} | given
        return msgspec.convert(given, NoteFields, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(str(error).replace("$.", "")) from error


def safe_ids(given: list[str] | str) -> list[str]:
    return [safe_id(key) for key in _as_list(given)]


def record_from(fields: NoteFields, kind: Kind, default_time: str) -> MemoryRecord:
    """Return the validated record of a file's fields. Its id is empty if the file gives none."""
    if not fields.content.strip():
        raise BadInput("it has no content")
    try:
        details = msgspec.json.decode(fields.details, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput("details must be a JSON object in quotes") from error
    topic = fields.topic.strip() if kind == "note" else ""
    scope = fields.applies_to.strip() or "global"
    check_scope("applies_to", scope)
    record = MemoryRecord(
        id=fields.id.strip() and safe_id(fields.id),
        kind=kind,
        subject=fields.subject.strip() or subject_of(fields.content),
        content=fields.content,
        keywords=_as_list(fields.keywords),
        applies_to=scope,
        occurred_at=fields.occurred_at or default_time,
        # Other tools put a project's name here, but only a path identifies a project.
        project=fields.project if _ABSOLUTE_PATH.fullmatch(fields.project) else "",
        origin=fields.origin or origins.IMPORT,
        client=fields.client,
        session_id=fields.session_id,
        branch=fields.branch,
        topic=topic or None,
        base=(fields.base and safe_id(fields.base)) if topic else None,
        confidence=fields.confidence,
        files=_as_list(fields.files),
        parents=safe_ids(fields.supersedes),
        sources=safe_ids(fields.sources),
        superseded_by=safe_id(fields.superseded_by) if fields.superseded_by else None,
        retired=bool(fields.superseded_by),
        details=details,
        pinned=fields.pinned,
        pin_changed_at=fields.pin_changed_at,
    )
    return validated(record)


def _as_list(given: list[str] | str) -> list[str]:
    """Return the distinct items of a list, or of a text with commas."""
    items = given.split(",") if isinstance(given, str) else given
    return list(dict.fromkeys(item.strip() for item in items if item.strip()))
