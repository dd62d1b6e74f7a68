"""A copy of the database, consistent even while a leader writes."""

import os
import tempfile
from pathlib import Path

from logs.db.connection import snapshot
from logs.durable import sync_folder
from logs.errors import BadInput
from logs.store import Store
from recall.service import leader_client


def back_up(store: Store, target: Path, *, overwrite: bool) -> int:
    """Returns how many memories the copy holds."""
    if not target.parent.is_dir():
        raise BadInput(f"there is no folder {target.parent}")
    if target.is_dir() or target.resolve().is_relative_to(store.home.resolve()):
        raise BadInput(f"{target} must be a file outside the store")
    if target.exists() and not overwrite:
        raise BadInput(f"{target} exists: pass --force to replace it")
    leader_client.commit_acknowledged(store)
    if not store.database.exists():
        raise BadInput(f"there is nothing to back up in {store.home}")
    with tempfile.TemporaryDirectory(dir=target.parent) as folder, snapshot(store) as db:
        draft = Path(folder, "recall.db")
        draft.touch(0o600)
        (count,) = db.execute("SELECT count(*) FROM memories").fetchone()
        db.execute("COMMIT")
        # Unlike a page-by-page copy, this carries no remains of deleted rows.
        db.execute("VACUUM INTO ?", (str(draft),))
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    sync_folder(target.parent)
    return int(count)
