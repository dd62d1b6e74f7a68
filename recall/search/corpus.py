"""The memories that one search ranks, laid out so that neighbours in a conversation are adjacent."""

import numpy as np
from numpy.typing import NDArray

from indexer.index.postings import KIND_CODES, THREAD_BITS

Floats = NDArray[np.float32]

_FULL_TERMS = 50
REACH = 3
"""How many turns away a neighbour can be."""


class Field:
    """Arrays here have one entry per slot. Empty slots between threads keep their turns apart."""

    def __init__(self, columns: NDArray[np.void], is_live: NDArray[np.bool_], additions: NDArray[np.intp]) -> None:
        """Each row of `additions` is the place of a topic's earlier addition, and that of its current version.

        An addition is ranked by its own words, with the topic's other additions as its neighbours.
        """
        additions = additions[is_live[additions].all(axis=1)]
        self.places = np.flatnonzero(is_live)
        self.count = len(self.places)
        stands_for = np.arange(len(columns))
        stands_for[additions[:, 0]] = additions[:, 1]
        threads = columns["thread"][stands_for[self.places]]
        order = np.argsort(threads, kind="stable")
        threads = threads[order]
        slots = np.arange(self.count) + REACH * np.cumsum(_changes(threads))
        self.size = (int(slots[-1]) if self.count else 0) + 1 + 2 * REACH
        # Slot 0 is always empty, and takes whatever is outside the field.
        self.slot_of = np.zeros(len(columns), np.intp)
        self.slot_of[self.places[order]] = slots
        self.place_of = np.zeros(self.size, np.intp)
        self.place_of[slots] = self.places[order]
        self.is_filled = self.place_of > 0
        self.shown_as = stands_for[self.place_of]
        """The place of the memory that a hit in each slot is shown as."""
        self.topic_slots = self.slot_of[np.unique(additions)]
        self.kind = columns["kind"][self.place_of]
        self.notes = np.flatnonzero(self.kind == KIND_CODES["note"])
        self.time = columns["time"][self.shown_as]
        self.newness = self.time * 1e-12
        """Tells milliseconds apart, yet years count for less than any real difference in score."""
        self.failed = columns["failed"][self.place_of]
        self.digest = columns["digest"][self.place_of]
        self.length = columns["length"][self.place_of].astype(np.float32)
        self.usual_length = float(self.length.sum()) / max(self.count, 1)
        self.brevity = np.maximum(1 - np.log1p(self.length) / np.float32(np.log1p(_FULL_TERMS)), 0)
        self.brevity[self.notes] = 0
        self.session_starts = slots[_changes(threads >> THREAD_BITS)]
        marks = np.zeros(self.size, np.intp)
        marks[self.session_starts[1:]] = 1
        self.session = np.cumsum(marks)
        self.session_count = len(self.session_starts)
        self.session_length = np.bincount(self.session, self.length).astype(np.float32)

    def best_of_each_topic(self, allowed: NDArray[np.bool_], scores: Floats) -> NDArray[np.bool_]:
        """Return `allowed` with only the best addition of each topic, so that a topic takes one place in a list."""
        slots = self.topic_slots[allowed[self.topic_slots]]
        slots = slots[np.lexsort((-slots, -scores[slots], self.shown_as[slots]))]
        allowed = allowed.copy()
        allowed[slots] = _changes(self.shown_as[slots])
        return allowed

    def extend_to_additions(self, allowed: NDArray[np.bool_]) -> None:
        """Allow a topic's additions exactly where its current version is allowed."""
        allowed[self.topic_slots] = allowed[self.slot_of[self.shown_as[self.topic_slots]]]


def _changes(values: NDArray[np.int64]) -> NDArray[np.bool_]:
    return np.concatenate(([True], values[1:] != values[:-1]))[: len(values)]
