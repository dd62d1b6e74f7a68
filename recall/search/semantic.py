"""Compares a query's embedding with the memories'. The model is loaded when there first are vectors to compare."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from indexer.index.embedder import Embedder
from indexer.index.tables import VectorState, read_vector_state
from indexer.index.vectors import VectorFile
from recall.search.corpus import Floats

_WORTH_TWO_THREADS = 30_000


class SemanticScorer:
    def __init__(self, index_folder: Path) -> None:
        self._index_folder = index_folder
        self._worker = ThreadPoolExecutor(1, "semantic")
        self._second_worker = ThreadPoolExecutor(1, "semantic-2")
        self._loaded: tuple[tuple[str, str], Embedder, VectorFile] | None = None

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
        if self._loaded is None or self._loaded[0] != (state.network, state.file):
            embedder = Embedder(state.network, state.tokenizer)
            self._loaded = ((state.network, state.file), embedder, VectorFile(self._index_folder, state))
        _, embedder, vectors = self._loaded
        query = embedder.embed(text)
        if len(seqs) < _WORTH_TWO_THREADS:
            return vectors.similarities(query, seqs)
        first, second = np.array_split(seqs, 2)
        of_second = self._second_worker.submit(vectors.similarities, query, second)
        return np.concatenate((vectors.similarities(query, first), of_second.result()))
