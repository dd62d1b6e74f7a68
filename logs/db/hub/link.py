"""Whether and how the store is joined to a hub: its address, what it shares, and how far it has read."""

import json
import os
import re
from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from logs import clock
from logs.db import project_folders
from logs.memory import USER_FOLDER, derived_id
from logs.project_identity import FOLDER_PREFIX, REMOTE_PREFIX
from logs.teammates import Part

PERSONAL = "personal"
"""The project key of what belongs to no project: the user's notes for all projects, pins, and bare tombstones."""

_KEY = re.compile(rf"(?:{REMOTE_PREFIX}|{FOLDER_PREFIX})[0-9a-f-]{{36}}")
_DROPPED_ON_LEAVING = ("link", "outbox", "cursors", "folders", "memories", "sessions", "set_aside")


class HubLink(NamedTuple):
    joining: str
    """A new value for each `hub join`, by which work that began before it is recognised."""
    address: str
    """The connection string, without passwords."""
    role: str
    projects: list[str] | None = None
    """A folder of each project that is replicated, or None for all."""
    synced_at: str | None = None
    unread_streams: int = 0
    sent: int = 0
    received: int = 0


class StreamName(NamedTuple):
    """Names a stream: one person's records of one part of one project."""

    author: str
    project: str
    """The project's key."""
    part: Part


class StreamCursor(NamedTuple):
    position: int = 0
    last_commit: str | None = None
    """The stream's latest commit when it was last seen. A hub that lacks it was restored from an older backup."""
    conditions: str = ""
    """Stands for everything that decided which records were taken. It is empty while only tombstones are."""


class HubShare(NamedTuple):
    sharing: int = 0
    """How often sharing was started or stopped. Of two counts, the higher is the later."""
    wanted: bool | None = None
    """A choice that the hub has not been told yet."""

    @property
    def is_on(self) -> bool:
        return self.sharing % 2 == 1 if self.wanted is None else bool(self.wanted)


def key_of_identity(identity: str) -> str:
    """Return the key by which the hub knows a project. It is a digest, so that no path outlasts its memories there."""
    return identity if _KEY.fullmatch(identity) else FOLDER_PREFIX + derived_id(identity)


def key_of_folder(db: Connection, folder: str) -> str:
    return PERSONAL if folder == USER_FOLDER else key_of_identity(project_folders.identity_of(db, folder))


def is_key(text: str) -> bool:
    return text == PERSONAL or bool(_KEY.fullmatch(text))


def current(db: Connection) -> HubLink | None:
    """Return the link, or None if the store is not joined."""
    if (row := db.execute("SELECT * FROM hub_link").fetchone()) is None:
        return None
    return HubLink(*row)._replace(projects=json.loads(row[3] or "null"))


def create(db: Connection, address: str, role: str, projects: list[str] | None) -> None:
    """Record the link. If there is one, what was read and sent under it still counts."""
    db.execute("DELETE FROM hub_link")
    row = (os.urandom(8).hex(), address, role, None if projects is None else json.dumps(projects))
    db.execute("INSERT INTO hub_link (joining, address, role, projects) VALUES (?, ?, ?, ?)", row)


def remove(db: Connection) -> None:
    """Drop all that is known of the hub. What was forgotten stays known, for the next hub to be told."""
    for table in _DROPPED_ON_LEAVING:
        db.execute(f"DELETE FROM hub_{table}")
    # A choice to stop sharing must be told, whenever that becomes possible.
    db.execute("DELETE FROM hub_shares WHERE wanted IS NOT 0")
    db.execute("UPDATE hub_shares SET sharing = 0")


def count(db: Connection, *, sent: int = 0, received: int = 0) -> None:
    db.execute("UPDATE hub_link SET sent = sent + ?, received = received + ?", (sent, received))


def set_unread(db: Connection, streams: int) -> None:
    db.execute("UPDATE hub_link SET unread_streams = ?", (streams,))


def mark_synced(db: Connection) -> None:
    db.execute("UPDATE hub_link SET synced_at = ?, unread_streams = 0", (clock.now(),))


def cursors(db: Connection) -> dict[StreamName, StreamCursor]:
    return {StreamName(*row[:3]): StreamCursor(*row[3:]) for row in db.execute("SELECT * FROM hub_cursors")}


def set_cursors(db: Connection, changed: Iterable[tuple[StreamName, StreamCursor]]) -> None:
    rows = ((*name, *cursor) for name, cursor in changed)
    db.executemany("INSERT OR REPLACE INTO hub_cursors VALUES (?, ?, ?, ?, ?, ?)", rows)


def shares(db: Connection) -> dict[tuple[str, Part], HubShare]:
    """Return, by project key and part, the state of everything that was ever shared."""
    return {(project, part): HubShare(*rest) for project, part, *rest in db.execute("SELECT * FROM hub_shares")}


def share_of(db: Connection, folder: str, part: Part = "notes") -> HubShare:
    """Return the state of sharing of a folder's project."""
    known = shares(db)
    return known.get((key_of_folder(db, folder), part), HubShare()) if known else HubShare()


def want_share(db: Connection, project: str, part: Part, *, wanted: bool) -> None:
    query = "INSERT INTO hub_shares VALUES (?1, ?2, 0, ?3) ON CONFLICT DO UPDATE SET wanted = ?3"
    db.execute(query, (project, part, wanted))


def settle_share(db: Connection, project: str, part: Part, sharing: int, told: bool | None) -> None:
    """Record the hub's count, once it was told the choice `told`. A choice that was made since stays to be told."""
    db.execute(
        "INSERT INTO hub_shares VALUES (?1, ?2, ?3, NULL) "
        "ON CONFLICT DO UPDATE SET sharing = ?3, wanted = nullif(wanted, ?4)",
        (project, part, sharing, told),
    )


def set_aside(db: Connection, author: str, kind: str, record_id: str, cause: str) -> None:
    db.execute("INSERT OR REPLACE INTO hub_set_aside VALUES (?, ?, ?, ?)", (author, kind, record_id, cause))


def records_set_aside(db: Connection) -> list[tuple[str, str, str, str]]:
    """Return the author, kind, id and cause of each. The author is empty for a record that could not be sent."""
    return db.execute("SELECT * FROM hub_set_aside").fetchall()


def clear_set_aside(db: Connection, records: Iterable[tuple[str, str, str]]) -> None:
    """Stop listing these records, each given by its author, kind and id."""
    if db.execute("SELECT 1 FROM hub_set_aside LIMIT 1").fetchone():
        db.executemany("DELETE FROM hub_set_aside WHERE (author, kind, id) = (?, ?, ?)", records)
