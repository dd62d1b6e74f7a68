"""The outbox, which names what may differ from the hub. Triggers fill it, so an entry commits with its change.

The triggers exist only while the store is joined, and so cost any other store nothing.
"""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from sqlite3 import Connection
from typing import NamedTuple, get_args

from logs import origins
from logs.db import project_folders
from logs.memory import KINDS, USER_FOLDER, Memory, State


class Queued(IntEnum):
    """The kinds of entry, in the order in which they are sent."""

    TOMBSTONE = 0
    NOTE = 1
    PIN = 2
    DISMISSAL = 3
    TURN = 4
    SESSION = 5

    @classmethod
    def of(cls, memory: Memory) -> "Queued":
        return cls.NOTE if memory.kind == "note" else cls.TURN


class OutboxEntry(NamedTuple):
    kind: Queued
    key: int | str
    """The `seq` of a note or a turn, or else an id."""
    resend: bool
    """Whether to send it even if it has not changed, since the hub may lack it."""
    mark: int


_KIND_OF_MEMORY = f"iif({{0}}kind = 'note', {Queued.NOTE:d}, {Queued.TURN:d})"
_MEMORY = f"{_KIND_OF_MEMORY.format('new.')}, new.seq WHERE new.origin != '{origins.TEAMMATE}'"
_TURN = f"{Queued.TURN:d}, new.seq WHERE true"
_TOMBSTONE = f"{Queued.TOMBSTONE:d}, new.id WHERE NOT new.expired"
_PIN = f"{Queued.PIN:d}, new.id WHERE true"
_SESSION = f"{Queued.SESSION:d}, {{}} WHERE true"
_ENTRIES = {
    "INSERT ON memories": _MEMORY,
    "UPDATE ON memories": _MEMORY,
    "INSERT ON turns": _TURN,
    "INSERT ON turn_marks": _TURN,
    "UPDATE ON turn_marks": _TURN,
    "INSERT ON tombstones": _TOMBSTONE,
    "UPDATE OF expired ON tombstones": f"{_TOMBSTONE} AND old.expired",
    "INSERT ON pins": _PIN,
    "UPDATE ON pins": _PIN,
    "INSERT ON dismissed_sentences": f"{Queued.DISMISSAL:d}, new.id WHERE true",
    "INSERT ON sessions": _SESSION.format("new.id"),
    "UPDATE OF title, title_rank, cwd, project ON sessions": _SESSION.format("new.id"),
    "INSERT ON session_files": _SESSION.format("new.session_id"),
    "UPDATE OF path ON session_files": _SESSION.format("new.session_id"),
    "DELETE ON session_files": _SESSION.format("old.session_id"),
}
_OR_MARK = "ON CONFLICT DO UPDATE SET mark = random()"
_ADD = f"INSERT INTO hub_outbox (kind, key) SELECT {{}} {_OR_MARK}"
_RESEND = f"INSERT INTO hub_outbox (resend, kind, key) SELECT 1, {{}} {_OR_MARK}, resend = 1"
_IN_FOLDER = f"kind IN {KINDS} AND state IN {get_args(State)} AND project = ?1"


def start_recording(db: Connection) -> None:
    stop_recording(db)
    for number, (event, entry) in enumerate(_ENTRIES.items()):
        db.execute(f"CREATE TRIGGER hub_outbox_{number} AFTER {event} BEGIN {_ADD.format(entry)}; END")


def stop_recording(db: Connection) -> None:
    query = "SELECT name FROM sqlite_schema WHERE type = 'trigger' AND name GLOB 'hub_outbox_*'"
    for (name,) in db.execute(query).fetchall():
        db.execute(f"DROP TRIGGER {name}")


def add(db: Connection, kind: Queued, key: int | str) -> None:
    db.execute(_ADD.format("?, ? WHERE true"), (kind, key))


