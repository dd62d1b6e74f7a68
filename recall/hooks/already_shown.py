"""What a session's model already has before it."""

from sqlite3 import Connection

from indexer.claude_memory.tables import losses, seqs_in_memory_files
from logs.db import memory_log, session_log

FORKED = "forked"
"""In a ledger: the session began as a copy of another."""
COMPACTED = "compacted:"
"""In a ledger, followed by the time. The transcript says so too, but may not have been read yet."""


def live_seqs(db: Connection, project: str, session_id: str, given: set[str]) -> set[int]:
    """Its turns and notes since the last compaction, what hooks gave it, and what its memory files hold."""
    compactions = [key.removeprefix(COMPACTED) for key in given if key.startswith(COMPACTED)]
    summary = session_log.edge_turn(db, session_id, "summary", last=True)
    since = max([*compactions, summary.occurred_at if summary else ""])
    rows = db.execute(
        # The latest summary is what the model goes on from, even if it was written just before the hook ran.
        "SELECT seq FROM turns t JOIN memories m USING (seq) WHERE t.session_id = :session "
        "AND (occurred_at >= :since OR (kind = 'summary' AND occurred_at = :summary)) UNION ALL "
        "SELECT seq FROM memories WHERE kind = 'note' AND state = 'current' AND project = :project "
        "AND session_id = :session AND occurred_at >= :since",
        {"session": session_id, "since": since, "summary": summary and summary.occurred_at, "project": project},
    )
    lost = memory_log.seqs_of(db, (loss.note_id for loss in losses(db, project)))
    return ({seq for (seq,) in rows} - lost) | seqs_in_memory_files(db, project) | memory_log.seqs_of(db, given)


def is_unread_fork(db: Connection, session_id: str, given: set[str]) -> bool:
    """Until a fork's transcript is read, nobody can tell which earlier turns it carries."""
    return FORKED in given and session_log.get(db, session_id) is None
