"""A throwaway PostgreSQL server on loopback, for the hub's demo, tests and benchmarks."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Self

import psycopg
from psycopg import sql

MISSING = "PostgreSQL's server is not installed: install the package postgresql, or put initdb on the PATH"
OWNER = "owner"

_START_SECONDS = 60


def programs() -> Path | None:
    """Return the folder with the server's programs, which Debian keeps off the PATH."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((path.parent for path in installed), key=lambda path: float(path.parent.name), default=None)


class Postgres:
    """Started by entering it. Every role has the same random password."""

    def __init__(self, *settings: str) -> None:
        """Each setting is `name=value`."""
        if (folder := programs()) is None:
            raise FileNotFoundError(MISSING)
        self._programs, self._settings = folder, settings
        self.password = secrets.token_hex(12)
        self.process: subprocess.Popen[bytes] | None = None
        # The server refuses to run as root.
        self._account: dict[str, Any] = {"user": "nobody"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="local-recall-postgres-"))
        self.data = self.folder / "data"
        try:
            (password := self.folder / "password").write_text(self.password, encoding="ascii")
            for path in (self.folder, password) if self._account else ():
                shutil.chown(path, "nobody")
            options = ("--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
            self.run("initdb", str(self.data), f"--username={OWNER}", f"--pwfile={password}", *options)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        settings = (f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *self._settings)
        command = [self._programs / "postgres", "-D", self.data, *(f"--{setting}" for setting in settings)]
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder, **self._account)
        deadline = time.monotonic() + _START_SECONDS
        while True:
            try:
                return self.connect().close()
            except psycopg.OperationalError as error:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((self.folder / "log").read_text(encoding="utf-8")) from error
                time.sleep(0.03)

    def stop(self, *, crash: bool = False) -> None:
        """Stop the server, and cut every connection. After a `crash`, the next start has to recover."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self.process.wait(_START_SECONDS)

    def run(self, program: str, *arguments: str) -> None:
        """Run one of the server's programs, such as pg_dump, as the server's account."""
        command = [self._programs / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False, **self._account)
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stderr}")

    def url(self, role: str = OWNER, database: str = "postgres", port: int | None = None) -> str:
        return f"postgresql://{role}:{self.password}@127.0.0.1:{port or self.port}/{database}"

    def connect(self, role: str = OWNER, database: str = "postgres") -> psycopg.Connection[tuple[Any, ...]]:
        return psycopg.connect(self.url(role, database), autocommit=True)

    def create_database(self, name: str) -> None:
        with self.connect() as admin:
            admin.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))

    def add_role(self, name: str, *, is_member: bool = True) -> None:
        """Create a role, unless it exists. To make it a member, `hub init` must have run."""
        statement = "CREATE ROLE {} LOGIN PASSWORD {}" + (" IN ROLE local_recall_member" if is_member else "")
        with self.connect() as admin:
            if not admin.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", (name,)).fetchone():
                admin.execute(sql.SQL(statement).format(sql.Identifier(name), self.password))
