"""The memories that one search ranks, laid out so that neighbours in a conversation are adjacent."""

from collections.abc import Collection
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.index.postings import KIND_CODES, THREAD_BITS, code_of
from indexer.index.view import IndexView
from logs.db import memory_log, topics

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

_FULL_LENGTH_TERMS = 50
_NEIGHBOUR_TURNS = 3
"""How many turns away a neighbour can be. `Weights.neighbour_kernel` has this many entries on each side."""


def distinct(values: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return each value once, in order. Without an option, `np.unique` first spends 10 ms importing `numpy.ma`."""
    return np.unique(values, return_index=True)[0]


class Corpus:
    """Each array has one entry for each slot, and a slot holds one memory or is empty.

    The turns of a thread take consecutive slots, so one convolution scores every turn's neighbours.
    Empty slots between threads keep their turns apart.
    """

    def __init__(self, columns: NDArray[np.void], is_included: Mask, additions: NDArray[np.intp]) -> None:
        """`columns` and `is_included` are indexed by `seq`.

        Each row of `additions` is the `seq` of an earlier addition to a topic, and that of the topic's current version.
        An addition is ranked by its own words, with the topic's other additions as its neighbours.
        """
        additions = additions[is_included[additions].all(axis=1)]
        self.seqs = np.flatnonzero(is_included)
        self.count = len(self.seqs)
        shown_as = np.arange(len(columns))
        shown_as[additions[:, 0]] = additions[:, 1]
        threads = columns["thread"][shown_as[self.seqs]]
        order = np.argsort(threads, kind="stable")
        threads = threads[order]
        slots = np.arange(self.count) + _NEIGHBOUR_TURNS * np.cumsum(_run_starts(threads))
        self.size = (int(slots[-1]) if self.count else 0) + 1 + 2 * _NEIGHBOUR_TURNS
        self.slot_of = np.zeros(len(columns), np.intp)
        """The slot of each `seq`. Every memory outside the corpus maps to slot 0, which is always empty."""
        self.slot_of[self.seqs[order]] = slots
        self.slots = self.slot_of[self.seqs]
        self.seq_of = np.zeros(self.size, np.intp)
        self.seq_of[slots] = self.seqs[order]
        self.is_filled = self.seq_of > 0
        self.shown_as = shown_as[self.seq_of]
        """The `seq` of the memory that a hit in each slot is shown as: itself, or its topic's current version."""
        self.topic_slots = self.slot_of[distinct(additions)]
        self.kind = columns["kind"][self.seq_of]
        self.note_slots = np.flatnonzero(self.kind == KIND_CODES["note"])
        self.time = columns["time"][self.shown_as]
        self.written_time = columns["time"][self.seq_of]
        """The same as `time`, except that an addition to a topic has its own."""
        self.time_tiebreak = self.time * 1e-12
        """Large enough to tell milliseconds apart, yet years count for less than any real difference in score."""
        self.failed = columns["failed"][self.seq_of]
        self.digest = columns["digest"][self.seq_of]
        self.length = columns["length"][self.seq_of].astype(np.float32)
        self.average_length = float(self.length.sum()) / max(self.count, 1)
        self.brevity = np.maximum(1 - np.log1p(self.length) / np.float32(np.log1p(_FULL_LENGTH_TERMS)), 0)
        self.brevity[self.note_slots] = 0
        self.session_starts = slots[_run_starts(threads >> THREAD_BITS)]
        starts_session = np.zeros(self.size, np.intp)
        starts_session[self.session_starts[1:]] = 1
        self.session = np.cumsum(starts_session)
        self._session_sizes = np.bincount(self.session)
        self.session_count = len(self.session_starts)
        self.session_length = np.bincount(self.session, self.length).astype(np.float32)

    def mask_of(self, seqs: list[int] | NDArray[np.intp]) -> Mask:
        """Return a mask that is set in the slots of these memories."""
        mask = np.zeros(self.size, bool)
        mask[self.slot_of[seqs]] = True
        return mask

    def by_slot(self, of_session: Floats) -> Floats:
        """Return each session's value in all of its slots."""
        return np.repeat(of_session, self._session_sizes)

    def best_of_each_topic(self, allowed: Mask, scores: Floats) -> Mask:
        """Return `allowed` with only the best addition of each topic, so that a topic is listed once."""
        slots = self.topic_slots[allowed[self.topic_slots]]
        slots = slots[np.lexsort((-slots, -scores[slots], self.shown_as[slots]))]
        allowed = allowed.copy()
        allowed[slots] = _run_starts(self.shown_as[slots])
        return allowed

    def extend_to_additions(self, allowed: Mask) -> None:
        """Allow a topic's additions exactly where its current version is allowed."""
        allowed[self.topic_slots] = allowed[self.slot_of[self.shown_as[self.topic_slots]]]


class _NotCurrent(NamedTuple):
    """What the index holds that is not current, as of one revision of the database."""

    revision: int
    seqs: NDArray[np.intp]
    additions: NDArray[np.intp]
    """Each row is an earlier addition that its topic still shows, and the topic's current version."""


class CorpusCache:
    """Keeps the last corpus, since laying one out takes longer than searching it."""

    def __init__(self, index: IndexView) -> None:
        self._index = index
        self._not_current: _NotCurrent | None = None
        self._last: tuple[object, Corpus] | None = None

    def corpus(self, db: Connection, folders: Collection[str] | None, left_out: Collection[int]) -> Corpus:
        """Return the current memories of some folders, or of all, without those whose `seq` is in `left_out`."""
        revision, left_out_seqs = memory_log.revision(db), sorted(left_out)
        if self._not_current is None or self._not_current.revision != revision:
            additions = np.array(list(topics.earlier_additions(db).items()), np.intp).reshape(-1, 2)
            self._not_current = _NotCurrent(revision, np.array(memory_log.unsearchable_seqs(db), np.intp), additions)
        key = (self._index.generation, folders, revision, left_out_seqs)
        if self._last is None or self._last[0] != key:
            columns, additions = self._index.columns, self._not_current.additions
            is_included = columns["kind"] > 0
            is_addition_indexed = is_included[additions[:, 0]]
            is_included[self._not_current.seqs] = False
            is_included[left_out_seqs] = False
            # An addition is searched if its topic's current version is, unless it is left out itself.
            is_included[additions[:, 0]] = is_addition_indexed & is_included[additions[:, 1]]
            is_included[left_out_seqs] = False
            if folders is not None:
                is_included &= np.isin(columns["project"], [code_of(folder) for folder in folders])
            self._last = (key, Corpus(columns, is_included, additions))
        return self._last[1]


def highest(values: Floats, is_wanted: Mask, count: int) -> NDArray[np.intp]:
    """Return the wanted slots that have the `count` highest values, in no order and with all that tie for last."""
    # The unwanted slots are dropped and not zeroed, because `partition` is many times slower among equal values.
    slots = np.flatnonzero(is_wanted)
    if count >= len(slots):
        return slots
    wanted = values[slots]
    return np.compress(wanted >= np.partition(wanted, -count)[-count], slots)


def _run_starts(values: NDArray[np.int64]) -> Mask:
    """Return a mask of the values that differ from the one before them."""
    return np.concatenate(([True], values[1:] != values[:-1]))[: len(values)]
