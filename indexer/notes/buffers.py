"""Buffers: parts wait in the database, out of search, and then appear as one note."""

import logging
from sqlite3 import Connection

import msgspec

from indexer.notes.commit import commit_note
from indexer.runtime.feature import LeaderContext
from logs import clock, limits, origins
from logs.db import memory_log, problems
from logs.db.buffers import PartDetails, part_details, part_outside, waiting_parts
from logs.db.connection import is_storage_fault, savepoint, snapshot
from logs.errors import describe
from logs.inbox.requests import Create, Result
from logs.memory import Memory, derived_id

log = logging.getLogger(__name__)


def add_part(db: Connection, request: Create, buffer: str) -> Result:
    """Store one part, and close the buffer if that completes it."""
    part = request.note
    parts = waiting_parts(db, part.project, buffer)
    if parts and sum(len(other.content) for other in (*parts, part)) > limits.CONTENT_CHARS:
        early = _close(db, parts)
        cause = f"its buffer was closed early, because a note's limit is {limits.CONTENT_CHARS:,} characters"
        problems.report_note(db, early["id"], cause)
        parts = []
    part.details = msgspec.to_builtins(PartDetails(buffer, request.parts, part.topic, request.supersedes))
    part.state, part.topic = "buffered", None
    memory_log.append(db, part)
    parts.append(part)
    wanted = max(part_details(other.details).parts or 0 for other in parts)
    result: Result = {"id": part.id, "buffered": len(parts), "parts": wanted}
    if 0 < wanted <= len(parts):
        whole = _close(db, parts)
        result |= {"completed": whole["id"]} | {name: whole[name] for name in ("version", "warnings") if name in whole}
    return result


def close_overdue(leader: LeaderContext) -> bool:
    """Close one buffer that has waited for `buffer_seconds`. Return whether there was one."""
    now, seconds = clock.now(), leader.settings().buffer_seconds
    with snapshot(leader.store) as db:
        # An imported part, or one from before the clock was set back, can be dated in the future.
        overdue = part_outside(db, clock.shifted(now, -seconds), clock.shifted(now, max(seconds, 60)))
    if overdue is None:
        return False
    with leader.db.transaction() as db:
        parts = waiting_parts(db, overdue.project, overdue.details.get("buffer"))
        if overdue.id in (part.id for part in parts):
            _close(db, parts)
    return True


def _close(db: Connection, parts: list[Memory]) -> Result:
    """Join the parts into one note or, if that fails, let each stand as a note of its own."""
    try:
        with savepoint(db):
            return _join(db, parts)
    except Exception as error:  # one bad buffer must not keep the others open
        if is_storage_fault(error):
            raise
        log.error("cannot join the buffer of part %s: %s", parts[0].id, describe(error))
        warning = f"the {len(parts)} parts of its buffer could not be joined, and each stands alone ({describe(error)})"
        memory_log.reinstate(db, [part.id for part in parts])
        problems.report_note(db, parts[-1].id, warning)
        return {"id": parts[-1].id, "warnings": [warning]}


def _join(db: Connection, parts: list[Memory]) -> Result:
    ids, asked = [part.id for part in parts], [part_details(part.details) for part in parts]
    confidences = [part.confidence for part in parts if part.confidence is not None]
    whole = msgspec.structs.replace(
        parts[-1],
        id=derived_id("buffer", *ids),
        subject=parts[0].subject,
        content="\n\n".join(f"## {part.subject}\n({_credit(part)})\n\n{part.content}" for part in parts),
        keywords=list(dict.fromkeys(word for part in parts for word in part.keywords)),
        topic=next((details.topic for details in asked if details.topic), None),
        confidence=min(confidences, default=None),
        origin=origins.BUFFER,
        state="current",
        call_id=None,
        parents=ids,
        sources=ids,
        details={"buffer": asked[0].buffer},
    )
    if memory_log.is_known(db, whole.id):
        # Another store closed the same buffer, and its note arrived first.
        memory_log.supersede(db, ids, whole.id)
        return {"id": whole.id}
    return commit_note(db, whole, supersedes=[key for details in asked for key in details.supersedes])


def _credit(part: Memory) -> str:
    """Return who wrote a part, without its session: the text may be shared, and the session must not travel."""
    return f"part {part.id}, from {part.client or 'an unknown client'}"
