"""Finds transcripts. Every process registers the folders that it sees, so that any leader reads them all."""

import os
import stat
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from indexer.transcripts.sources import SOURCES
from logs.db.processed_log import FileState
from logs.durable import write_durably
from logs.store import Store

SUFFIX = ".jsonl"


class Root(NamedTuple):
    """A folder that holds one client's transcripts."""

    client: str
    folder: str


class Transcript(NamedTuple):
    path: str
    client: str
    seen: FileState


def own_roots() -> list[Root]:
    """Return each client's folder, by this process's environment."""
    return [Root(client, os.path.realpath(source.root())) for client, source in SOURCES.items()]


def register(store: Store) -> None:
    store.roots.mkdir(mode=0o700, exist_ok=True)
    for client, folder in set(own_roots()) - set(registered(store)):
        write_durably(store.roots / f"{client}.{zlib.crc32(os.fsencode(folder)):08x}", os.fsencode(folder))


def registered(store: Store) -> list[Root]:
    records = store.roots.iterdir() if store.roots.is_dir() else ()
    return sorted(Root(path.stem, os.fsdecode(path.read_bytes())) for path in records if path.stem in SOURCES)


def transcripts(root: Root, unreadable: list[OSError] | None = None) -> Iterator[Transcript]:
    """Yield every transcript below a root, and add the errors of folders that cannot be listed to `unreadable`."""
    folders = [root.folder]
    visited = set()
    while folders:
        try:
            folder = folders.pop()
            # A link may lead back to a folder above it.
            if (identity := (folder_stat := os.stat(folder)).st_ino ^ folder_stat.st_dev << 64) in visited:
                continue
            visited.add(identity)
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir():
                        folders.append(entry.path)
                    elif entry.name.endswith(SUFFIX) and (found := transcript_at(entry.path, root.client)):
                        yield found
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            if unreadable is not None:
                unreadable.append(error)


def transcript_at(path: str, client: str) -> Transcript | None:
    """Return the transcript at a path.

    Return None if it has vanished, or is a pipe or device, whose reading might never end.
    """
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return None
    seen = FileState(found.st_size, found.st_mtime_ns, SOURCES[client].version)
    return Transcript(path, client, seen) if stat.S_ISREG(found.st_mode) else None
