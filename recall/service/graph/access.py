"""Reads and changes a graph from any process.

A reply depends on what the leader finds, so a write waits for its result, and a read waits for the writes before it.
If the leader is stalled or absent, both answer from a preview of the inbox (`indexer.graph.preview`).
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection

from indexer.graph.model import DEFAULT_GRAPH, GraphAddress
from indexer.graph.preview import QueuedGraphRequest, open_preview, queued_requests
from indexer.graph.requests import GraphEdit
from indexer.graph.stored import StoredGraph
from logs import clock
from logs.db import receipts
from logs.db.connection import snapshot
from logs.errors import RecallError
from logs.inbox import doorbell, queue
from logs.inbox.requests import Result
from logs.memory import derived_id
from logs.projects import current_directory
from logs.store import Store
from recall.service.caller import Caller

FILE_VARIABLE = "MEMORY_FILE_PATH"

# Counted from the oldest request's arrival, so only the first call after a stall waits this long.
_MAX_WAIT_SECONDS = 3
# Time for a request that another window began earlier to reach the inbox, and so come first in the preview.
_MIN_WAIT_SECONDS = 0.1


def followed_file() -> Path | None:
    """Return the file that MEMORY_FILE_PATH names, or None if the variable is not set."""
    if not (named := os.environ.get(FILE_VARIABLE, "").strip()):
        return None
    return Path(os.path.realpath(os.path.join(current_directory(), os.path.expanduser(named))))


def address_of(caller: Caller, client: str | None = None) -> GraphAddress:
    """Return the address of the graph that MEMORY_FILE_PATH names or, without it, of the one that projects share."""
    client = caller.redactor().deep(client)
    if file := followed_file():
        # 48 bits, so that the number survives any JSON reader.
        graph_id = int(derived_id("graph", os.path.normcase(file))[-12:], 16)
        return GraphAddress(graph_id, caller.project, client=client)
    return GraphAddress(DEFAULT_GRAPH, caller.project, confined=not caller.may_reach(None), client=client)


def submit_edit(store: Store, request: GraphEdit) -> Result:
    """Queue a request that is already redacted, and return its result. The request is then safe on disk."""
    request_id = queue.submit(store, request)
    doorbell.ring(store)
    with _snapshot_after_wait(store, request.address) as (db, uncommitted):
        result = receipts.result_of(db, request_id)
        if result is None:
            with open_preview(db, request.address, uncommitted) as preview:
                result = preview.results.get(request_id)
    if result is None or "error" in result:
        raise RecallError(f"the leader could not commit this, and kept it in {store.rejected}: see `local-recall log`")
    return result


@contextmanager
def open_graph(store: Store, address: GraphAddress) -> Iterator[StoredGraph]:
    """Open a graph for reading, with every write and `forget` that has been acknowledged."""
    with _snapshot_after_wait(store, address) as (db, uncommitted):
        if uncommitted:
            with open_preview(db, address, uncommitted) as preview:
                yield preview.graph
        else:
            yield StoredGraph(db, address)


def wait_for_leader(store: Store, address: GraphAddress) -> list[QueuedGraphRequest]:
    """Wait a short time for the leader to commit the graph's queued requests.

    Returns nothing if it did, and otherwise the requests that are in the inbox afterwards.
    """
    if not (queued := queued_requests(store, address)):
        return []
    age = max(time.time() - clock.seconds_of(queued[0].submitted_at), 0)
    began, timeout = time.monotonic(), max(_MAX_WAIT_SECONDS - age, _MIN_WAIT_SECONDS)
    # The leader removes a request once it is committed. One that arrived late can follow one with a later name.
    while any(request.path.exists() for request in reversed(queued)):
        if (waited := time.monotonic() - began) > timeout:
            return queued_requests(store, address)
        time.sleep(min(0.0005 + waited / 20, 0.02))
    return []


@contextmanager
def _snapshot_after_wait(store: Store, address: GraphAddress) -> Iterator[tuple[Connection, list[QueuedGraphRequest]]]:
    """Wait for the leader, and then yield a snapshot and the queued requests that it does not hold."""
    # The inbox is read first: a request then shows in one of the two, whenever it commits.
    queued = wait_for_leader(store, address)
    with snapshot(store) as db:
        yield db, [request for request in queued if not receipts.exists(db, request.id)]