def resend_record(db: Connection, kind: str, record_id: str) -> None:
    """Queue a session or, for any other kind, the memory with this id."""
    memory = f"{_KIND_OF_MEMORY.format('')}, seq FROM memories WHERE id = ?"
    db.execute(_RESEND.format(f"{Queued.SESSION:d}, ? WHERE true" if kind == "session" else memory), (record_id,))


def resend_folder(db: Connection, folder: str, project: str) -> None:
    """Queue all of a folder, and record that it is sent under this project key."""
    own = f"FROM memories WHERE {_IN_FOLDER} AND origin != '{origins.TEAMMATE}'"
    ids = f"id IN (SELECT id FROM memories WHERE {_IN_FOLDER})"
    for entries in (
        f"{_KIND_OF_MEMORY.format('')}, seq {own}",
        f"{Queued.SESSION:d}, id FROM sessions WHERE project = ?1",
        f"{Queued.PIN:d}, id FROM pins WHERE {ids}",
        f"{Queued.DISMISSAL:d}, id FROM dismissed_sentences WHERE {ids}",
    ):
        db.execute(_RESEND.format(entries), (folder,))
    db.execute("INSERT OR REPLACE INTO hub_folders VALUES (?, ?)", (folder, project))


def resend_everything(db: Connection) -> None:
    """Queue all that was forgotten, and have every folder queued again."""
    for entries in (
        f"{Queued.TOMBSTONE:d}, id FROM tombstones WHERE NOT expired",
        f"{Queued.TOMBSTONE:d}, id FROM spared_entities WHERE true",
        f"{Queued.TOMBSTONE:d}, id FROM hub_forgotten WHERE true",
        f"{Queued.SESSION:d}, id FROM sessions WHERE ended_at IS NULL",
    ):
        db.execute(_RESEND.format(entries))
    hold_folders(db, {USER_FOLDER, *project_folders.with_memories(db)})


def known_folders(db: Connection) -> dict[str, str]:
    """Return the project key that each folder's memories were queued under, or "" if they have yet to be."""
    return dict(db.execute("SELECT folder, project FROM hub_folders"))


def add_folders(db: Connection, keys: Mapping[str, str]) -> None:
    """Record the project keys of those of these folders that are new. The triggers have queued all that they hold."""
    db.executemany("INSERT OR IGNORE INTO hub_folders VALUES (?, ?)", keys.items())


def hold_folders(db: Connection, folders: Iterable[str]) -> None:
    """Have all of these folders queued as soon as they may be sent."""
    db.executemany("INSERT OR REPLACE INTO hub_folders VALUES (?, '')", ((folder,) for folder in folders))


def drop_folder(db: Connection, folder: str) -> None:
    db.execute("DELETE FROM hub_folders WHERE folder = ?", (folder,))


def next_entries(db: Connection, limit: int, last_kind: Queued = Queued.SESSION) -> list[OutboxEntry]:
    query = "SELECT kind, key, resend, mark FROM hub_outbox WHERE kind <= ? ORDER BY kind, key LIMIT ?"
    return [OutboxEntry(Queued(kind), *rest) for kind, *rest in db.execute(query, (last_kind, limit))]


def acknowledge(db: Connection, entries: Iterable[OutboxEntry]) -> None:
    """Remove these entries, except those whose record has changed again since they were read."""
    query = "DELETE FROM hub_outbox WHERE kind = ? AND key = ? AND mark = ?"
    db.executemany(query, ((entry.kind, entry.key, entry.mark) for entry in entries))


def discard(db: Connection, entries: Iterable[tuple[Queued, int | str]]) -> None:
    db.executemany("DELETE FROM hub_outbox WHERE kind = ? AND key = ?", entries)


def backlog(db: Connection) -> tuple[int, int | None]:
    """Return how many entries wait, and the Unix time since which the oldest has."""
    waiting, since = db.execute("SELECT count(*), min(since) FROM hub_outbox").fetchone()
    return waiting, since
