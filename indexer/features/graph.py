"""Commits changes to knowledge graphs."""

from sqlite3 import Connection

from indexer.work import erasure
from indexer.work.feature import Feature, Leadership
from logs.graph import Edit
from logs.graph_edits import EDITS, redacted_edit
from logs.graph_rows import GraphRows
from logs.requests import Verdict


def _commit(lead: Leadership, db: Connection, request: Edit) -> Verdict:
    with lead.pulse.computing():
        # A rule may have been added while the request waited.
        request = redacted_edit(request, lead.redactor())
        verdict, doomed = EDITS[type(request)](GraphRows(db, request.address), request)
        if doomed:
            erasure.erase(lead, db, doomed, derived_too=False)
    return verdict


FEATURE = Feature(handlers=dict.fromkeys(EDITS, _commit))
