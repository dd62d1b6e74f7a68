"""The semantic side of a search. The model is loaded the first time that there are vectors to compare."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from indexer.index.embedder import Embedder
from indexer.index.vector_state import VectorState, read_state
from indexer.index.vectors import VectorFile
from logs.settings import Settings
from recall.search.corpus import Floats


class Meaning:
    def __init__(self, index: Path) -> None:
        self._index = index
        self._worker = ThreadPoolExecutor(1, "meaning")
        self._loaded: tuple[tuple[str, str], Embedder, VectorFile] | None = None

    def begin(self, db: Connection, settings: Settings, text: str, places: NDArray[np.intp]) -> Future[Floats] | None:
        """The cosines, worked out on another core while the words are scored. None when search is by keyword only."""
        state = read_state(db)
        if settings.embedder == "off" or state is None or not state.reached:
            return None
        return self._worker.submit(self._cosines, state, text, places)

    def _cosines(self, state: VectorState, text: str, places: NDArray[np.intp]) -> Floats:
        if self._loaded is None or self._loaded[0] != (state.network, state.file):
            embedder = Embedder(state.network, state.tokenizer)
            self._loaded = ((state.network, state.file), embedder, VectorFile(self._index, state))
        _, embedder, vectors = self._loaded
        return vectors.similarities(embedder.embed(text), places)
