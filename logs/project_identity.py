"""The rules that say which folders are one project.

A memory's `project` is the folder in which it was recorded, and merging never changes it. Folders are one project if
they have the same remote, if one is the other renamed, or if a merge joins them. So a merge rewrites and indexes
nothing, and a split undoes it.
"""

import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from logs.folder_identity import lasting_identity
from logs.memory import derived_id
from logs.remotes import remote_of
from logs.spelling import path_key

REMOTE_PREFIX, FOLDER_PREFIX = "remote:", "folder:"
_SUFFIX = re.compile(r" \((?:earlier(?: \d+)?|[0-9a-f]{8})\)$")


class ProjectFolder(NamedTuple):
    path: str
    own_identity: str
    """The identity that its remote gives it or, without one, its first path."""
    identity: str
    """The identity of its whole project."""
    remote: str | None = None
    inode: str = ""
    """Recognises the folder after a rename. It is empty if the file system cannot, or the folder was never seen."""
    is_split: bool = False
    """Whether it was taken out of the project that its own identity would put it in."""


class FolderMerge(NamedTuple):
    old: str
    new: str
    for_confined: bool = False
    """Whether an agent that is confined to `new` may read `old`."""


def unmerged(path: str, remote: str | None = None) -> ProjectFolder:
    """Return the row of a folder that no merge or split has touched. `remote` comes from `logs.remotes`."""
    # A digest still matches after redaction or forgetting has removed the name.
    if remote is None or os.path.isabs(remote):
        identity = FOLDER_PREFIX + derived_id(path_key(remote or path))
    else:
        identity = REMOTE_PREFIX + derived_id(remote)
    return ProjectFolder(path, identity, identity, remote)


def without_suffix(path: str) -> str:
    """Return the path that a folder had, if it was given a suffix to tell it from another folder at that path."""
    return _SUFFIX.sub("", path)


def on_disk(path: str) -> ProjectFolder:
    """Return the row of a folder as it is now, without anything that was known of it before."""
    return unmerged(path, remote_of(path))._replace(inode=lasting_identity(path))


def is_gone(path: str) -> bool:
    """Tell whether a folder no longer exists under this name. A link that took its place does not count."""
    return not os.path.isdir(path) or os.path.islink(path)


def is_replaced(known: Mapping[str, ProjectFolder], found: ProjectFolder) -> bool:
    """Tell whether another repository has taken the path of one that was known.

    A new clone of the same remote has not, and nor has a folder that a container made again.
    """
    before = known.get(found.path)
    if before is None or found.inode in ("", before.inode):
        return False
    if found.remote and found.own_identity == before.own_identity:
        return False
    if before.own_identity.startswith(REMOTE_PREFIX):
        return os.path.exists(os.path.join(found.path, ".git"))
    return any(not is_gone(other.path) for other in other_names(known, before))


def other_names(known: Mapping[str, ProjectFolder], folder: ProjectFolder) -> list[ProjectFolder]:
    """Return the rows of the other paths at which this very folder was seen."""
    return [
        other for other in known.values() if folder.inode and other.inode == folder.inode and other.path != folder.path
    ]


def changed_rows(known: Mapping[str, ProjectFolder], found: ProjectFolder) -> list[ProjectFolder]:
    """Return the rows that change because a folder was `found` on disk.

    A folder that shows no remote keeps the identity that it had, since it may be half deleted.
    """
    earlier_names = other_names(known, found)
    row = known.get(found.path, found)._replace(inode=found.inode or known.get(found.path, found).inode)
    if found.remote:
        source = found
    elif earlier_names and row.inode != known.get(found.path, unmerged("")).inode:
        source = earlier_names[0]
    else:
        source = row
    if source.own_identity == row.own_identity and row.path in known:
        # The stored remote is redacted, so it may differ from the one on disk.
        source = row._replace(remote=row.remote or source.remote)
    rows = (each._replace(own_identity=source.own_identity, remote=source.remote) for each in (row, *earlier_names))
    return [each for each in rows if each != known.get(each.path)]


def grouped(folders: Iterable[ProjectFolder], merges: Iterable[FolderMerge]) -> dict[str, ProjectFolder]:
    """Return the folders by path, each with its project's identity. Of two merged projects, a remote's wins."""
    by_path = {folder.path: folder for folder in folders}
    start = {
        path: f"split:{derived_id(path)}" if folder.is_split else folder.own_identity
        for path, folder in by_path.items()
    }
    joined: dict[str, str] = {}

    def root(identity: str) -> str:
        while identity in joined:
            identity = joined[identity]
        return identity

    for merge in merges:
        old, new = root(start[merge.old]), root(start[merge.new])
        if old.startswith(REMOTE_PREFIX) and not new.startswith(REMOTE_PREFIX):
            old, new = new, old
        if old != new:
            joined[old] = new
    return {path: folder._replace(identity=root(start[path])) for path, folder in by_path.items()}
