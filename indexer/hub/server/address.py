"""Reads the connection string that a user gives, and keeps its passwords apart from everything that is shown."""

import os
from typing import NamedTuple

import msgspec
import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from indexer.hub.server.connection import HubConnection
from logs.durable import write_durably
from logs.errors import BadInput
from logs.store import Store

_SECRET_PARAMETERS = ("password", "sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key")
_FILE_PARAMETERS = ("passfile", "sslcert", "sslkey", "sslcrl", "sslrootcert")
# A leader is started by any window, and so need not have the variables of the shell in which the store joined.
_FROM_ENVIRONMENT = {"service": "PGSERVICE", "sslmode": "PGSSLMODE"} | {
    name: f"PG{name.upper()}" for name in _FILE_PARAMETERS
}
_EXAMPLE = "postgresql://USER@HOST:5432/DATABASE"


class HubAddress(NamedTuple):
    public: str
    """A libpq connection string without any password."""
    secrets: dict[str, str]


def parse(url: str) -> HubAddress:
    """Split a connection string. No error repeats it, since a mistyped one can have its password in any place."""
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(url.strip()).items()}
    except (psycopg.Error, ValueError):
        given = {}
    if not given:
        raise BadInput(f"that is not a PostgreSQL connection string: write it as {_EXAMPLE}")
    ports_are_numbers = all(port.isdigit() for port in given.get("port", "").split(",") if port)
    is_cut_wrongly = "@" in given.get("host", "").lstrip("@") or "@" in given.get("dbname", "")
    if not ports_are_numbers or (is_cut_wrongly and "://" in url):
        raise BadInput(f"write the URL as {_EXAMPLE}, and in a password write @ as %40, / as %2F and % as %25")
    secrets = {name: given.pop(name) for name in _SECRET_PARAMETERS if name in given}
    given = {name: value for name, variable in _FROM_ENVIRONMENT.items() if (value := os.getenv(variable))} | given
    for name in _FILE_PARAMETERS:
        if name in given and os.path.exists(given[name]):
            given[name] = os.path.abspath(given[name])
    return HubAddress(make_conninfo("", **given), secrets)


def completed(address: str, hub: HubConnection) -> str:
    """Return an address with the host, port, database and user that libpq chose for this connection."""
    given = conninfo_to_dict(address)
    chosen = {"host": os.getenv("PGHOST") or hub.info.host, "port": os.getenv("PGPORT") or hub.info.port}
    chosen |= {"dbname": hub.info.dbname, "user": hub.info.user}
    return make_conninfo("", **dict(sorted((given if "service" in given else chosen | given).items())))


def save_secrets(store: Store, secrets: dict[str, str]) -> None:
    """Keep the passwords in a file of their own, which no backup or export includes."""
    if secrets:
        write_durably(store.hub_password, msgspec.json.encode(secrets))
    else:
        store.hub_password.unlink(missing_ok=True)


def saved_secrets(store: Store) -> dict[str, str]:
    try:
        return msgspec.json.decode(store.hub_password.read_bytes(), type=dict[str, str])
    except FileNotFoundError:
        return {}
    except msgspec.DecodeError:
        raise BadInput(f"{store.hub_password} is damaged: run `local-recall hub join URL` again") from None
