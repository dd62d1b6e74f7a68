"""Reading and changing a graph from any process.

A reply depends on what the leader finds, so a write waits for its result, and a read for the writes before it.
If the leader is stalled or absent, they rehearse the inbox on a private copy of the graph, in the order that
the leader will follow, and answer from that.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from indexer.graph.edits import EDITS
from indexer.graph.model import DEFAULT_GRAPH, Address, Edit
from indexer.graph.tables import GraphRows
from logs import clock
from logs.db import memory_log, receipts
from logs.db.connection import snapshot
from logs.db.migrations import migrate
from logs.errors import NewerFormat, RecallError
from logs.inbox import doorbell, queue
from logs.inbox.requests import Forget, Request, Result
from logs.memory import derived_id
from logs.projects import current_directory
from logs.store import Store
from recall.service.caller import Caller

VARIABLE = "MEMORY_FILE_PATH"

# Counted from the oldest request's arrival, so only the first call after a stall waits this long.
_PATIENCE_SECONDS = 3
# Time for a request that another window began earlier to land, and so be rehearsed first.
_LEAST_SECONDS = 0.1

_BEARING: list[type[Request]] = [*EDITS, Forget]
_KINDS = {queue.tag_of(kind): kind for kind in _BEARING}


class _Queued(NamedTuple):
    path: Path
    id: str
    at: str
    request: Request


def chosen_file() -> Path | None:
    if not (named := os.environ.get(VARIABLE, "").strip()):
        return None
    return Path(os.path.realpath(os.path.join(current_directory(), os.path.expanduser(named))))


def address_of(caller: Caller, client: str | None = None) -> Address:
    """The graph that MEMORY_FILE_PATH names, else the one that all projects share."""
    client = caller.redactor().deep(client)
    if file := chosen_file():
        # 48 bits, so that the number survives any JSON reader.
        return Address(int(derived_id("graph", os.path.normcase(file))[-12:], 16), caller.project, client=client)
    return Address(DEFAULT_GRAPH, caller.project, confined=not caller.may_reach(None), client=client)


def write(store: Store, request: Edit) -> Result:
    """The request, already redacted, is durable when this returns."""
    key = queue.submit(store, request)
    doorbell.ring(store)
    with _settled(store, request.address) as (db, queued):
        result = receipts.result_of(db, key)
        if result is None:
            with _rehearsed(db, request.address, queued) as (_, results):
                result = results.get(key)
    if result is None or "error" in result:
        raise RecallError(f"the leader could not commit this, and kept it in {store.rejected}: see `local-recall log`")
    return result


@contextmanager
def reading(store: Store, address: Address) -> Iterator[GraphRows]:
    """The graph with every write and `forget` that has been acknowledged."""
    with _settled(store, address) as (db, queued):
        if not queued:
            yield GraphRows(db, address)
            return
        with _rehearsed(db, address, queued) as (rows, _):
            yield rows


def give_leader_time(store: Store, address: Address) -> list[_Queued]:
    """Wait, within limits, for what is in the inbox now. Returns what is in it afterwards if that was in vain."""
    if not (queued := _queued(store, address)):
        return []
    age = max(time.time() - clock.seconds_of(queued[0].at), 0)
    began, patience = time.monotonic(), max(_PATIENCE_SECONDS - age, _LEAST_SECONDS)
    # The leader removes a request once it is committed. One that landed late can follow one with a later name.
    while any(item.path.exists() for item in reversed(queued)):
        if (waited := time.monotonic() - began) > patience:
            return _queued(store, address)
        time.sleep(min(0.0005 + waited / 20, 0.02))
    return []


@contextmanager
def _settled(store: Store, address: Address) -> Iterator[tuple[sqlite3.Connection, list[_Queued]]]:
    # The inbox first: a request then shows in one of the two, whenever it commits.
    queued = give_leader_time(store, address)
    with snapshot(store) as db:
        yield db, [item for item in queued if not receipts.exists(db, item.id)]


def _queued(store: Store, address: Address) -> list[_Queued]:
    found = []
    for name in queue.waiting(store):
        # The leader reports the files that cannot be read.
        with suppress(FileNotFoundError, msgspec.DecodeError, NewerFormat):
            envelope = queue.read(store.inbox / name)
            if envelope.tag in _KINDS:
                request = envelope.request(_KINDS[envelope.tag])
                if not isinstance(request, Edit) or request.address.graph == address.graph:
                    found.append(_Queued(store.inbox / name, envelope.id, envelope.at, request))
    return found


@contextmanager
def _rehearsed(
    db: sqlite3.Connection, address: Address, queued: list[_Queued]
) -> Iterator[tuple[GraphRows, dict[str, Result]]]:
    with closing(sqlite3.connect(":memory:")) as copy:
        migrate(copy)
        GraphRows(db, address).copy_to(copy)
        copy.executemany("INSERT INTO tombstones (id, at) VALUES (?, ?)", db.execute("SELECT id, at FROM tombstones"))
        results = {}
        for item in queued:
            if isinstance(request := item.request, Edit):
                results[item.id], doomed = EDITS[type(request)](GraphRows(copy, request.address), request)
            elif isinstance(request, Forget):
                doomed = frozenset(memory_log.with_derived(copy, request.ids))
            copy.executemany("DELETE FROM memories WHERE id = ?", ((key,) for key in doomed))
            copy.executemany("INSERT OR IGNORE INTO tombstones (id, at) VALUES (?, '')", ((key,) for key in doomed))
        yield GraphRows(copy, address), results
