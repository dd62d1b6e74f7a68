"""Topics: notes that many writers add to, of which one version is current.

Each version stores only the text that was written with it. The versions that share a `base` are the topic's
*additions*, and its text is put together from them when it is read. So a write costs the same however long the
topic is, and one addition can be erased alone.
"""

import json
from collections.abc import Container, Iterator, Sequence
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from logs.db import memory_log
from logs.memory import Memory
from logs.origins import TEAMMATE
from logs.teammates import AUTHOR

CORRECTS = "corrects"
"""In a version, the key in `details` of the earlier additions that it takes back."""
RETRACTED = "retracted"
"""In an addition, the key in `details` that keeps it taken back after its correction was erased."""
_STANDS = f"json_extract(details, '$.{RETRACTED}') IS NULL"

_ADDITION = (
    f"seq, occurred_at, content, keywords, iif(origin = '{TEAMMATE}', json_extract(details, '$.{AUTHOR}'), NULL)"
)
_SEPARATOR = "\n\n"


class Addition(NamedTuple):
    seq: int
    occurred_at: str
    content: str
    keywords: str | None
    author: str | None

    @property
    def dated(self) -> str:
        credit = f", by the teammate {self.author}" if self.author else ""
        return f"[{self.occurred_at[:10]} {self.occurred_at[11:16]} UTC{credit}] {self.content}"


def taken_back_by(version: Memory) -> list[str]:
    """Return the ids of the earlier additions that a version corrects."""
    return str(version.details.get(CORRECTS, "")).split()


def versions(db: Connection, project: str, topic: str) -> list[Memory]:
    """Return every write to a topic, newest first, each with its own text."""
    clause = "WHERE project = ? AND topic = ? AND version IS NOT NULL ORDER BY occurred_at DESC, id DESC"
    return list(memory_log.stored(db, clause, project, topic))


def earlier_versions(db: Connection, memory: Memory, below: int | None = None) -> Iterator[Memory]:
    """Yield the versions before this one, or before version number `below`, newest first."""
    clause = "WHERE project = ? AND topic = ? AND version < ? ORDER BY version DESC"
    return memory_log.stored(db, clause, memory.project, memory.topic, below or memory.version)


def next_version(db: Connection, project: str, topic: str) -> int:
    query = "SELECT coalesce(max(version), 0) + 1 FROM memories WHERE project = ? AND topic = ?"
    return int(db.execute(query, (project, topic)).fetchone()[0])


def current_version(db: Connection, project: str, topic: str) -> Memory | None:
    clause = "WHERE project = ? AND topic = ? AND +state = 'current' ORDER BY version DESC LIMIT 1"
    return next(memory_log.stored(db, clause, project, topic), None)


def folder_with(db: Connection, topic: str, own_folder: str, other_folders: Sequence[str]) -> str:
    """Return the folder whose topic a write continues: the writer's own if it has one, else the latest written to."""
    if not other_folders or current_version(db, own_folder, topic):
        return own_folder
    heads = filter(None, (current_version(db, folder, topic) for folder in other_folders))
    latest = max(heads, key=lambda head: head.occurred_at, default=None)
    return latest.project if latest else own_folder


def last_version(db: Connection, project: str, topic: str) -> Memory | None:
    """Return the latest version, whether it is current or not."""
    clause = "WHERE project = ? AND topic = ? AND version IS NOT NULL ORDER BY version DESC LIMIT 1"
    return next(memory_log.stored(db, clause, project, topic), None)


def as_shown(db: Connection, memory: Memory, hidden: Container[str] = (), max_bytes: int | None = None) -> Memory:
    """Return a memory as readers see it: a topic's current version has the topic's text, and any other its own."""
    if memory.topic and memory.version and memory.state == "current":
        return with_additions(db, memory, hidden, max_bytes=max_bytes)
    return memory


