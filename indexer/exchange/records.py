"""The records in which memories travel between stores, and the requests that carry them to the leader."""

from typing import Annotated

from msgspec import Meta, Struct, field

from logs.inbox.requests import Request
from logs.memory import Memory

_Position = Annotated[int, Meta(ge=0, le=2**62)]


class GraphEntity(Struct):
    id: str
    name: str
    entity_type: str
    graph: _Position
    place: _Position


class MemoryRecord(Memory, tag="memory", omit_defaults=True, kw_only=True):
    retired: bool = False
    """Whether it stays superseded whatever becomes of its successor, as a corrected note does."""
    shared_as: str | None = None
    """Its id in the project's memory folder, if it is there."""
    entities: list[GraphEntity] = field(default_factory=list)
    """What a graph's observation or relation is about, for a store that has deleted it."""


class Tombstone(Struct, tag="tombstone", omit_defaults=True):
    id: str
    project: str | None = None
    """Set if this holds only for what that project's memory folder has under this id."""
    supersedes: list[str] = []
    """The notes in that folder that the forgotten one had corrected."""


class Deletion(Struct, tag="deletion"):
    """A folder that is not the project's own says that this is gone. It reaches only what such a folder gave."""

    id: str
    project: str
    supersedes: list[str] = []


class SessionRecord(Struct, tag="session", omit_defaults=True, kw_only=True):
    """A session. It follows its memories, and a long one takes several records."""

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
    files: list[tuple[str, bool]] = []
    """Each is a path, and whether it was changed."""


Record = MemoryRecord | Tombstone | Deletion | SessionRecord


class MergeRecords(Request, tag="merge_records"):
    records: list[Record]


class UseFolder(Request, tag="use_folder"):
    """Trust a memory folder. Answered once it is in step and searchable."""

    path: str
    project: str
    shares: bool | None = None
    """None leaves sharing as it is."""
    write_missing: bool = False


class LeaveFolders(Request, tag="leave_folders"):
    project: str
