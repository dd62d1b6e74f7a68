"""The leader's part of the graph feature: it commits the requests that change a graph."""

from sqlite3 import Connection

from indexer.graph.edits import EDITS, apply_edit, redacted_edit
from indexer.graph.requests import GraphEdit
from indexer.graph.stored import StoredGraph
from indexer.privacy import erasure
from indexer.runtime.feature import Feature, LeaderContext
from logs.inbox.requests import Result


def _commit_edit(leader: LeaderContext, db: Connection, request: GraphEdit) -> Result:
    with leader.watchdog.computing():
        # A redaction rule may have been added while the request waited.
        request = redacted_edit(request, leader.redactor())
        result, ids_to_erase = apply_edit(StoredGraph(db, request.address), request)
        if ids_to_erase:
            erasure.erase(leader, db, ids_to_erase, derived_too=False)
    return result


FEATURE = Feature(handlers=dict.fromkeys(EDITS, _commit_edit))
