"""Importing, merging stores, and keeping projects' memory folders in step."""

from collections.abc import Sequence
from sqlite3 import Connection

from indexer.features.exchange import folders, importing, merging, repository, sparing
from indexer.work.feature import Chore, Feature, Leadership
from logs.exchange import Absorb, LeaveFolders, Merge, UseFolder
from logs.memory import Memory


def _on_erase(lead: Leadership, db: Connection, gone: Sequence[Memory]) -> None:
    repository.after_erasure(db, gone)
    merging.after_erasure(db, gone)
    sparing.after_erasure(db, gone)


FEATURE = Feature(
    handlers={Merge: importing.merge, UseFolder: folders.trust, LeaveFolders: folders.leave},
    tasks={UseFolder: folders.use, Absorb: folders.absorb},
    chores=[Chore(folders.LANE, 2, lambda lead: folders.folders_of(lead).step, catches_up=True)],
    on_erase=_on_erase,
)
