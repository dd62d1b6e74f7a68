"""The `Request` base class, and the core requests.

Features define their own. Each tag is part of the inbox's format.
"""

from typing import Any

from msgspec import Struct

from logs.memory import Memory
from logs.project_identity import ProjectFolder

Result = dict[str, Any]
"""The leader's answer: ids and counts, never a memory's text. An `error` key means that it was refused."""


class Request(Struct, kw_only=True, omit_defaults=True):
    """The base of every request. Each subclass sets `tag`."""


class Create(Request, tag="create"):
    note: Memory
    expected_version: int | None = None
    supersedes: list[str] = []
    buffer: str | None = None
    parts: int | None = None
    pinned: bool = False
    folder: ProjectFolder | None = None
    """What identified the note's folder when it was saved. It may be renamed or deleted before a leader runs."""
    other_folders: list[str] = []
    """The project's other folders. If the note's topic is in one of them, and not in its own, it goes there."""


class Forget(Request, tag="forget"):
    ids: list[str]
    labels_of: list[str] = []
    """Sessions whose title and list of files read are to go."""
    folders_of: list[str] = []
    """Sessions whose working folder is to go. The project's folder takes its place."""


class Opened(Request, tag="opened"):
    counts: dict[str, int]


class CatchUp(Request, tag="catch_up"):
    """Asks the leader to store, index and erase everything that is on disk now.

    The result's `failures` has the cause for each lane that could not finish.
    """

    rebuild: bool = False
    embed: bool = False


class AwaitErasure(Request, tag="absorb"):
    """Asks the leader to answer once forgotten text is erased, also from shared folders, and the index is current."""
