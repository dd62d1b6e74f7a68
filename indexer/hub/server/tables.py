"""The queries on the hub. Row-level security does not bind the schema's owner, so each also states its own limits."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
from psycopg import errors

from indexer.hub.errors import HubError
from indexer.hub.rows import MAX_BODY_BYTES, HubStream, IncomingRow, OutgoingRow, digest
from indexer.hub.server.connection import MEMBER_ROLE, HubConnection
from logs.db.hub.link import StreamName

FORMAT = 1
"""The hub's format. `N.sql` takes it from N-1 to N."""

_PAGE_ROWS = 1000
_PAGE_BYTES = 2 << 20
_STREAMS = "SELECT author, project, part, id, sharing, head, last_commit::text FROM local_recall.streams"
_OWN_STREAMS = f"{_STREAMS} WHERE author = current_user"
_ROW = f"position, kind, id, revision, size, CASE WHEN size <= {MAX_BODY_BYTES} THEN body END, remains"
_SIZED = "SELECT *, octet_length(body) AS size FROM local_recall.records"
_MAY_READ = (
    "(author = current_user OR is_first AND (SELECT sharing %% 2 = 1 OR sharing > 0 AND body IS NULL "
    "FROM local_recall.streams WHERE id = stream))"
)
_UNREAD = f"stream = %s AND position > %s AND position <= %s AND (body IS NULL OR NOT %s) AND {_MAY_READ}"
_NEW = (
    "WITH new AS (SELECT * FROM json_to_recordset(%s::json) AS n("
    "kind text, id text, project text, part text, revision bigint, body text, remains text, merged_from text[]))"
)
_SAME_RECORD = "r.id = new.id AND r.kind = new.kind AND r.author = current_user"
_TARGET = "new JOIN local_recall.streams s ON s.author = current_user AND s.project = new.project AND s.part = new.part"
_STORE = f"""{_NEW},
    updated AS (
        UPDATE local_recall.records r SET revision = new.revision, body = new.body FROM new
        WHERE {_SAME_RECORD} AND r.body IS NOT NULL AND r.revision < new.revision RETURNING r.kind, r.id
    ),
    inserted AS (
        INSERT INTO local_recall.records (id, kind, stream, revision, merged_from, body)
        SELECT new.id, new.kind, s.id, new.revision, new.merged_from, new.body FROM {_TARGET}
        WHERE (
            SELECT bool_or(r.stream = s.id OR r.body IS NULL OR r.revision >= new.revision)
            FROM local_recall.records r WHERE {_SAME_RECORD}
        ) IS NOT TRUE RETURNING kind, id
    )
    SELECT * FROM updated UNION SELECT * FROM inserted"""
_FORGET = f"""{_NEW},
    updated AS (
        UPDATE local_recall.records r SET body = NULL, remains = new.remains FROM new
        WHERE {_SAME_RECORD} AND r.body IS NOT NULL RETURNING r.kind, r.id
    ),
    inserted AS (
        INSERT INTO local_recall.records (id, kind, stream, remains)
        SELECT new.id, new.kind, s.id, new.remains FROM {_TARGET}
        WHERE (
            SELECT bool_or(r.stream = s.id OR new.part = 'private') FROM local_recall.records r WHERE {_SAME_RECORD}
        ) IS NOT TRUE RETURNING kind, id
    )
    SELECT * FROM updated UNION SELECT * FROM inserted"""


class Greeting(NamedTuple):
    role: str
    server_time: float


