"""The leader's part of importing: it commits batches of records, and keeps merges consistent after an erasure."""

from collections.abc import Sequence
from sqlite3 import Connection

from indexer.exchange import graph_merge, import_batch, merge
from indexer.exchange.records import MergeRecords
from indexer.runtime.feature import Feature, LeaderContext
from logs.memory import Memory


def _on_erase(leader: LeaderContext, db: Connection, erased: Sequence[Memory]) -> None:
    merge.after_erasure(db, erased)
    graph_merge.after_erasure(db, erased)


FEATURE = Feature(handlers={MergeRecords: import_batch.commit_batch}, on_erase=_on_erase)
