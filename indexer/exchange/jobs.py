"""Importing, merging stores, and keeping projects' memory folders in step."""

from collections.abc import Sequence
from sqlite3 import Connection

from indexer.exchange import graph_merge, import_batch, merge
from indexer.exchange.records import LeaveFolders, MergeRecords, UseFolder
from indexer.runtime import lane_names
from indexer.runtime.feature import Feature, LeaderContext, PeriodicJob
from indexer.sharing import jobs, pull
from logs.memory import Memory


def _on_erase(lead: LeaderContext, db: Connection, gone: Sequence[Memory]) -> None:
    pull.after_erasure(db, gone)
    merge.after_erasure(db, gone)
    graph_merge.after_erasure(db, gone)


FEATURE = Feature(
    handlers={MergeRecords: import_batch.merge, UseFolder: jobs.trust, LeaveFolders: jobs.leave},
    tasks={UseFolder: jobs.use},
    jobs=[PeriodicJob(lane_names.SHARED_FOLDERS, 2, lambda lead: jobs.folders_of(lead).step, catches_up=True)],
    on_erase=_on_erase,
)
