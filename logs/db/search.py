"""The queries behind a search: the filters that the index has no column for, and what breaks ties."""

import json
import os
from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from logs.db.memory_log import AMONG

# Two paths name the same file if they are equal, or if one is the other's last components.
SAME_PATH = "({0} = :path OR substr({0}, -length(:ending)) = :ending OR substr(:path, -length({0}) - 1) = '/' || {0})"


class Usage(NamedTuple):
    confidence: float | None
    opens: int | None
    """How often an agent has read the memory whole."""


def seqs_in_scope(db: Connection, applies_to: str) -> list[int]:
    return _seqs(db, "SELECT seq FROM memories WHERE applies_to = :applies_to", applies_to=applies_to)


def seqs_on_branch(db: Connection, branch: str) -> list[int]:
    return _seqs(db, "SELECT seq FROM memories WHERE branch = :branch", branch=branch)


def seqs_in_topic(db: Connection, topic: str) -> list[int]:
    return _seqs(db, "SELECT seq FROM memories WHERE topic = :topic", topic=topic)


def seqs_in_session(db: Connection, session_id: str) -> list[int]:
    """Return a session's turns, and the notes that were saved in it."""
    query = (
        "SELECT seq FROM turns WHERE session_id = :session UNION ALL "
        "SELECT seq FROM memories WHERE kind = 'note' AND session_id = :session"
    )
    return _seqs(db, query, session=session_id)


def seqs_of_client(db: Connection, client: str) -> list[int]:
    """Return the turns of a client's sessions, and the notes that it saved."""
    query = (
        "SELECT seq FROM turns WHERE session_id IN (SELECT id FROM sessions WHERE client = :client) UNION ALL "
        "SELECT seq FROM memories WHERE kind = 'note' AND client = :client"
    )
    return _seqs(db, query, client=client)


def seqs_about_file(db: Connection, path: str) -> list[int]:
    """Return the turns of the sessions that changed a file, and the notes that apply to it."""
    query = (
        "SELECT seq FROM turns WHERE session_id IN "
        f"(SELECT session_id FROM session_files WHERE changed AND {SAME_PATH.format('path')}) UNION ALL "
        "SELECT seq FROM memories WHERE kind = 'note' "
        f"AND applies_to LIKE 'file:%' AND {SAME_PATH.format('substr(applies_to, 6)')}"
    )
    return _seqs(db, query, **path_parameters(path))


def seqs_editing_file(db: Connection, path: str) -> list[int]:
    """Return the actions that edited a file."""
    is_same = SAME_PATH.format("json_extract(files, '$[0]')")
    return _seqs(db, f"SELECT seq FROM memories WHERE files IS NOT NULL AND {is_same}", **path_parameters(path))


def path_parameters(path: str) -> dict[str, str]:
    """Return the values that a query with `SAME_PATH` needs."""
    return {"path": path, "ending": _ending(path)}


def is_same_path(one: str, other: str) -> bool:
    """Tell whether two paths name the same file, by the rule of the queries above."""
    return _ending(one).endswith(_ending(other)) or _ending(other).endswith(_ending(one))


def usage_of(db: Connection, seqs: Iterable[int]) -> dict[int, Usage]:
    query = f"SELECT seq, confidence, count FROM memories LEFT JOIN opens USING (id) WHERE seq {AMONG}"
    return {seq: Usage(confidence, opens) for seq, confidence, opens in db.execute(query, (json.dumps(list(seqs)),))}


def has_content(db: Connection, seqs: Iterable[int], content: str) -> bool:
    """Tell whether one of these memories has exactly this content."""
    query = f"SELECT 1 FROM memories WHERE seq {AMONG} AND content = ?"
    return db.execute(query, (json.dumps(list(seqs)), content)).fetchone() is not None


def seqs_since(db: Connection, project: str, session_id: str, since: str, summary_at: str | None) -> list[int]:
    """Return a session's turns and current notes from the time `since` on, and its summary of the time `summary_at`."""
    query = (
        "SELECT seq FROM turns t JOIN memories m USING (seq) WHERE t.session_id = :session "
        "AND (occurred_at >= :since OR (kind = 'summary' AND occurred_at = :summary)) UNION ALL "
        "SELECT seq FROM memories WHERE kind = 'note' AND state = 'current' AND project = :project "
        "AND session_id = :session AND occurred_at >= :since"
    )
    return _seqs(db, query, session=session_id, since=since, summary=summary_at, project=project)


def _ending(path: str) -> str:
    return os.sep + path.lstrip(os.sep)


def _seqs(db: Connection, query: str, **values: str | None) -> list[int]:
    return [seq for (seq,) in db.execute(query, values)]
