"""Buffers: parts wait in the database, out of search, and then appear as one note."""

from sqlite3 import Connection

import msgspec

from indexer.features.notes.topics import commit_note
from indexer.work.feature import Leadership
from logs import clock, memory_log, origins
from logs.database import snapshot
from logs.memory import Memory, derived_id
from logs.requests import Create, Verdict

_WAITING = "WHERE kind = 'note' AND state = 'buffered'"


def add_part(db: Connection, request: Create) -> Verdict:
    part = request.note
    # The topic and what is superseded take effect when the buffer closes.
    asked = {"parts": request.parts, "topic": part.topic, "supersedes": request.supersedes}
    part.state, part.topic, part.details = "buffered", None, {"buffer": request.buffer, **asked}
    memory_log.append(db, part)
    parts = _parts(db, part.project, request.buffer)
    wanted = max(waiting.details["parts"] or 0 for waiting in parts)
    verdict: Verdict = {"id": part.id, "buffered": len(parts), "parts": wanted}
    if 0 < wanted <= len(parts):
        whole = _close(db, parts)
        verdict |= {"completed": whole["id"]} | ({"version": whole["version"]} if "version" in whole else {})
    return verdict


def close_overdue(lead: Leadership) -> bool:
    opened_before = clock.shifted(clock.now(), -lead.settings().buffer_seconds)
    with snapshot(lead.store) as db:
        overdue = next(memory_log.stored(db, f"{_WAITING} AND occurred_at < ?", opened_before), None)
    if overdue:
        with lead.db.transaction() as db:
            parts = _parts(db, overdue.project, overdue.details["buffer"])
            if overdue.id in (part.id for part in parts):
                _close(db, parts)
    return overdue is not None


def _parts(db: Connection, project: str, buffer: str | None) -> list[Memory]:
    clause = f"{_WAITING} AND project = ? AND json_extract(details, '$.buffer') = ? ORDER BY seq"
    return list(memory_log.stored(db, clause, project, buffer))


def _close(db: Connection, parts: list[Memory]) -> Verdict:
    ids = [part.id for part in parts]
    confidences = [part.confidence for part in parts if part.confidence is not None]
    whole = msgspec.structs.replace(
        parts[-1],
        id=derived_id("buffer", *ids),
        subject=parts[0].subject,
        content="\n\n".join(f"## {part.subject}\n({_credit(part)})\n\n{part.content}" for part in parts),
        keywords=list(dict.fromkeys(word for part in parts for word in part.keywords)),
        topic=next((part.details["topic"] for part in parts if part.details["topic"]), None),
        confidence=min(confidences, default=None),
        origin=origins.BUFFER,
        state="current",
        call_id=None,
        parents=ids,
        sources=ids,
        details={"buffer": parts[0].details["buffer"]},
    )
    return commit_note(db, whole, supersedes=[key for part in parts for key in part.details["supersedes"]])


def _credit(part: Memory) -> str:
    """The part's own record has its session, which must not travel with text that may be shared."""
    return f"part {part.id}, from {part.client or 'an unknown client'}"
