"""The vector file, which has one row for each `seq` and one byte for each dimension. All windows map it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from indexer.index.tables import VectorState
from logs.durable import sync_file
from logs.in_use import BLOCKS_REMOVAL, remove_file
from logs.signature import FileSignature, file_signature

FILE_PREFIX = "vectors-"
_ROWS_PER_BLOCK = 2048


class VectorFile:
    def __init__(self, index: Path, state: VectorState) -> None:
        self._path = index / state.file
        self._row = np.dtype([("scale", "<f4"), ("steps", "i1", (state.dimensions,))])
        self._mapped = np.zeros(0, self._row)
        self._identity = (0, 0)

    def write(self, seqs: Sequence[int], vectors: NDArray[np.float32]) -> None:
        """Store the vectors of these memories, each quantised to a scale and a byte for each dimension."""
        rows = np.zeros(len(seqs), self._row)
        rows["scale"] = np.maximum(np.abs(vectors).max(axis=1, initial=0), 1e-9) / 127
        rows["steps"] = np.rint(vectors / rows["scale"][:, None])
        self._path.parent.mkdir(exist_ok=True)
        self._path.touch()
        self._put(seqs, rows, durably=False)

    def blank(self, seqs: Sequence[int]) -> None:
        """Overwrite the vectors of these memories with zeros, durably."""
        count = len(self._rows())
        if present := [seq for seq in seqs if seq < count]:
            self._put(present, np.zeros(len(present), self._row), durably=True)

    def similarities(self, query: NDArray[np.float32], places: NDArray[np.intp]) -> NDArray[np.float32]:
        """Return the query's cosine with each memory in `places`, which must be sorted, or NaN if it has no vector."""
        rows = self._rows()
        cosines = np.full(len(places), np.nan, np.float32)
        places = places[: np.searchsorted(places, len(rows))]
        # Widened a block at a time, the rows are still in the processor's cache when they are multiplied.
        for start in range(0, len(places), _ROWS_PER_BLOCK):
            block = places[start : start + _ROWS_PER_BLOCK]
            is_dense = 2 * len(block) > block[-1] - block[0]
            steps = rows["steps"][block[0] : block[-1] + 1] if is_dense else rows["steps"][block]
            products = np.vecdot(steps.astype(np.float32), query)
            cosines[start : start + len(block)] = products[block - block[0]] if is_dense else products
        scales = rows["scale"][places]
        cosines[: len(places)] *= np.where((scales > 0) & (scales < 0.01), scales, np.nan)
        return cosines

    def first_damaged(self, seqs: Sequence[int]) -> int | None:
        """Return the first of these memories whose row is missing or is not a unit vector."""
        rows = self._rows()
        for start in range(0, len(seqs), _ROWS_PER_BLOCK):
            block = np.array(seqs[start : start + _ROWS_PER_BLOCK])
            present = rows[block[block < len(rows)]]
            with np.errstate(all="ignore"):
                lengths = np.linalg.norm(present["steps"].astype(np.float32), axis=1) * present["scale"]
                is_valid = np.append(np.abs(lengths - 1) < 0.1, len(present) == len(block))
            if not is_valid.all():
                return int(block[np.argmin(is_valid)])
        return None

    def signature(self) -> FileSignature | None:
        return file_signature(self._path)

    def _rows(self) -> NDArray[np.void]:
        # The size is checked on each use: touching a mapping past its file's end kills the process.
        found = self.signature()
        if (identity := (found.inode, found.size) if found else (0, 0)) != self._identity:
            count = identity[1] // self._row.itemsize
            mapped = np.memmap(self._path, self._row, "r", shape=count) if count else np.zeros(0, self._row)
            if BLOCKS_REMOVAL:
                return np.asarray(mapped)
            self._mapped, self._identity = np.asarray(mapped), identity
        return self._mapped

    def _put(self, seqs: Sequence[int], rows: NDArray[np.void], *, durably: bool) -> None:
        with self._path.open("r+b") as file:
            for seq, row in zip(seqs, rows, strict=True):
                file.seek(seq * self._row.itemsize)
                file.write(row.tobytes())
            if durably:
                file.flush()
                sync_file(file.fileno())


def remove_other_vector_files(index: Path, state: VectorState | None) -> None:
    """Delete the vectors of an earlier model or an earlier database, which erasure would not reach."""
    for path in index.glob(f"{FILE_PREFIX}*"):
        if state is None or path.name != state.file:
            remove_file(path)
