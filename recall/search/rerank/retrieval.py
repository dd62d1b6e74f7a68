"""The outcome of a search's first stage, which the passage ranker starts from."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from logs.memory import Memory
from recall.search.candidates import OVERFETCH, Ranking, without_duplicates
from recall.search.corpus import Floats, Mask, highest
from recall.search.loading import MemoryReader
from recall.search.scores import inverse_document_frequency

Slots = NDArray[np.intp]

BEST_MATCHES = 200
"""The most matches that the later stages look at."""


class Retrieval:
    """One query's first-stage scores. Arrays have one entry for each slot of `corpus`."""

    def __init__(
        self, ranking: Ranking, filtered: Mask, allowed: Mask, reader: MemoryReader, warnings: list[str]
    ) -> None:
        self.ranking, self.reader, self.warnings = ranking, reader, warnings
        self.query, self.corpus = ranking.query, ranking.corpus
        self.total = ranking.scores.total()
        self.filtered = filtered & self.corpus.is_filled
        """The memories that pass the search's filters."""
        self.allowed = allowed & self.corpus.is_filled
        """Those of them that the caller has not excluded."""
        self.readable = self.corpus.best_of_each_topic(self.allowed, self.total)
        """The same, but with only the best addition of each topic, since reading one gives the whole topic."""
        self.terms = ranking.lookup.found_terms()
        self.term_weights = np.array([term.weight * self.idf(len(term.slots)) for term in self.terms.values()])

    def idf(self, frequency: int) -> float:
        """Return the inverse document frequency of a term that this many memories have."""
        return inverse_document_frequency(frequency, self.corpus.count)

    def memories(self, slots: Slots) -> list[Memory | None]:
        """Return the memory in each slot, or None where the reader may not see it."""
        seqs, matched_seqs = self.corpus.shown_as[slots].tolist(), self.corpus.seq_of[slots].tolist()
        return self.reader.read(list(zip(seqs, matched_seqs, strict=True)))

    def read(self, slots: Slots) -> list[tuple[int, Memory]]:
        """Return the memories in these slots, each with its slot."""
        return [(slot, memory) for slot, memory in zip(slots.tolist(), self.memories(slots), strict=True) if memory]

    def has_terms(self, slots: Slots) -> Mask:
        """Return which of the query's terms each memory has: a row for each slot and a column for each term."""
        return self._term_table[:, slots].T

    @cached_property
    def _term_table(self) -> Mask:
        table = np.zeros((len(self.terms), self.corpus.size), bool)
        for row, term in zip(table, self.terms.values(), strict=True):
            row[term.slots] = True
        return table

    def best_matches(self, count: int = BEST_MATCHES) -> Slots:
        """Return the slots with the highest scores, best first. Of memories with the same text, only one is kept."""
        return self._best_matches[:count]

    @cached_property
    def _best_matches(self) -> Slots:
        return self.best_of(self.total, self.ranking.eligible & self.readable, BEST_MATCHES)

    def best_of(self, scores: Floats, is_wanted: Mask, count: int) -> Slots:
        """Return the `count` wanted slots with the highest scores, best first, without repeated texts."""
        slots = highest(scores, is_wanted, OVERFETCH * count)
        return self.distinct(slots[np.argsort(-(scores[slots] + self.corpus.time_tiebreak[slots]))])[:count]

    def distinct(self, slots: Slots) -> Slots:
        """Return the slots without those whose text an earlier one has."""
        return without_duplicates(slots, self.corpus.digest)
