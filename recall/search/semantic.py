"""Compares a query's embedding with the memories'. The leader embeds the query if it can, and else this process."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from indexer.index.embedder import QueryEmbedder
from indexer.index.leader_queries import QueryClient
from indexer.index.tables import VectorState, read_vector_state
from indexer.index.tokens import MAX_CHARS
from indexer.index.vectors import VectorFile
from leader.probe import is_locked
from leader.stamp import LOCK_FILE
from logs.store import Store
from recall.search.corpus import Floats

_WORTH_TWO_THREADS = 30_000


class SemanticScorer:
    def __init__(self, index_folder: Path) -> None:
        self._index_folder = index_folder
        self._worker = ThreadPoolExecutor(1, "semantic")
        self._second_worker = ThreadPoolExecutor(1, "semantic-2")
        store = Store(index_folder.parent)
        self._leader, self._own_model = QueryClient(store.query_endpoint), QueryEmbedder(store.models)
        self._leader_lock = store.home / LOCK_FILE
        self._vectors: tuple[str, VectorFile] | None = None

    def start(self, db: Connection, text: str, seqs: NDArray[np.intp]) -> Future[Floats] | None:
        """Start to compute each memory's cosine on another thread. Return None if nothing is embedded yet."""
        state = read_vector_state(db)
        if state is None or not state.reached:
            return None
        return self._worker.submit(self._cosines, state, text, seqs)

    def close(self) -> None:
        """End the threads, and release the model and the vector file."""
        self._worker.shutdown()
        self._second_worker.shutdown()
        self._leader.close()
        self._own_model.unload()
        self._vectors = None

    def _embed(self, state: VectorState, text: str) -> Floats:
        query = self._leader.embed(state.network, state.tokenizer, text) if is_locked(self._leader_lock) else None
        if query is None:
            return self._own_model.embed(state.network, state.tokenizer, text)
        self._own_model.unload()
        return query

    def _cosines(self, state: VectorState, text: str, seqs: NDArray[np.intp]) -> Floats:
        if self._vectors is None or self._vectors[0] != state.file:
            self._vectors = (state.file, VectorFile(self._index_folder, state))
        vectors, query = self._vectors[1], self._embed(state, text[:MAX_CHARS])
        if len(seqs) < _WORTH_TWO_THREADS:
            return vectors.similarities(query, seqs)
        first, second = np.array_split(seqs, 2)
        of_second = self._second_worker.submit(vectors.similarities, query, second)
        return np.concatenate((vectors.similarities(query, first), of_second.result()))
