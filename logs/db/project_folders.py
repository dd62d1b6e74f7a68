"""Stores which folders are one project, by the rules of `logs.project_identity`.

Readers ask the read view, which also applies opt-outs and `confine`.
"""

from collections.abc import Callable, Iterable
from itertools import count
from sqlite3 import Connection
from typing import get_args

from logs.db import folder_moves
from logs.memory import KINDS, USER_FOLDER, State
from logs.project_identity import (
    FolderMerge,
    ProjectFolder,
    changed_rows,
    grouped,
    is_gone,
    is_replaced,
    on_disk,
    other_names,
    unmerged,
)


def all_folders(db: Connection) -> dict[str, ProjectFolder]:
    return {row[0]: ProjectFolder(*row) for row in db.execute("SELECT * FROM project_folders")}


def get(db: Connection, path: str) -> ProjectFolder | None:
    row = db.execute("SELECT * FROM project_folders WHERE path = ?", (path,)).fetchone()
    return ProjectFolder(*row) if row else None


def merges(db: Connection) -> list[FolderMerge]:
    """Return the merges, oldest first."""
    return [
        FolderMerge(*row) for row in db.execute("SELECT old, new, for_confined FROM project_merges ORDER BY number")
    ]


def with_memories(db: Connection) -> set[str]:
    """Return the folders in which any memory was recorded. It takes a few look-ups for each, and no scan."""
    following = "SELECT min(project) FROM memories WHERE kind = ?1 AND state = ?2 AND project > {}"
    query = (
        f"WITH RECURSIVE found(path) AS ({following.format(repr(''))} UNION ALL "
        f"SELECT ({following.format('path')}) FROM found WHERE path IS NOT NULL) "
        "SELECT path FROM found WHERE path IS NOT NULL"
    )
    found = {path for kind in KINDS for state in get_args(State) for (path,) in db.execute(query, (kind, state))}
    return found - {USER_FOLDER}


def identity_of(db: Connection, path: str) -> str:
    """Return the identity of a folder's project. One that starts with `REMOTE_PREFIX` is the same on every machine."""
    return (get(db, path) or on_disk(path)).identity


def are_one_project(db: Connection, one: str, other: str) -> bool:
    return one == other or identity_of(db, one) == identity_of(db, other)


def observe(db: Connection, found: ProjectFolder, redact: Callable[[str], str], *, follow_rename: bool = True) -> None:
    """Record what was found on disk of a folder. Call this before storing a memory in it.

    If another repository has taken its path, the history so far moves to a name of its own. If it was renamed, its
    notes move to it.
    """
    query = "SELECT * FROM project_folders WHERE path = ?1 OR (inode = ?2 AND inode != '')"
    related = {row[0]: ProjectFolder(*row) for row in db.execute(query, (found.path, found.inode))}
    if related.keys() == {found.path} and not changed_rows(related, found):
        return
    known = all_folders(db)
    if is_replaced(known, found):
        names = (f"{found.path} (earlier{f' {number}' if number > 1 else ''})" for number in count(1))
        _rename(db, found.path, next(name for name in names if name not in known))
        known = all_folders(db)
    if rows := changed_rows(known, found._replace(remote=found.remote and redact(found.remote))):
        save(db, rows)
    if follow_rename and not known.get(found.path, found).is_split:
        for earlier in other_names(known, found):
            if not earlier.is_split and is_gone(earlier.path):
                folder_moves.move_notes(db, earlier.path, found.path)


def save(db: Connection, folders: Iterable[ProjectFolder]) -> None:
    """Store these rows, and work out every project's identity again."""
    db.executemany("INSERT OR REPLACE INTO project_folders VALUES (?, ?, ?, ?, ?, ?)", folders)
    stored = all_folders(db)
    changed = (new for new in grouped(stored.values(), merges(db)).values() if new != stored[new.path])
    db.executemany("UPDATE project_folders SET identity = ? WHERE path = ?", ((f.identity, f.path) for f in changed))


def add_merge(db: Connection, merge: FolderMerge) -> None:
    """Join the projects of two folders."""
    missing = [unmerged(path) for path in (merge.old, merge.new) if get(db, path) is None]
    db.execute(
        "INSERT INTO project_merges (old, new, for_confined) VALUES (?, ?, ?) "
        "ON CONFLICT DO UPDATE SET for_confined = max(for_confined, excluded.for_confined)",
        merge,
    )
    save(db, missing)


def split(db: Connection, path: str) -> None:
    """Make a folder a project of its own. The rest of its project stays together."""
    folders = all_folders(db)
    own = folders[path]
    has_clones = any(other.own_identity == own.own_identity for other in folders.values() if other is not own)
    _detach(db, path)
    save(db, [own._replace(is_split=has_clones)])


def remove(db: Connection, path: str) -> None:
    """Erase what is known of a folder. The rest of its project stays together."""
    if get(db, path):
        _detach(db, path)
        db.execute("DELETE FROM project_folders WHERE path = ?", (path,))
        save(db, [])


def _detach(db: Connection, path: str) -> None:
    """Remove a folder's merges, and keep the folders together that it joined."""
    folders, every_merge = all_folders(db), merges(db)
    own = folders[path]
    neighbours = [merge.new for merge in every_merge if merge.old == path]
    if not own.is_split:
        clones = (f.path for f in folders.values() if f.own_identity == own.own_identity and not f.is_split)
        neighbours += [clone for clone in clones if clone != path][:1]
    neighbours += [merge.old for merge in every_merge if merge.new == path]
    db.execute("DELETE FROM project_merges WHERE ?1 IN (old, new)", (path,))
    rows = ((other, neighbours[0]) for other in neighbours[1:] if other != neighbours[0])
    db.executemany("INSERT OR IGNORE INTO project_merges (old, new, for_confined) VALUES (?, ?, 0)", rows)


def _rename(db: Connection, path: str, name: str) -> None:
    """Move all that is known of a folder to another name, which frees its path."""
    folder_moves.move_history(db, path, name)
    db.execute("UPDATE project_merges SET old = ?2 WHERE old = ?1", (path, name))
    db.execute("UPDATE project_merges SET new = ?2 WHERE new = ?1", (path, name))
    db.execute("UPDATE project_folders SET path = ?2 WHERE path = ?1", (path, name))
    # Without a remote, the identity comes from the path, which the new folder is about to take.
    query = "UPDATE project_folders SET own_identity = ? WHERE own_identity = ?"
    db.execute(query, (unmerged(name).identity, unmerged(path).identity))
