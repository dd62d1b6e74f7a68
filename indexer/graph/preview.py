"""Shows what a graph will be once the inbox is committed, for a window whose leader is stalled or absent.

The queued requests are applied to a private copy of the graph, in the order that the leader will follow.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from indexer.graph.edits import EDITS, apply_edit
from indexer.graph.model import GraphAddress
from indexer.graph.requests import GraphEdit
from indexer.graph.stored import StoredGraph
from logs.db import memory_log, scratch
from logs.errors import NewerFormat
from logs.inbox import queue
from logs.inbox.requests import Forget, Request, Result
from logs.store import Store

_REQUEST_TYPES: list[type[Request]] = [*EDITS, Forget]
_TYPE_BY_TAG = {queue.tag_of(request_type): request_type for request_type in _REQUEST_TYPES}


class QueuedGraphRequest(NamedTuple):
    path: Path
    id: str
    submitted_at: str
    request: Request


class GraphPreview(NamedTuple):
    graph: StoredGraph
    results: dict[str, Result]
    """The result that the leader will give for each edit, by the id of its request."""


def queued_requests(store: Store, address: GraphAddress) -> list[QueuedGraphRequest]:
    """Return the requests in the inbox that can change this graph, oldest first: its edits, and every `Forget`."""
    found = []
    for name in queue.waiting(store):
        # The leader reports the files that cannot be read.
        with suppress(FileNotFoundError, msgspec.DecodeError, NewerFormat):
            envelope = queue.read(store.inbox / name)
            if envelope.tag in _TYPE_BY_TAG:
                request = envelope.request(_TYPE_BY_TAG[envelope.tag])
                if not isinstance(request, GraphEdit) or request.address.graph == address.graph:
                    found.append(QueuedGraphRequest(store.inbox / name, envelope.id, envelope.at, request))
    return found


@contextmanager
def open_preview(db: Connection, address: GraphAddress, queued: list[QueuedGraphRequest]) -> Iterator[GraphPreview]:
    """Apply requests that the snapshot `db` does not hold yet to a private copy of the graph."""
    with scratch.copy_of(db, StoredGraph(db, address).raw_rows()) as copy:
        results = {}
        for _, request_id, _, request in queued:
            if isinstance(request, GraphEdit):
                results[request_id], ids_to_erase = apply_edit(StoredGraph(copy, request.address), request)
                scratch.delete(copy, ids_to_erase)
            elif isinstance(request, Forget):
                scratch.delete(copy, memory_log.with_derived(copy, request.ids))
        yield GraphPreview(StoredGraph(copy, address), results)
