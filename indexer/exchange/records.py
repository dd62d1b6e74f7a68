"""The records in which memories travel between stores, and the request that carries them to the leader."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct, field

from indexer.graph.model import EntityRecord
from logs.inbox.requests import Request
from logs.memory import Memory

_Position = Annotated[int, Meta(ge=0, le=2**62)]


class MemoryRecord(Memory, tag="memory", omit_defaults=True, kw_only=True):
    retired: bool = False
    """Whether it stays superseded whatever becomes of its successor, as a corrected note does."""
    shared_as: str | None = None
    """Its name in the project's shared folder, if it is there."""
    pinned: bool = False
    pin_changed_at: str | None = None
    """When it was last pinned or unpinned. Of two stores' decisions, the later one holds."""
    entities: list[EntityRecord] = field(default_factory=list)
    """The entities that a graph's observation or relation refers to, for a store that has deleted them."""


class Tombstone(Struct, tag="tombstone", omit_defaults=True):
    """Says that a memory was forgotten."""

    id: str
    project: str | None = None
    """If set, `id` is a name in that project's shared folder, and only the note with that name is forgotten."""
    supersedes: list[str] = []
    """The names of the notes in that folder that the forgotten one had corrected."""


class Deletion(Struct, tag="deletion"):
    """Says that a note was deleted from an imported folder. It affects only that project's imported notes."""

    id: str
    project: str
    supersedes: list[str] = []


class SessionRecord(Struct, tag="session", omit_defaults=True, kw_only=True):
    """A session. It comes after its memories, and a long one takes several records."""

    id: str
    client: str
    project: str
    cwd: str
    branch: str | None = None
    started_at: str
    ended_at: str
    title: str | None = None
    title_rank: Annotated[int, Meta(ge=0, le=3)] = 0
    turns: list[tuple[str, str, _Position]] = []
    """Each is a memory's id, its thread and its position."""
    abandoned: list[tuple[str, _Position]] = []
    """Each is the id of one of `turns`, and how often it was marked as abandoned or unmarked. Odd means marked."""
    files: list[tuple[str, bool]] = []
    """Each is a path, and whether the session changed that file."""


Record = MemoryRecord | Tombstone | Deletion | SessionRecord


class MergeOutcome(StrEnum):
    """What became of a `MemoryRecord`. The values are the keys of the counts in the leader's result."""

    ADDED = "added"
    ALREADY_STORED = "known"
    IN_ANOTHER_PROJECT = "elsewhere"
    FORGOTTEN = "forgotten"
    CONFLICTING_TEXT = "edited"


CONFLICTING_TEXT_MESSAGE = (
    "a memory with its id is already stored with other text, which is kept: "
    "to correct it, save a note that supersedes it"
)


class MergeRecords(Request, tag="merge_records"):
    """Merges one batch. The result has `counts`, and under `edited` the positions of records with conflicting text."""

    records: list[Record]
