"""The folders that hold transcripts. Every process registers those that it sees, so that any leader reads them all."""

import os
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from indexer.transcripts.source import Transcript
from indexer.transcripts.sources import SOURCES
from logs.durable import write_durably
from logs.settings import Settings
from logs.store import Store


class Root(NamedTuple):
    """A folder that holds one client's transcripts."""

    client: str
    folder: str


def own_roots(clients: Iterable[str] = SOURCES) -> list[Root]:
    """Return each client's folders, by this process's environment."""
    found = (Root(client, os.path.realpath(path)) for client in clients for path in SOURCES[client].folders())
    return list(dict.fromkeys(found))


def register(store: Store) -> None:
    store.roots.mkdir(mode=0o700, exist_ok=True)
    for client, folder in set(own_roots()) - set(registered(store)):
        write_durably(store.roots / f"{client}.{zlib.crc32(os.fsencode(folder)):08x}", os.fsencode(folder))


def registered(store: Store) -> list[Root]:
    names = os.listdir(store.roots) if store.roots.is_dir() else ()
    return sorted(_read(store.roots, name) for name in names if name.rpartition(".")[0] in SOURCES)


def known(store: Store) -> list[Root]:
    """Return this process's own roots, and those that others have registered."""
    return sorted({*own_roots(), *registered(store)})


def in_use(store: Store) -> list[Root]:
    """Return the known roots without importing the source of a client whose registered folders are all missing."""
    found = registered(store)
    absent = {root.client for root in found} - {root.client for root in found if os.path.lexists(root.folder)}
    return sorted(root for root in {*own_roots(SOURCES.keys() - absent), *found} if root.client not in absent)


def chosen(found: Iterable[Root], settings: Settings) -> list[Root]:
    """Return the roots of the clients that the settings say to read."""
    return [root for root in found if settings.reads(root.client)]


def transcripts(root: Root, unreadable: list[OSError] | None = None) -> Iterator[Transcript]:
    """Yield every transcript of a root, and add the errors of what cannot be listed to `unreadable`."""
    return SOURCES[root.client].transcripts(root.folder, [] if unreadable is None else unreadable)


@lru_cache(maxsize=256)
def _read(folder: Path, name: str) -> Root:
    """Return the root in a record. The leader asks for each more than once a second, and its name fixes its content."""
    return Root(name.rpartition(".")[0], os.fsdecode((folder / name).read_bytes()))