def with_additions(
    db: Connection,
    version: Memory,
    hidden: Container[str] = (),
    *,
    max_bytes: int | None = None,
    including: int | None = None,
) -> Memory:
    """Return a version with the topic's text as of that version: its additions, dated and newest first.

    Once the text has `max_bytes`, older additions are left out, except the one whose `seq` is `including`.
    """
    additions, size, is_cut = [], 0, False
    for addition in _additions(db, version, hidden):
        if is_cut := max_bytes is not None and size >= max_bytes:
            break
        additions.append(addition)
        size += len(addition.dated.encode()) + len(_SEPARATOR)
    if len(additions) < 2 and not is_cut:
        return version
    texts = [addition.dated for addition in additions]
    if is_cut:
        texts.append("…")
        if including and including not in (addition.seq for addition in additions):
            query = f"SELECT {_ADDITION} FROM memories WHERE seq = ?"
            texts += [Addition(*row).dated for row in db.execute(query, (including,))]
    keywords = (word for addition in additions if addition.keywords for word in json.loads(addition.keywords))
    return msgspec.structs.replace(version, content=_SEPARATOR.join(texts), keywords=list(dict.fromkeys(keywords)))


def earlier_additions(db: Connection) -> dict[int, int]:
    """Map the `seq` of each superseded version whose text a topic still shows to that of the current version."""
    current = memory_log.stored(db, "INDEXED BY memories_by_topic WHERE topic IS NOT NULL AND state = 'current'")
    return {
        addition.seq: version.seq
        for version in list(current)
        for addition in _additions(db, version, ())
        if addition.seq != version.seq
    }


def renumber_versions(db: Connection, project: str, topic: str) -> None:
    """Leave only a topic's latest version current, and number the versions in time order.

    The latest thus has the highest number, and a write that expected the number from before is refused.
    """
    if not (written := versions(db, project, topic)):
        return
    latest = written[0]
    next_in_line: dict[str | None, str] = {}
    for version, number in zip(written, sorted((v.version or 0 for v in written), reverse=True), strict=True):
        if version.version != number:
            db.execute("UPDATE memories SET version = ? WHERE seq = ?", (number, version.seq))
        if version is not latest and version.state == "current":
            memory_log.supersede(db, [version.id], next_in_line.get(version.base, latest.id))
        next_in_line[version.base] = version.id


def retract(db: Connection, ids: list[str]) -> None:
    """Keep these additions out of their topics, though the versions that took them back are gone."""
    db.execute(
        f"UPDATE memories SET details = json_set(coalesce(details, '{{}}'), '$.{RETRACTED}', json('true')) "
        f"WHERE id {memory_log.AMONG}",
        (json.dumps(ids),),
    )


def restore_after_erasure(db: Connection, erased: list[Memory]) -> None:
    """Keep what erased versions had taken back out of their topics, and replace each erased current version."""
    retract(db, [key for memory in erased for key in taken_back_by(memory)])
    query = (
        f"SELECT id FROM memories WHERE project = ? AND topic = ? AND base = ? AND {_STANDS} "
        "ORDER BY version DESC LIMIT 1"
    )
    for memory in erased:
        if memory.topic and memory.state == "current":
            memory_log.reinstate(db, [key for (key,) in db.execute(query, (memory.project, memory.topic, memory.base))])


def _additions(db: Connection, version: Memory, hidden: Container[str]) -> Iterator[Addition]:
    rows = db.execute(
        f"SELECT id, json_extract(details, '$.{CORRECTS}'), {_STANDS}, {_ADDITION} "
        "FROM memories WHERE project = ? AND topic = ? AND base = ? AND version <= ? ORDER BY version DESC",
        (version.project, version.topic, version.base, version.version),
    )
    corrected: set[str] = set()
    for key, corrects, stands, *fields in rows:
        corrected.update(str(corrects or "").split())
        if stands and key not in corrected and key not in hidden:
            yield Addition(*fields)
