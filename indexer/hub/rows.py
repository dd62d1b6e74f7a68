"""The rows in which records travel to and from the hub, and the JSON in them."""

import hashlib
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from indexer.exchange.records import MemoryRecord
from logs.db.hub.link import StreamName
from logs.teammates import Part

RowKind = Literal["memory", "session", "pin", "dismissal"]
MAX_BODY_BYTES = 8 << 20
MAX_ID_BYTES = 1000
MAX_REVISION = 2**53
MAX_REMAINS_BYTES = 1 << 20

_Count = Annotated[int, Meta(ge=0, le=2**53)]
_Label = Annotated[str, Meta(max_length=1000)]


class HubStream(NamedTuple):
    name: StreamName
    id: int
    sharing: int
    head: int
    """The position of its latest record."""
    last_commit: str | None


class OutgoingRow(Struct):
    kind: RowKind
    id: str
    project: str
    part: Part
    revision: int = 1
    """The hub keeps the row that it has, unless this is higher."""
    body: str | None = None
    """None for a tombstone."""
    remains: str | None = None
    merged_from: list[str] | None = None


class IncomingRow(NamedTuple):
    stream: StreamName
    position: int
    kind: str
    id: str
    revision: int
    size: int | None
    """The length of the body in bytes, or None for a tombstone."""
    body: str | None
    """None for a tombstone, and for a body that is past the limit."""
    remains: str | None


class MemoryBody(Struct, omit_defaults=True):
    memory: MemoryRecord
    project: str
    """The key of its project. A row stays in its stream, so this differs from the stream's after a project's merge."""
    retirements: _Count = 0
    turns: Annotated[list[tuple[_Label, _Label, _Count, _Count]], Meta(max_length=10_000)] = []
    rules: int = 0
    """The version of the built-in rules that redacted it."""


class SessionBody(Struct, omit_defaults=True, kw_only=True):
    """What a session has beside its turns. Its times, branch and changed files follow from those."""

    client: _Label = ""
    cwd: str = ""
    """Empty if it is the project's folder, which differs between machines."""
    ended_at: str | None = None
    """Only tells whether `keep_days` leaves the session out."""
    title: str | None = None
    title_rank: Annotated[int, Meta(ge=0, le=3)] = 0
    files_read: list[str] = []


class Remains(Struct, omit_defaults=True):
    """What outlasts a forgotten note, for a machine that never saw it."""

    retired: list[str] = []
    """The notes that it corrected, and that stay superseded."""
    retracted: list[str] = []
    """The additions that it took back from a topic."""
    shared_as: str | None = None
    """Its name in the project's shared folder."""


def digest(*values: object) -> int:
    """Return a number that stands for these values, and fits a column."""
    data = msgspec.json.encode(values, order="deterministic")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)
