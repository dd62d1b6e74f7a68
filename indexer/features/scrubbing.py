"""Redacts what is already stored again, whenever the rules change."""

import logging
from functools import partial
from sqlite3 import Connection

from indexer.work import erasure
from indexer.work.feature import Chore, Feature, Leadership
from logs import memory_log
from logs.database import get_meta, set_meta, snapshot
from logs.redaction import Redactor, redacted_memory

_SCRUBBED = "scrubbed with"
_PROGRESS = "scrubbing"
_BATCH = 2000

log = logging.getLogger(__name__)


def _step(lead: Leadership) -> bool:
    redactor = Redactor(lead.settings().redact)
    if _scrubbed_with(lead) == redactor.fingerprint:
        return False
    with lead.pulse.computing(), lead.db.transaction() as db:
        rules, _, reached = get_meta(db, _PROGRESS, "").partition(" ")
        start = int(reached) if rules == redactor.fingerprint else 0
        batch = list(memory_log.stored(db, "WHERE seq > ? ORDER BY seq LIMIT ?", start, _BATCH))
        changed = [clean for memory in batch if (clean := redacted_memory(memory, redactor)) != memory]
        for memory in changed:
            memory_log.rewrite(db, memory)
        if changed:
            topics = {(memory.project, memory.topic) for memory in changed if memory.topic}
            showing_it = [version.seq for topic in topics for version in memory_log.versions(db, *topic)]
            memory_log.mark_stale(db, showing_it)
            erasure.blank_vectors(lead, db, [memory.seq for memory in changed] + showing_it)
            erasure.ask_for_sweep(db)
            log.info("scrubbed %d memories under new redaction rules", len(changed))
        if len(batch) == _BATCH:
            set_meta(db, _PROGRESS, f"{redactor.fingerprint} {batch[-1].seq}")
            return True
        _scrub_the_rest(lead, db, redactor)
        set_meta(db, _PROGRESS, "")
        set_meta(db, _SCRUBBED, redactor.fingerprint)
    return False


def _scrubbed_with(lead: Leadership) -> str:
    with snapshot(lead.store) as db:
        return str(get_meta(db, _SCRUBBED, ""))


def _scrub_the_rest(lead: Leadership, db: Connection, redactor: Redactor) -> None:
    before = db.total_changes
    db.create_function("redacted", 1, lambda text: text and redactor.text(text))
    for table, column in (("sessions", "title"), ("sessions", "branch"), ("session_files", "path")):
        db.execute(f"UPDATE OR REPLACE {table} SET {column} = redacted({column}) WHERE {column} != redacted({column})")
    for feature in lead.features:
        if feature.on_scrub:
            feature.on_scrub(lead, db)
    if db.total_changes != before:
        erasure.ask_for_sweep(db)


FEATURE = Feature(chores=[Chore("scrubbing", 10, lambda lead: partial(_step, lead), catches_up=True)])
