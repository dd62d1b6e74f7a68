"""Builds one part from the database. Run as a program, it does so on another core: `-m indexer.index.build`."""

import gc
import sys

import msgspec

from indexer.index.manifest import PartRecord
from indexer.index.part import write_part
from indexer.index.postings import Inversion
from logs.db import memory_log
from logs.db.connection import snapshot
from logs.errors import describe
from logs.store import Store


def build_part(store: Store, first: int, last: int) -> PartRecord:
    """The part is inert until the leader names it."""
    with snapshot(store) as db:
        memories = memory_log.stored(db, "WHERE seq BETWEEN ? AND ? ORDER BY seq", first, last)
        inversion = Inversion(memories, first, last)
    return write_part(store.index, inversion)


def serve_builds(store: Store) -> None:
    """One line in, `FIRST LAST`; one line out, the entry or what went wrong."""
    gc.disable()
    for line in sys.stdin:
        try:
            reply: PartRecord | str = build_part(store, *map(int, line.split()))
        except Exception as error:  # the leader reports it
            reply = describe(error)
        print(msgspec.json.encode(reply).decode(), flush=True)
        gc.collect()
