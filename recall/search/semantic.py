"""Compares a query's embedding with the memories'. The model is loaded when there first are vectors to compare."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from indexer.index.embedder import QueryEmbedder
from indexer.index.mapped_model import find_copy
from indexer.index.tables import VectorState, read_vector_state
from indexer.index.vectors import VectorFile
from logs.signature import file_signature
from logs.store import Store
from recall.search.corpus import Floats

_WORTH_TWO_THREADS = 30_000


class SemanticScorer:
    def __init__(self, index_folder: Path) -> None:
        self._index_folder = index_folder
        self._worker = ThreadPoolExecutor(1, "semantic")
        self._second_worker = ThreadPoolExecutor(1, "semantic-2")
        self._loaded: tuple[object, QueryEmbedder, VectorFile] | None = None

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
        self._loaded = None

    def _cosines(self, state: VectorState, text: str, seqs: NDArray[np.intp]) -> Floats:
        copy = find_copy(Store(self._index_folder.parent).models, state.network)
        key = (state.network, state.file, copy, file_signature(state.tokenizer))
        if self._loaded is None or self._loaded[0] != key:
            self._loaded = None
            embedder = QueryEmbedder(state.network, state.tokenizer, copy)
            self._loaded = (key, embedder, VectorFile(self._index_folder, state))
        _, embedder, vectors = self._loaded
        query = embedder.embed(text)
        if len(seqs) < _WORTH_TWO_THREADS:
            return vectors.similarities(query, seqs)
        first, second = np.array_split(seqs, 2)
        of_second = self._second_worker.submit(vectors.similarities, query, second)
        return np.concatenate((vectors.similarities(query, first), of_second.result()))
