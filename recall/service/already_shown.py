"""Works out which memories a session's model already has in its context."""

from typing import NamedTuple

from indexer.claude_memory.tables import losses, seqs_in_memory_files
from logs.db import memory_log, session_log
from logs.db.search import seqs_since
from logs.view import ReadView


class SessionContext(NamedTuple):
    """What the hooks know of a session that its transcript may not have told the store yet."""

    session_id: str
    shown_ids: set[str]
    """The memories that hooks have added to it."""
    compacted_at: str
    """When it was last compacted, or empty."""
    is_fork: bool


def seqs_in_context(view: ReadView, project: str, session: SessionContext) -> set[int]:
    """Return the session's turns and notes since it was last compacted, what hooks added, and its memory files."""
    # The model goes on from the latest summary, even if that was written just before the hook ran.
    summary_at = session_log.last_compaction(view.db, session.session_id)
    own = seqs_since(view.db, project, session.session_id, max(session.compacted_at, summary_at or ""), summary_at)
    lost = memory_log.seqs_of(view.db, (loss.note_id for loss in losses(view.db, project)))
    return (set(own) - lost) | seqs_in_memory_files(view.db, project) | memory_log.seqs_of(view.db, session.shown_ids)


def is_unread_fork(view: ReadView, session: SessionContext) -> bool:
    """Tell whether a session is a fork whose transcript is unread, so that the turns it inherited are unknown."""
    return session.is_fork and view.session(session.session_id) is None
