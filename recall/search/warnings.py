"""The warnings that tell a search's reader that the store is incomplete or behind."""

from collections.abc import Iterator
from sqlite3 import Connection

from indexer.transcripts import roots
from leader.stamp import Holder, holder
from logs.db import problems, processed_log
from logs.db.connection import current_epoch
from logs.inbox.pending import Pending
from recall.service.caller import Caller
from recall.service.confinement import visible_part
from recall.service.status import set_aside_transcripts

# How the keys start of those lasting problems that leave something out of the store.
_GAP_KEYS = ("unreadable folder", "project file", "transcript line", "memory file", "folder ")
_RUN_INDEX = "Run `local-recall index`."


class StoreWarnings:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def current(self, db: Connection, pending: Pending, unsearched: int) -> list[str]:
        """Return the warnings for a search of this snapshot. `unsearched` counts the memories that the index lacks."""
        leader = holder(self._caller.store.home)
        warnings = [*(self._of_leader(leader, db) if leader else self._without_leader(db)), *self._of_gaps(db)]
        if unsearched:
            advice = "It is being built." if leader else _RUN_INDEX
            warnings.append(f"{unsearched} older memories were not searched, because the index lacks them. {advice}")
        if queued := sum(not create.buffer for create in pending.saves(db).needing_leader):
            warnings.append(f"{queued} writes to topics are queued, and show once a leader commits them.")
        return [visible_part(self._caller, warning) for warning in warnings]

    def _of_leader(self, leader: Holder, db: Connection) -> Iterator[str]:
        """A leader reports what it cannot read, so no transcript folder is listed while there is one."""
        if leader.state == "stalled":
            yield f"The leader is stalled ({leader.stall}), so recent conversation may be missing."
            return
        for cause in sorted(set(leader.failures.values())):
            yield f"Results may be stale: {cause}"
        if leader.state == "indexing" or not current_epoch(db):
            yield "Indexing is under way, so results may be partial."

    def _without_leader(self, db: Connection) -> Iterator[str]:
        if not current_epoch(db):
            yield f"Nothing has been indexed yet, so no conversation was searched. {_RUN_INDEX}"
            return
        seen, set_aside = processed_log.all_seen(db), processed_log.set_aside(db)
        unreadable: list[OSError] = []
        unread = sum(
            seen.state_of(transcript.path) != transcript.seen and transcript.path not in set_aside
            for root in {*roots.own_roots(), *roots.registered(self._caller.store)}
            for transcript in roots.transcripts(root, unreadable)
        )
        if unread:
            count = "1 transcript has" if unread == 1 else f"{unread:,} transcripts have"
            yield f"No leader is running, and {count} conversation that is not yet stored. {_RUN_INDEX}"
        if unreadable and "unreadable folder" not in problems.reported(db):
            yield _incomplete([f"cannot list transcripts: {error}" for error in unreadable])

    def _of_gaps(self, db: Connection) -> Iterator[str]:
        if set_aside := set_aside_transcripts(db):
            yield _incomplete([f"a transcript is set aside: {path} ({cause})" for path, cause in set_aside.items()])
        reported = problems.reported(db)
        for start in _GAP_KEYS:
            if causes := [problem.problem for key, problem in reported.items() if key.startswith(start)]:
                yield _incomplete(causes)


def _incomplete(causes: list[str]) -> str:
    """Return one warning for any number of like causes, so that a reply stays small."""
    more = f", and {len(causes) - 1:,} more like it, which `local-recall status` lists" if len(causes) > 1 else ""
    return f"Results may be incomplete: {causes[0]}{more}"
