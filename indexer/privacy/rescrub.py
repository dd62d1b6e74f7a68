"""Redacts what is already stored again, whenever the rules change."""

import logging
from functools import partial
from itertools import pairwise, takewhile
from sqlite3 import Connection

import msgspec

from indexer.privacy import erasure
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from logs import event_log
from logs.db import erase, memory_log, problems, session_log, topics
from logs.db.connection import get_meta, set_meta, snapshot
from logs.memory import Memory, subject_of
from logs.privacy import leftovers, repair_copies
from logs.privacy.redaction import Redactor, redacted_memory

_SCRUBBED = "scrubbed with"
_PROGRESS = "scrubbing"
_BATCH_CHARS = 1_000_000
_CHARS_PER_ROW = 500

log = logging.getLogger(__name__)


def _step(leader: LeaderContext) -> bool:
    """Scrub one batch of memories, and after the last one everything else."""
    patterns = leader.settings().redact
    redactor = Redactor(patterns)
    with snapshot(leader.store) as db:
        if get_meta(db, _SCRUBBED) == redactor.fingerprint:
            return False
    with leader.watchdog.computing(), leader.db.transaction() as db:
        rules, _, reached = get_meta(db, _PROGRESS, "").partition(" ")
        batch = _batch(db, int(reached) if rules == redactor.fingerprint else 0)
        _scrub_memories(leader, db, batch, redactor)
        if len(batch) > 1:
            set_meta(db, _PROGRESS, f"{redactor.fingerprint} {batch[-1].seq}")
            # If the rules change back before this pass ends, it must not count as done for them.
            set_meta(db, _SCRUBBED, "")
            return True
        _scrub_other_tables(leader, db, redactor)
        leftovers.scrub(leader.store, redactor)
        repair_copies.overwrite_matches(leader.store, patterns)
        event_log.scrub(leader.store, redactor)
        set_meta(db, _PROGRESS, "")
        set_meta(db, _SCRUBBED, redactor.fingerprint)
    return False


def _batch(db: Connection, first: int) -> list[Memory]:
    """Return the next memories. Batches overlap by one, so that each border between chunks lies within a batch."""
    batch, chars = [], 0
    for memory in memory_log.starting_at(db, first):
        batch.append(memory)
        if (chars := chars + len(memory.content) + _CHARS_PER_ROW) > _BATCH_CHARS and len(batch) > 1:
            break
    return batch


def _scrub_memories(leader: LeaderContext, db: Connection, batch: list[Memory], redactor: Redactor) -> None:
    clean = [msgspec.structs.replace(memory) for memory in batch]
    for earlier, later in pairwise(clean):
        if session_log.is_same_message(earlier, later):
            _redact_across(earlier, later, redactor)
    pairs = zip(batch, (redacted_memory(memory, redactor) for memory in clean), strict=True)
    if not (changed := [(old, new) for old, new in pairs if old != new]):
        return
    for _, memory in changed:
        memory_log.rewrite(db, memory)
    # Two topics whose names differed only in a secret are now one.
    for project, topic in {(new.project, new.topic) for old, new in changed if new.topic and new.topic != old.topic}:
        topics.renumber_versions(db, project, topic)
    erasure.blank_vectors(leader, db, [memory for _, memory in changed])
    erase.request_sweep(db)
    log.info("scrubbed %d memories under new redaction rules", len(changed))


def _redact_across(earlier: Memory, later: Memory, redactor: Redactor) -> None:
    """Redact two chunks of a message as one text, since a secret may run across their border."""
    # Format 1 stored chunks without the white space between them.
    gap = "" if "chunk" in later.details else " "
    whole = redactor.text(earlier.content + gap + later.content)
    first, second = redactor.text(earlier.content), redactor.text(later.content)
    if whole != first + gap + second:
        # The later chunk keeps the end that the redaction did not touch.
        kept = len(list(takewhile(bool, map(str.__eq__, reversed(whole), reversed(second)))))
        earlier.content, later.content = whole[: len(whole) - kept], whole[len(whole) - kept :]
        earlier.subject, later.subject = subject_of(earlier.content), subject_of(later.content)


def _scrub_other_tables(leader: LeaderContext, db: Connection, redactor: Redactor) -> None:
    before = db.total_changes
    session_log.redact_labels(db, redactor.text)
    problems.redact(db, redactor.text)
    for feature in leader.features:
        if feature.on_scrub:
            feature.on_scrub(leader, db)
    if db.total_changes != before:
        erase.request_sweep(db)


FEATURE = Feature(jobs=[PeriodicJob("scrubbing", 10, lambda leader: partial(_step, leader), catches_up=True)])
