"""A hub in a database of its own, and machines whose leaders a test steps in its own process."""

import json
import os
import sqlite3
from contextlib import closing
from itertools import count
from unittest.mock import patch

import pytest

from indexer.hub import probe
from indexer.hub.jobs import job_of
from indexer.hub.requests import JoinHub, LeaveHub, ShareOnHub, SyncWithHub
from indexer.hub.server import address
from logs.db import memory_log, topics
from logs.db.connection import close_idle_readers, snapshot
from logs.db.hub import link
from logs.inbox import queue
from recall.service.leader_client import await_result
from tests.support.home import Home
from tests.support.local import Local
from tools import postgres

REMOTE = "git@git.example.com:acme/shop.git"
_TABLES = ("streams", "commits", "records")
_numbers = count()


def started_server():
    if postgres.programs() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(postgres.MISSING)
    return postgres.Postgres("fsync=off", "shared_buffers=16MB")


def make_clone(folder, remote=REMOTE):
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    (folder / ".git" / "config").write_text(f'[remote "origin"]\n\turl = {remote}\n', encoding="utf-8")
    return folder


class Hub:
    def __init__(self, server, root):
        self.server, self._root, self.machines, self.homes = server, root, [], []
        self.database = f"hub_{next(_numbers)}"
        server.create_database(self.database)
        probe.set_up(self.url("owner"))

    def url(self, role, port=None):
        self.server.add_role(role)
        return self.server.url(role, self.database, port)

    def connect(self, role="owner"):
        self.server.add_role(role)
        return self.server.connect(role, self.database)

    def sql(self, query, *parameters, role="owner"):
        with self.connect(role) as connection:
            cursor = connection.execute(query, parameters or None)
            return cursor.fetchall() if cursor.description else cursor.rowcount

    def text(self, role="owner"):
        """Everything in the hub's tables that this role can read."""
        return "".join(str(self.sql(f"SELECT * FROM local_recall.{table}", role=role)) for table in _TABLES)

    def insert(self, role, part, record_id, body, *, kind="memory", revision=1, remains=None):
        """Writes a row with plain SQL, into the role's only stream of this part that is a project's."""
        self.sql(
            "INSERT INTO local_recall.records (id, kind, stream, revision, body, remains) "
            "SELECT %s, %s, id, %s, %s, %s FROM local_recall.streams "
            "WHERE author = current_user AND part = %s AND project <> 'personal'",
            *(record_id, kind, revision, json.dumps(body) if isinstance(body, dict) else body),
            *(remains and json.dumps(remains), part),
            role=role,
        )

    def back_up(self):
        """Copies the tables within the database, which is much quicker than pg_dump."""
        copies = "".join(f"CREATE TABLE backup.{name} AS TABLE local_recall.{name};" for name in _TABLES)
        self.sql(f"DROP SCHEMA IF EXISTS backup CASCADE; CREATE SCHEMA backup; {copies}")

    def restore(self):
        copies = "".join(
            f"INSERT INTO local_recall.{name} OVERRIDING SYSTEM VALUE TABLE backup.{name};" for name in _TABLES
        )
        rewind = "SELECT setval('local_recall.positions', coalesce(max(position), 1)) FROM local_recall.records"
        self.sql(f"DELETE FROM local_recall.streams; SET session_replication_role = replica; {copies} {rewind}")

    def home(self, remote=REMOTE):
        """A home for real processes, whose project is a clone."""
        self.homes.append(home := Home(self._root / f"machine-{next(_numbers)}"))
        if remote:
            make_clone(home.project, remote)
        return home

    def machine(self, role="dana", *, remote=REMOTE, join=True, share=False):
        self.machines.append(machine := Machine(self.home(remote), self, role))
        if join:
            machine.join()
        if share:
            machine.share()
        return machine

    def settle(self, *machines):
        """Syncs these machines, or all, until none has anything to send."""
        for _ in range(6):
            if not sum([machine.sync().sent for machine in machines or self.machines]):
                return
        raise AssertionError("the machines keep sending to each other")

    def close(self):
        while self.machines:
            self.machines.pop().close()
        while self.homes:
            self.homes.pop().close()


class Machine(Local):
    def __init__(self, home, hub, role):
        self.home, self.hub, self.role, self.leader = home, hub, role, None
        super().__init__(home)

    def restart_leader(self):
        self.close()
        with patch.dict(os.environ, self.home.own_env):
            super().restart_leader()
        self.context = self.leader.context
        self.context.db._db.execute("PRAGMA synchronous = OFF")

    def close(self):
        if self.leader and self.leader.context.lanes:
            self.client.close()
            self.leader.close()
            close_idle_readers(self.store)

    @property
    def client(self):
        return job_of(self.context).client()

    def ask(self, request):
        request_id = queue.submit(self.store, request)
        self.leader.commit()
        result = await_result(self.store, request_id, 60)
        assert "error" not in result, result
        return result

    def join(self, projects=None, port=None):
        admission = probe.admit(self.hub.url(self.role, port))
        address.save_secrets(self.store, admission.address.secrets)
        self.ask(JoinHub(admission.address.public, admission.role, projects))

    def leave(self):
        self.ask(LeaveHub())

    def share(self, notes=True, conversation=None):
        self.ask(ShareOnHub(self.caller.project, notes, conversation))
        return self.sync()

    def read_transcripts(self):
        with patch.dict(os.environ, self.home.own_env):
            self.leader.catch_up()

    def sync(self):
        """Returns how many records were sent and received."""
        before = self.link()
        with self.context.db.transaction() as db:
            next(f for f in self.context.features if SyncWithHub in f.handlers).handlers[SyncWithHub](
                self.context, db, SyncWithHub(self.caller.project)
            )
        self.client.catch_up()
        after = self.link()
        return after._replace(sent=after.sent - before.sent, received=after.received - before.received)

    def link(self):
        with snapshot(self.store) as db:
            return link.current(db)

    def save_offline(self, content, **arguments):
        """Saves as when the hub cannot be reached: `expected_version` is checked against this store alone."""
        with patch("recall.service.notes._checked_at_hub", return_value=None):
            return self.save(content, **arguments)

    def replace_database(self, copy):
        self.close()
        for path in self.store.home.glob("recall.db*"):
            path.unlink()
        with closing(sqlite3.connect(self.store.database)) as db:
            copy.backup(db)
        self.restart_leader()

    def copy_of_database(self):
        with snapshot(self.store) as db:
            db.backup(copy := sqlite3.connect(":memory:"))
        return copy

    def memories(self, clause=""):
        with snapshot(self.store) as db:
            return list(memory_log.stored(db, f"{clause} ORDER BY occurred_at, id"))

    def texts(self):
        """The text of each current memory, as a reader sees it."""
        with snapshot(self.store) as db:
            return sorted(topics.as_shown(db, memory).content for memory in self.memories("WHERE state = 'current'"))
