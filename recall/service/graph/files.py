"""Imports and exports the reference server's `memory.jsonl`.

Both use the graph that `serve` would: the one that MEMORY_FILE_PATH names or, without it, the default graph.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from indexer.graph import jsonl, tables
from indexer.graph.model import EntityItem, Graph, GraphAddress, Item, ObservationItem, items_of
from indexer.graph.requests import ImportItems
from indexer.graph.stored import StoredGraph
from logs.db.connection import snapshot
from logs.durable import write_durably
from logs.errors import BadInput
from recall.service.caller import Caller
from recall.service.graph import access
from recall.service.graph.access import FILE_VARIABLE
from recall.service.leader_client import LeaderClient

# Other windows' writes wait behind each request.
_BATCH_ITEMS = 1000


class GraphImportReport(msgspec.Struct):
    imported: int
    """How many entities, observations and relations were added."""
    known: int
    """How many were not, because the graph holds them or they were deleted from it."""
    problems: list[str]
    """One message for each line that was left out."""


def import_graph(caller: Caller, leader: LeaderClient, path: Path) -> GraphImportReport:
    """Add a file's entities, observations and relations to the graph. It is safe to repeat."""
    caller.check_recorded("nothing was imported")
    graph, problems = jsonl.read(path, caller.redactor())
    items = list(items_of(graph))
    imported = 0
    for request in import_requests(caller, access.address_of(caller), items):
        imported += len(leader.ask(request)["new"])
    return GraphImportReport(imported, len(items) - imported, problems)


def export_graph(caller: Caller, folder: Path) -> Path | None:
    """Write `memory.jsonl` in a folder and return its path, or return None if there is no graph.

    If MEMORY_FILE_PATH is not set and the default graph is empty, the store's only graph is written.
    """
    target, address, followed = folder / jsonl.FILE_NAME, access.address_of(caller), access.followed_file()
    if followed == target.resolve():
        raise BadInput(f"{target} is {FILE_VARIABLE}, which is never written: export to another folder")
    graph = _read_all(caller, address)
    if graph == Graph() and not followed and (graph_id := _only_graph_id(caller)) is not None:
        address = msgspec.structs.replace(address, graph=graph_id)
        graph = _read_all(caller, address)
    if graph == Graph():
        return None
    # A redaction rule may have been added that no leader has applied yet.
    graph = msgspec.convert(caller.redactor().deep(msgspec.to_builtins(graph)), Graph)
    if target.exists():
        _check_nothing_is_lost(caller, address, graph, target)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_durably(target, jsonl.encode(graph))
    except OSError as error:
        raise BadInput(f"cannot write {target}: {error.strerror}") from error
    return target


def import_requests(caller: Caller, address: GraphAddress, items: Iterable[Item]) -> list[ImportItems]:
    """Return the requests that add those of a file's items that are new to the graph.

    The other items must stay out of the inbox, since some of them were forgotten.
    """
    with access.open_graph(caller.store, address) as graph:
        new = list(_new_items(graph, items))
    return [ImportItems(address, new[start : start + _BATCH_ITEMS]) for start in range(0, len(new), _BATCH_ITEMS)]


def _new_items(graph: StoredGraph, items: Iterable[Item]) -> Iterator[Item]:
    new_entities = set()
    for item in items:
        if graph.has_held(item):
            continue
        if isinstance(item, EntityItem):
            new_entities.add((item.name, item.occurrence))
        # The observations of an entity that was deleted here stay out with it.
        is_orphan = (
            isinstance(item, ObservationItem)
            and (item.name, item.entity_occurrence) not in new_entities
            and not graph.entity_of(item)
        )
        if not is_orphan:
            yield item


def _read_all(caller: Caller, address: GraphAddress) -> Graph:
    with access.open_graph(caller.store, address) as graph:
        return graph.read_all()


def _check_nothing_is_lost(caller: Caller, address: GraphAddress, graph: Graph, target: Path) -> None:
    """Refuse to overwrite a file that has unreadable lines, or items that the graph has never held."""
    in_file, problems = jsonl.read(target, caller.redactor())
    exported = set(items_of(graph))
    if problems or import_requests(caller, address, (item for item in items_of(in_file) if item not in exported)):
        raise BadInput(f"{target} holds things that this graph lacks: import it first, or export to another folder")


def _only_graph_id(caller: Caller) -> int | None:
    with snapshot(caller.store) as db:
        ids = tables.graph_ids(db)
    if len(ids) > 1:
        raise BadInput(f"the store has {len(ids)} graphs: choose one by setting {FILE_VARIABLE} as for the server")
    return ids[0] if ids else None
