"""Importing and exporting the reference server's `memory.jsonl`.

Both use the graph that `serve` would: the one that MEMORY_FILE_PATH names, else the default graph.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from indexer.graph import jsonl
from indexer.graph.model import Address, Fact, Graph, Link, Merge, Node, Piece, pieces_of
from indexer.graph.tables import GraphRows, graphs_in
from logs.db.connection import snapshot
from logs.durable import write_durably
from logs.errors import BadInput
from recall.service.caller import Caller
from recall.service.graph import access
from recall.service.leader_client import LeaderClient

FILE_NAME = "memory.jsonl"

# Other windows' writes wait behind each request.
_BATCH = 1000


def import_graph(caller: Caller, leader: LeaderClient, path: Path) -> dict[str, Any]:
    """Add the file to the graph that MEMORY_FILE_PATH names, else to the default graph. Safe to repeat.

    Returns how many `entities`, `observations` and `relations` were added, and their sum as `imported`; how many
    were `known`, being there already or deleted here; and `problems`, one message for each line left out.
    """
    caller.check_recorded("nothing was imported")
    graph, problems = jsonl.read(path, caller.redactor())
    added: Counter[type] = Counter()
    for request in merges(caller, access.address_of(caller), pieces_of(graph)):
        added.update(type(request.pieces[number]) for number in leader.ask(request)["new"])
    counts = {"entities": added[Node], "observations": added[Fact], "relations": added[Link]}
    known = sum(1 for _ in pieces_of(graph)) - added.total()
    return counts | {"imported": added.total(), "known": known, "problems": problems}


def export_graph(caller: Caller, folder: Path) -> Path | None:
    """Write `memory.jsonl` in the folder, or return None if there is no graph.

    The graph is the one that MEMORY_FILE_PATH names, else the default graph or, if that is empty, the store's only one.
    """
    target, address, followed = folder / FILE_NAME, access.address_of(caller), access.chosen_file()
    if followed == target.resolve():
        raise BadInput(f"{target} is {access.VARIABLE}, which is never written: export to another folder")
    with access.reading(caller.store, address) as rows:
        graph = rows.whole()
    if graph == Graph() and not followed and (other := _only_graph(caller)) is not None:
        address = msgspec.structs.replace(address, graph=other)
        with access.reading(caller.store, address) as rows:
            graph = rows.whole()
    if graph == Graph():
        return None
    # No leader may have applied a new rule yet.
    redactor = caller.redactor()
    graph = msgspec.convert(redactor.deep(msgspec.to_builtins(graph)), Graph)
    if target.exists():
        (present, problems), ours = jsonl.read(target, redactor), set(pieces_of(graph))
        if problems or merges(caller, address, (piece for piece in pieces_of(present) if piece not in ours)):
            raise BadInput(f"{target} holds things that this graph lacks: import it first, or export to another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_durably(target, jsonl.written(graph))
    except OSError as error:
        raise BadInput(f"cannot write {target}: {error.strerror}") from error
    return target


def merges(caller: Caller, address: Address, pieces: Iterable[Piece]) -> list[Merge]:
    """Requests for what is new in a file. The rest stays out of the inbox, since some of it was forgotten."""
    with access.reading(caller.store, address) as rows:
        new = list(_new_pieces(rows, pieces))
    return [Merge(address=address, pieces=new[start : start + _BATCH]) for start in range(0, len(new), _BATCH)]


def _new_pieces(rows: GraphRows, pieces: Iterable[Piece]) -> Iterator[Piece]:
    arriving = set()
    for piece in pieces:
        if rows.has_held(piece):
            continue
        if isinstance(piece, Node):
            arriving.add((piece.name, piece.copy))
        # What is said of an entity that was deleted here stays out with it.
        if not isinstance(piece, Fact) or (piece.name, piece.namesake) in arriving or rows.entity_of(piece):
            yield piece


def _only_graph(caller: Caller) -> int | None:
    with snapshot(caller.store) as db:
        graphs = graphs_in(db)
    if len(graphs) > 1:
        raise BadInput(f"the store has {len(graphs)} graphs: choose one by setting {access.VARIABLE} as for the server")
    return graphs[0] if graphs else None
