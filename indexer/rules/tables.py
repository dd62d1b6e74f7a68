"""The sentences that are not to be proposed as rules (`dismissed_sentences`), and the prompts to look for rules in."""

import json
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from logs.db.memory_log import AMONG, IN_FOLDERS, folder_list


def dismissed(db: Connection) -> set[tuple[str, int]]:
    return set(db.execute("SELECT id, sentence FROM dismissed_sentences"))


def dismiss(db: Connection, sentences: Iterable[tuple[str, int]]) -> None:
    db.executemany("INSERT OR IGNORE INTO dismissed_sentences SELECT id, ?2 FROM memories WHERE id = ?1", sentences)


def remove(db: Connection, ids: Iterable[str]) -> None:
    db.execute(f"DELETE FROM dismissed_sentences WHERE id {AMONG}", (json.dumps(list(ids)),))


def latest_prompts(db: Connection, folders: Sequence[str] | None, limit: int) -> list[int]:
    """Return the `seq` of the latest prompts in these folders, or in all."""
    query = (
        f"SELECT seq FROM memories WHERE kind = 'prompt' AND state = 'current' AND {IN_FOLDERS} "
        "ORDER BY occurred_at DESC LIMIT ?2"
    )
    return [seq for (seq,) in db.execute(query, (folder_list(folders), limit))]