def install(hub: HubConnection) -> int:
    """Create or upgrade the schema, and return the format that the hub had: 0 if it had none."""
    if hub.info.server_version < 130000:
        raise HubError(f"{hub.place} runs a PostgreSQL that is older than 13", "upgrade the server")
    if (encoding := hub.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
        raise HubError(f"{hub.place} has the encoding {encoding}", "create the database with ENCODING 'UTF8'")
    try:
        with hub.transaction():
            hub.execute("SELECT pg_advisory_xact_lock(%s)", (digest("schema"),))
            if not hub.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", (MEMBER_ROLE,)).fetchone():
                hub.execute(f"CREATE ROLE {MEMBER_ROLE} NOLOGIN")
            exists = hub.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'local_recall'").fetchone()
            found = int(hub.execute("SELECT version FROM local_recall.format").fetchall()[0][0]) if exists else 0
            _check_format(hub, max(found, FORMAT))
            for step in range(found + 1, FORMAT + 1):
                hub.execute(Path(__file__).with_name(f"{step}.sql").read_bytes())
                hub.execute("UPDATE local_recall.format SET version = %s", (step,))
    except errors.InsufficientPrivilege as error:
        raise HubError(
            f"this role may not set up {hub.place}: {error.diag.message_primary}",
            f"use a role that owns the database, and that has CREATEROLE unless the role {MEMBER_ROLE} exists",
        ) from None
    return found


def greet(hub: HubConnection) -> Greeting:
    """Check that this release and this role can use the hub."""
    query = "SELECT version, current_user::text, extract(epoch FROM clock_timestamp())::float8 FROM local_recall.format"
    ((version, role, server_time),) = hub.execute(query).fetchall()
    _check_format(hub, version)
    return Greeting(role, server_time)


def _check_format(hub: HubConnection, found: int) -> None:
    if found != FORMAT:
        repair = "upgrade local-recall" if found > FORMAT else "have its owner run `local-recall hub init URL` again"
        age = "a newer" if found > FORMAT else "an older"
        raise HubError(f"{hub.place} has {age} schema, of format {found}, and this local-recall uses {FORMAT}", repair)


@contextmanager
def transaction(hub: HubConnection) -> Iterator[None]:
    """Run a transaction. If the block fails, close the connection: a rollback might only wait for it again."""
    _begin(hub, hub.patience / 2, hub.patience)
    try:
        yield
    except BaseException:
        hub.close()
        raise
    hub.execute("COMMIT")


def begin_holding(hub: HubConnection, name: Sequence[str], wait_seconds: float, idle_seconds: float) -> None:
    """Begin a transaction, and take the advisory lock with this name until it ends."""
    _begin(hub, wait_seconds, idle_seconds)
    hub.execute("SELECT pg_advisory_xact_lock(%s)", (digest(*name),))


def _begin(hub: HubConnection, lock_seconds: float, idle_seconds: float) -> None:
    """Begin a transaction that the server ends if this machine goes silent, so that its locks block nobody for long."""
    lock_ms, idle_ms = (max(1, round(seconds * 1000)) for seconds in (lock_seconds, idle_seconds))
    hub.execute(
        f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off; SET LOCAL lock_timeout = {lock_ms}; "
        f"SET LOCAL idle_in_transaction_session_timeout = {idle_ms}".encode()
    )


def listen(hub: HubConnection, role: str, projects: Iterable[str]) -> None:
    """Ask to be notified of writes by this role, and of teammates' writes to these projects."""
    names = [f"author {role}", *(f"project {key}" for key in projects)]
    channels = (f"local_recall_{hashlib.sha256(name.encode()).hexdigest()[:32]}" for name in names)
    hub.execute("".join(f"LISTEN {channel};" for channel in channels).encode())


def streams(hub: HubConnection) -> list[HubStream]:
    """Return this role's streams, and those that teammates ever shared of the projects that this role ever shared."""
    shared = "SELECT project FROM local_recall.streams WHERE author = current_user AND sharing > 0"
    others = f"{_STREAMS} WHERE sharing > 0 AND author <> current_user AND project = ANY (ARRAY({shared}))"
    return _streams(hub, f"{_OWN_STREAMS} UNION ALL {others}")


def own_streams(hub: HubConnection, *, locked: bool = False) -> list[HubStream]:
    """Return this role's streams. Locking them all, in one order, keeps two of its machines from a deadlock."""
    return _streams(hub, f"{_OWN_STREAMS} ORDER BY id" + (" FOR NO KEY UPDATE" if locked else ""))


def _streams(hub: HubConnection, query: str) -> list[HubStream]:
    return [HubStream(StreamName(*row[:3]), *row[3:]) for row in hub.execute(query.encode())]


def add_streams(hub: HubConnection, wanted: Iterable[tuple[str, str]]) -> None:
    """Create this role's streams with these project keys and parts, unless they exist."""
    for row in sorted(wanted):
        hub.execute("INSERT INTO local_recall.streams (project, part) VALUES (%s, %s) ON CONFLICT DO NOTHING", row)


def set_sharing(hub: HubConnection, project: str, part: str, at_least: int, wanted: bool | None) -> int:
    """Raise a stream's `sharing` to `at_least`, and by one more if it then contradicts `wanted`. Return it."""
    add_streams(hub, [(project, part)])
    query = (
        "UPDATE local_recall.streams SET sharing = greatest(sharing, %(least)s) "
        "+ coalesce((greatest(sharing, %(least)s) %% 2 <> %(wanted)s::int)::int, 0) "
        "WHERE author = current_user AND project = %(project)s AND part = %(part)s RETURNING sharing"
    )
    values = {"least": at_least, "wanted": wanted, "project": project, "part": part}
    return int(hub.execute(query, values).fetchall()[0][0])


def missing_commits(hub: HubConnection, ids: Sequence[str]) -> set[str]:
    query = "SELECT id::text FROM local_recall.commits WHERE id = ANY (%s::uuid[])"
    return set(ids).difference(key for (key,) in hub.execute(query, (list(ids),))) if ids else set()


def page(hub: HubConnection, stream: HubStream, after: int, *, only_tombstones: bool) -> list[IncomingRow]:
    """Return the next rows of a stream up to its `head`, in order. A page is empty only at the end."""
    limited = f"{_SIZED} WHERE {_UNREAD} ORDER BY position LIMIT {_PAGE_ROWS}"
    weight = "coalesce(size, octet_length(remains), 0)"
    # With EXCLUDE CURRENT ROW, the server would add up the earlier rows afresh for each row.
    bytes_before = f"sum({weight}) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) - {weight}"
    query = (
        f"SELECT {_ROW} FROM (SELECT *, {bytes_before} AS before FROM ({limited}) limited) summed "
        f"WHERE before < {_PAGE_BYTES} ORDER BY position"
    )
    rows = hub.execute(query.encode(), (stream.id, after, stream.head, only_tombstones))
    return [IncomingRow(stream.name, *row) for row in rows.fetchall()]


def count_after(hub: HubConnection, stream: HubStream, after: int, *, only_tombstones: bool) -> int:
    query = f"SELECT count(*) FROM local_recall.records WHERE {_UNREAD}"
    return int(hub.execute(query.encode(), (stream.id, after, stream.head, only_tombstones)).fetchall()[0][0])


def rows_named(hub: HubConnection, known: Sequence[HubStream], kind: str, record_id: str) -> list[IncomingRow]:
    """Return the rows that one record has in these streams."""
    names = {stream.id: stream.name for stream in known}
    query = (
        f"SELECT stream, {_ROW} FROM ({_SIZED} WHERE id = %s AND kind = %s AND stream = ANY (%s) AND {_MAY_READ}) sized"
    )
    rows = hub.execute(query.encode(), (record_id, kind, list(names)))
    return [IncomingRow(names[row[0]], *row[1:]) for row in rows]


def write(hub: HubConnection, rows: Sequence[OutgoingRow]) -> set[tuple[str, str]]:
    """Store these rows, and return the kind and id of those that changed the hub.

    A record whose project changed has a row in each of the streams, and all of them get its latest text, or none.
    """
    written: set[tuple[str, str]] = set()
    for query, are_tombstones in ((_FORGET, True), (_STORE, False)):
        if chosen := [row for row in rows if (row.body is None) == are_tombstones]:
            written.update(hub.execute(query.encode(), (msgspec.json.encode(chosen).decode(),)))
    return written
