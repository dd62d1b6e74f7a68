"""Reduces a memory or a session to what must agree on every machine, so that a change can be told from an echo."""

from collections.abc import Iterable
from operator import attrgetter
from sqlite3 import Connection

from indexer.exchange import lineage
from indexer.hub.rows import SessionBody, digest
from logs.db.hub.stored import PlacedTurn
from logs.memory import TEXT_FIELDS, Memory

_revised_fields = attrgetter(*TEXT_FIELDS, "session_id", "thread", "occurred_at")


def text_digest(memory: Memory, project: str) -> int:
    """Return the digest of the fields that the later revision decides. `project` is the key of its project here."""
    return digest(project, _revised_fields(memory))


def state_digest(retirements: int, turns: Iterable[PlacedTurn]) -> int:
    """Return the digest of what is combined from every revision."""
    return digest(retirements, sorted((session_id, marks) for session_id, _, _, marks in turns))


def session_digest(body: SessionBody, project: str) -> int:
    return digest(project, body.cwd, body.title, body.title_rank, sorted(body.files_read))


def retirements_of(db: Connection, memory: Memory, known: int) -> int:
    """Return how often a note was retired or reinstated, given the count that was `known` when it was last synced."""
    if known % 2:
        # Which version of a topic is current follows from the others, so that is no decision to pass on.
        return known + (memory.state == "current" and not memory.topic)
    return known + lineage.is_retired(db, memory)
