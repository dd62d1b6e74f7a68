"""Commits changes to knowledge graphs."""

from sqlite3 import Connection

from indexer.work import erasure
from indexer.work.feature import Feature, Leadership
from logs.graph import Edit
from logs.graph_edits import EDITS
from logs.graph_rows import GraphRows
from logs.requests import Verdict


def _commit(lead: Leadership, db: Connection, request: Edit) -> Verdict:
    with lead.pulse.computing():
        verdict, doomed = EDITS[type(request)](GraphRows(db, request.address), request)
        if doomed:
            # An agent's routine tidying must not cost a scan or a rewrite of the database, as `forget` does.
            erasure.erase(lead, db, doomed, sweep=False, derived_too=False)
    return verdict


FEATURE = Feature(handlers=dict.fromkeys(EDITS, _commit))
