"""The semantic side of a search. The model is loaded the first time that there are vectors to compare."""

from pathlib import Path
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from indexer.index.embedder import Embedder
from indexer.index.vector_state import read_state
from indexer.index.vectors import VectorFile
from logs.settings import Settings
from recall.search.field import Floats


class Meaning:
    def __init__(self, index: Path) -> None:
        self._index = index
        self._loaded: tuple[tuple[str, str], Embedder, VectorFile] | None = None

    def cosines(self, db: Connection, settings: Settings, text: str, places: NDArray[np.intp]) -> Floats | None:
        """None when search is by keyword only. Raises `ModelUnavailable` if the model's files are gone."""
        state = read_state(db)
        if settings.embedder == "off" or state is None or not state.reached:
            return None
        if self._loaded is None or self._loaded[0] != (state.network, state.file):
            embedder = Embedder(state.network, state.tokenizer)
            self._loaded = ((state.network, state.file), embedder, VectorFile(self._index, state))
        _, embedder, vectors = self._loaded
        return vectors.similarities(embedder.embed(text), places)
