"""Commits changes to knowledge graphs."""

from sqlite3 import Connection

from indexer.graph.edits import EDITS, redacted_edit
from indexer.graph.model import Edit
from indexer.graph.tables import GraphRows
from indexer.privacy import erasure
from indexer.runtime.feature import Feature, LeaderContext
from logs.inbox.requests import Result


def _commit(lead: LeaderContext, db: Connection, request: Edit) -> Result:
    with lead.watchdog.computing():
        # A rule may have been added while the request waited.
        request = redacted_edit(request, lead.redactor())
        result, doomed = EDITS[type(request)](GraphRows(db, request.address), request)
        if doomed:
            erasure.erase(lead, db, doomed, derived_too=False)
    return result


FEATURE = Feature(handlers=dict.fromkeys(EDITS, _commit))
