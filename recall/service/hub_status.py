"""Reports how the store stands with its hub, from what the leader has recorded. Nothing here waits for the network."""

from collections import Counter
from sqlite3 import Connection

from msgspec import Struct

from indexer.hub.errors import PROBLEM_KEY
from logs import clock
from logs.db import problems, project_folders, topic_conflicts, topics
from logs.db.hub import link, outbox
from logs.problem import Problem
from logs.view import ReadView
from recall.text import counted

_LISTED = 5


class SharedOnHub(Struct):
    project: str
    """A folder of the project or, if this store has none, its key at the hub."""
    notes: bool
    conversation: bool
    pending: bool
    """Whether the hub has yet to be told of this choice."""


class HubStatus(Struct, kw_only=True):
    address: str
    """The connection string, without any password."""
    role: str
    projects: list[str] | None
    """The projects that are replicated, or None for all that are recorded."""
    synced_at: str | None
    """When the store and the hub last had all of each other's records."""
    to_send: int
    waiting_since: str | None
    """Since when the oldest change has waited to be sent."""
    is_fetching: bool
    """Whether records that the hub was last seen to have are still to be fetched."""
    to_fetch: int | None = None
    """How many records the hub has for this store. It is known only where the hub was just asked."""
    sent: int
    received: int
    """How many records have travelled since the store joined."""
    shared: list[SharedOnHub]
    set_aside: int
    cause: str | None
    """Why the hub could not be used when it was last tried."""


def hub_status(db: Connection) -> HubStatus | None:
    """Return the status, or None if the store has not joined a hub."""
    if (joined := link.current(db)) is None:
        return None
    to_send, since = outbox.backlog(db)
    failure = problems.reported(db).get(PROBLEM_KEY)
    return HubStatus(
        address=joined.address,
        role=joined.role,
        projects=joined.projects,
        synced_at=joined.synced_at,
        to_send=to_send,
        waiting_since=clock.from_seconds(since) if since else None,
        is_fetching=joined.unread_streams > 0,
        sent=joined.sent,
        received=joined.received,
        shared=_shared(db),
        set_aside=len(link.records_set_aside(db)),
        cause=failure.problem if failure else None,
    )


def set_aside_problems(db: Connection) -> list[Problem]:
    """Return the records that could not be sent or stored. No id is named, since a teammate may have chosen it."""
    if link.current(db) is None:
        return []
    causes = Counter((author, cause) for author, _, _, cause in link.records_set_aside(db))
    found = []
    for (author, cause), count in causes.most_common(_LISTED):
        what = f"from {author} at the hub" if author else "that cannot be sent to the hub"
        repair = "`local-recall hub status` lists them, and `local-recall sync` tries them again"
        found.append(Problem(f"set aside {counted(count, 'record')} {what}: {cause}", repair))
    return found


def conflict_reports(view: ReadView) -> tuple[list[Problem], list[str]]:
    """Return a problem for each topic in which a conflict hides a text, and a notice for each whose writes add up."""
    hiding: dict[str, bool] = {}
    for rival in view.visible(topic_conflicts.of_all_topics(view.db)):
        if current := topics.current_version(view.db, rival.project, rival.topic or ""):
            hiding[current.id] = hiding.get(current.id, False) or current.base != rival.base
    found = [
        Problem(
            f"conflict: the topic of note {key} was written on two machines at once, and shows only the later text",
            f"read both with `local-recall show {key}`, then write the topic again with its version",
        )
        for key in hiding
        if hiding[key]
    ]
    notices = [
        f"Conflict: the topic of note {key} was added to on two machines at once. Its text has both additions."
        for key in hiding
        if not hiding[key]
    ]
    return found[:_LISTED], notices[:_LISTED]


def _shared(db: Connection) -> list[SharedOnHub]:
    shares = link.shares(db)
    folders = {link.key_of_identity(row.identity): path for path, row in project_folders.all_folders(db).items()}
    listed = []
    for key in {project for project, _ in shares}:
        notes, conversation = (shares.get((key, part), link.HubShare()) for part in ("notes", "conversation"))
        pending = notes.wanted is not None or conversation.wanted is not None
        if notes.is_on or conversation.is_on or pending:
            listed.append(SharedOnHub(folders.get(key, key), notes.is_on, conversation.is_on, pending))
    return sorted(listed, key=lambda shared: shared.project)
