"""Copies the database. The copy is consistent even while a leader writes."""

from pathlib import Path

from msgspec import Struct

from logs.db import integrity
from logs.db.connection import snapshot
from logs.durable import atomic_file
from logs.errors import BadInput
from recall.service import leader_client
from recall.service.caller import Caller


class Backup(Struct):
    file: str
    memories: int


def back_up(caller: Caller, target: Path, *, overwrite: bool) -> Backup:
    """Write the copy to `target`, once every write that was acknowledged has reached the database."""
    store = caller.store
    if not target.parent.is_dir():
        raise BadInput(f"there is no folder {target.parent}")
    if target.is_dir() or target.resolve().is_relative_to(store.home.resolve()):
        raise BadInput(f"{target} must be a file outside the store")
    if target.exists() and not overwrite:
        raise BadInput(f"{target} exists: pass --force to replace it")
    leader_client.commit_acknowledged(store)
    if not store.database.exists():
        raise BadInput(f"there is nothing to back up in {store.home}")
    with atomic_file(target) as empty_file, snapshot(store) as db:
        count = integrity.copy_to(db, Path(empty_file.name))
    return Backup(str(target), count)
