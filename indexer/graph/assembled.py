"""Puts a graph's notes together into entities and relations, and keeps the result between a window's calls."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from indexer.graph.model import Entity, Graph, GraphAddress, Relation
from indexer.graph.tables import GraphChange, GraphRow, GraphRows, changed_since, last_change, sources_column


class AssembledGraph:
    """Its methods return copies, which later changes leave as they are."""

    def __init__(self, rows: Iterable[GraphRow] = ()) -> None:
        # An entity and its observations are kept under the `sources` column of those observations.
        self._entities: dict[str | None, tuple[str, str]] = {}
        self._observations: dict[str | None, dict[str, str]] = defaultdict(dict)
        self._relations: dict[str, Relation] = {}
        self._lowered: dict[str | None, str] = {}
        """All the text of each entity that has not changed since the last search."""
        for row in rows:
            self.append(row)

    def append(self, row: GraphRow) -> None:
        """Add a note that comes after all the others."""
        if row.details.name is not None:
            self._entities[sources_column(row.id)] = (row.details.name, row.details.entity_type)
        elif row.details.start is not None:
            self._relations[row.id] = row.relation
        else:
            self._observations[row.sources][row.id] = row.content
            self._lowered.pop(row.sources, None)

    def remove(self, row: GraphRow) -> None:
        if row.details.name is not None:
            del self._entities[key := sources_column(row.id)]
            self._lowered.pop(key, None)
        elif row.details.start is not None:
            del self._relations[row.id]
        else:
            del self._observations[row.sources][row.id]
            self._lowered.pop(row.sources, None)

    def whole(self) -> Graph:
        return Graph([self._entity(key) for key in self._entities], list(self._relations.values()))

    def search(self, query: str) -> Graph:
        """Return the entities whose name, type or an observation contains the query, with their relations."""
        # lower(), not casefold(): in JavaScript "ss" does not find "ß".
        query, lowered = query.lower(), self._lowered
        found = [key for key in self._entities if query in (lowered.get(key) or self._lower(key))]
        if "\n" in query:
            # It may have matched across two of the joined texts.
            found = [key for key in found if any(query in text.lower() for text in self._texts(key))]
        names = {self._entities[key][0] for key in found}
        relations = [each for each in self._relations.values() if each.start in names or each.end in names]
        return Graph([self._entity(key) for key in found], relations)

    def _entity(self, key: str | None) -> Entity:
        return Entity(*self._entities[key], list(self._observations[key].values()))

    def _texts(self, key: str | None) -> tuple[str, ...]:
        return (*self._entities[key], *self._observations[key].values())

    def _lower(self, key: str | None) -> str:
        text = self._lowered[key] = "\n".join(self._texts(key)).lower()
        return text


class GraphCache:
    """The graph that was read last. After a write, only the notes that it changed are read again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._address: GraphAddress | None = None
        self._change: GraphChange | None = None
        self._rows: dict[int, GraphRow] = {}
        self._last: GraphRow | None = None
        self._graph = AssembledGraph()

    @contextmanager
    def current(self, stored: GraphRows) -> Iterator[AssembledGraph]:
        """Yield the graph as the snapshot of `stored` has it."""
        with self._lock:
            # If the update fails halfway, the next call starts afresh.
            before, self._change = self._change, None
            seqs = changed_since(stored.db, before) if before and stored.address == self._address else None
            if seqs is None:
                self._assemble(stored.all_rows())
            elif seqs:
                self._replace(seqs, stored.rows_at(seqs))
            self._address, self._change = stored.address, last_change(stored.db)
            yield self._graph

    def _assemble(self, rows: list[GraphRow]) -> None:
        self._rows = {row.seq: row for row in rows}
        self._graph, self._last = AssembledGraph(rows), rows[-1] if rows else None

    def _replace(self, seqs: set[int], rows: list[GraphRow]) -> None:
        for seq in seqs & self._rows.keys():
            self._graph.remove(self._rows.pop(seq))
        # A note that was altered or imported can belong among the earlier ones.
        if rows and self._last and rows[0].place <= self._last.place:
            self._assemble(sorted([*self._rows.values(), *rows]))
            return
        for row in rows:
            self._graph.append(row)
            self._rows[row.seq] = self._last = row
