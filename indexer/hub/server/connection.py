"""Connects to the hub, limits every wait for it, and turns its errors into messages that name the repair."""

import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict

from indexer.hub.errors import RETRIES, HubError

MEMBER_ROLE = "local_recall_member"

_MISSING_PASSWORD = "put the right password in ~/.pgpass, or run `local-recall hub join` with it in the URL"
_GIVEN_PASSWORD = "run `local-recall hub join` with the right password in the URL, or with none to use ~/.pgpass"
# libpq gives no error code for a connection that was refused, so its text is all there is to go by.
_REPAIRS_BY_TEXT = {
    "pg_hba.conf": "have the server's administrator allow this role and host in pg_hba.conf",
    "permission denied for database": "have the database's owner run: GRANT CONNECT ON DATABASE … TO this role",
    'database "': "correct the database's name in the URL, or create the database",
    'role "': "correct the user in the URL, or have the role created with LOGIN",
    "too many": "raise the server's max_connections or the role's connection limit, or use a pooler",
    "slots are reserved": "raise the server's max_connections, or use a pooler",
    "SSL": "check sslmode and the certificates in the URL",
    "certificate": "check sslmode and the certificates in the URL",
}
_DEFAULTS = {
    "application_name": "local-recall",
    "keepalives_idle": "60",
    "keepalives_interval": "10",
    "keepalives_count": "3",
}


class HubConnection(psycopg.Connection[tuple[Any, ...]]):
    """A connection that gives up on a server that stays silent for `patience` seconds.

    A frozen server's kernel still acknowledges packets, so no setting of TCP would notice it.
    """

    patience: float = 30
    place = "the hub"
    user = ""

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._limited(gen), *arguments, **options)

    def _limited(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Pass on the steps of one operation. psycopg sends a false value each time that nothing has happened."""
        last_heard, ready = time.monotonic(), None
        try:
            while True:
                ready = yield steps.send(ready)
                if ready:
                    last_heard = time.monotonic()
                elif time.monotonic() - last_heard > self.patience:
                    self.pgconn.finish()
                    problem = f"{self.place} has not answered for {self.patience:.0f} s"
                    raise HubError(problem, f"check the network and the server{RETRIES}", is_timeout=True)
        except StopIteration as end:
            return end.value

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise _explained(error, self.place, self.user) from None


def connect(address: str, secrets: Mapping[str, str], patience: float) -> HubConnection:
    """Open a connection, or raise `HubError`. It keeps no state on the server that a transaction pooler would lose."""
    given = conninfo_to_dict(address)
    settings: dict[str, Any] = {**_DEFAULTS, "connect_timeout": min(round(patience), 10) or 1, **given, **secrets}
    settings["client_encoding"] = "UTF8"
    place = place_of(address)
    try:
        hub = HubConnection.connect(autocommit=True, prepare_threshold=None, **settings)
    except psycopg.Error as error:
        cause = _cause(error)
        # A password that came with the URL is kept, and wins over ~/.pgpass.
        repairs = {"password": _GIVEN_PASSWORD if "password" in secrets else _MISSING_PASSWORD} | _REPAIRS_BY_TEXT
        repair = next(
            (repair for text, repair in repairs.items() if text in cause),
            f"check the network, that PostgreSQL runs, and the URL's host and port{RETRIES}",
        )
        raise HubError(f"cannot reach {place}: {cause}", repair) from None
    hub.patience, hub.place, hub.user = patience, place, hub.info.user
    return hub


def place_of(address: str) -> str:
    """Return how messages name the hub at this address."""
    given = conninfo_to_dict(address)
    if "host" not in given:
        return f"the hub {given.get('service') or given.get('dbname') or ''}".rstrip()
    port, database = (
        f"{sign}{given[name]}" if name in given else "" for sign, name in ((":", "port"), ("/", "dbname"))
    )
    return f"the hub at {given['host']}{port}{database}"


def _cause(error: psycopg.Error) -> str:
    """Return the error's first line. Its details can quote a row, and so a memory."""
    line = error.diag.message_primary or str(error).partition("\n")[0]
    return line.rpartition("failed: ")[2].removeprefix("FATAL:").strip() or type(error).__name__


def _explained(error: psycopg.Error, place: str, user: str) -> HubError:
    cause = _cause(error)
    if isinstance(error, errors.UndefinedTable | errors.InvalidSchemaName):
        return HubError(f"{place} has no local-recall schema", "have its owner run `local-recall hub init URL`")
    if isinstance(error, errors.InsufficientPrivilege):
        role = user if user.isidentifier() and user.islower() else sql.Identifier(user).as_string()
        return HubError(f"{place} refuses this role: {cause}", f"have its owner run: GRANT {MEMBER_ROLE} TO {role}")
    if isinstance(error, errors.ReadOnlySqlTransaction):
        return HubError(f"{place} is read-only: {cause}", "name the primary server in the URL, and not a standby")
    if isinstance(error, errors.DiskFull):
        return HubError(f"{place} has a full disk", f"free some space on the server{RETRIES}")
    if isinstance(error, errors.LockNotAvailable | errors.QueryCanceled | errors.DeadlockDetected):
        return HubError(f"{place} is slow: {cause}", f"look for a long transaction in pg_stat_activity{RETRIES}")
    if isinstance(error, psycopg.OperationalError):
        return HubError(f"lost {place}: {cause}", f"check the network and the server{RETRIES}")
    return HubError(f"{place} reports an error: {cause}", f"see the server's log{RETRIES}")
