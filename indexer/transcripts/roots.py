"""The folders that hold transcripts. Every process registers those that it sees, so that any leader reads them all."""

import os
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from indexer.transcripts.source import Transcript
from indexer.transcripts.sources import SOURCES
from logs.durable import write_durably
from logs.store import Store


class Root(NamedTuple):
    """A folder that holds one client's transcripts."""

    client: str
    folder: str


def own_roots() -> list[Root]:
    """Return each client's folders, by this process's environment."""
    found = (Root(client, os.path.realpath(path)) for client, source in SOURCES.items() for path in source.folders())
    return list(dict.fromkeys(found))


def register(store: Store) -> None:
    store.roots.mkdir(mode=0o700, exist_ok=True)
    for client, folder in set(own_roots()) - set(registered(store)):
        write_durably(store.roots / f"{client}.{zlib.crc32(os.fsencode(folder)):08x}", os.fsencode(folder))


def registered(store: Store) -> list[Root]:
    records = store.roots.iterdir() if store.roots.is_dir() else ()
    return sorted(Root(path.stem, os.fsdecode(path.read_bytes())) for path in records if path.stem in SOURCES)


def transcripts(root: Root, unreadable: list[OSError] | None = None) -> Iterator[Transcript]:
    """Yield every transcript of a root, and add the errors of what cannot be listed to `unreadable`."""
    return SOURCES[root.client].transcripts(root.folder, [] if unreadable is None else unreadable)
