"""The database's record of the vector file: which model made it, and how far it reaches."""

from pathlib import Path
from sqlite3 import Connection

import msgspec

from logs.db.connection import get_meta, set_meta

FILE_PREFIX = "vectors-"


class VectorState(msgspec.Struct, frozen=True):
    model: str
    network: str
    tokenizer: str
    dimensions: int
    file: str
    reached: int = 0


def read_state(db: Connection) -> VectorState | None:
    saved = get_meta(db, "vectors")
    return msgspec.json.decode(saved, type=VectorState) if saved else None


def write_state(db: Connection, state: VectorState) -> None:
    set_meta(db, "vectors", msgspec.json.encode(state).decode())


def count_unembedded(db: Connection, model: str) -> int:
    state = read_state(db)
    reached = state.reached if state and state.model == model else 0
    query = (
        "SELECT (SELECT count(*) FROM memories WHERE seq > ?1)"
        " + (SELECT count(DISTINCT seq) FROM stale_vectors WHERE seq <= ?1)"
    )
    return int(db.execute(query, (reached,)).fetchone()[0])


def embedded_seqs(db: Connection, state: VectorState) -> list[int]:
    """The memories that should have a vector by now."""
    query = "SELECT seq FROM memories WHERE seq <= ? AND seq NOT IN (SELECT seq FROM stale_vectors) ORDER BY seq"
    return [seq for (seq,) in db.execute(query, (state.reached,))]


def stale_versions(db: Connection, project: str, topic: str) -> list[int]:
    """Return the versions of a topic that wait to be embedded again."""
    query = "SELECT seq FROM memories WHERE project = ? AND topic = ? AND seq IN (SELECT seq FROM stale_vectors)"
    return [seq for (seq,) in db.execute(query, (project, topic))]


def remove_other_files(db: Connection, index: Path) -> None:
    """An earlier model's vectors, or an earlier database's, would be out of reach of erasure."""
    state = read_state(db)
    for path in index.glob(f"{FILE_PREFIX}*"):
        if state is None or path.name != state.file:
            path.unlink()
