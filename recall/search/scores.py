"""Scores every memory for a query: by its own words, its neighbours', its session's, its meaning and its date."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.index.postings import KIND_CODES
from recall.search.corpus import Corpus, Floats, Mask
from recall.search.periods import Period
from recall.search.weights import Weights

_SPARSE_SHARE = 0.04
"""For a term in fewer than this share of the slots, visiting those is quicker than a pass over all."""


class TermPostings(NamedTuple):
    """The slots that have one term of the query, how often each has it, and how much the term counts."""

    slots: NDArray[np.intp]
    counts: Floats
    weight: float


class Scores:
    """Holds one array over the corpus's slots for each part of a score. `search --explain` shows the parts' names."""

    def __init__(self, corpus: Corpus, weights: Weights) -> None:
        self._corpus, self._weights = corpus, weights
        self._kernel = np.array(weights.neighbour_kernel, np.float32)
        self.parts: dict[str, Floats] = {}
        self.coverage = np.zeros(corpus.size, np.float32)
        """The share of the query's terms, weighted by IDF, that each memory has."""
        self.near_coverage = np.zeros(corpus.size, np.float32)
        """The same share, counting the terms of its neighbours too."""
        self.cosine = np.full(corpus.size, np.nan, np.float32)
        self.abandoned = np.zeros(corpus.size, bool)
        """The memories that were rewound or refused, which lose most of their score."""

    def total(self) -> Floats:
        total = np.zeros(self._corpus.size, np.float32)
        self.parts.pop("abandoned", None)
        for part in self.parts.values():
            total += part
        if self.abandoned.any():
            self.parts["abandoned"] = np.maximum(total, 0) * self.abandoned * np.float32(-self._weights.abandoned_loss)
            total += self.parts["abandoned"]
        return total

    def add_words(self, terms: list[TermPostings]) -> None:
        """Score by BM25 three times: the memory, the memory with its neighbours, and its whole session."""
        corpus, weights = self._corpus, self._weights
        own, near = np.zeros(corpus.size, np.float32), np.zeros(corpus.size, np.float32)
        session = np.zeros(corpus.session_count, np.float32)
        session_norm = self._length_norm(corpus.session_length, corpus.session_length.mean(), weights.session_k1)
        total_idf = 1e-9
        for slots, counts, weight in terms:
            idf = np.float32(weight * inverse_document_frequency(len(slots), corpus.count))
            total_idf += float(idf)
            if not len(slots):
                continue
            frequency = counts / self._length_norm(corpus.length[slots], corpus.average_length, weights.k1)
            own[slots] += idf * frequency / (frequency + 1)
            self.coverage[slots] += idf
            reached, spread = self._spread_from(slots, frequency)
            self.near_coverage[reached] += idf * (spread > 0)
            near[reached] += idf * spread / (spread + weights.k1)
            session_counts = np.bincount(corpus.session[slots], counts, corpus.session_count)
            session_idf = weight * inverse_document_frequency(
                int(np.count_nonzero(session_counts)), corpus.session_count
            )
            session += session_idf * session_counts / (session_counts + session_norm)
        self.coverage /= total_idf
        self.near_coverage /= total_idf
        own = _normalised(own)
        self.parts["words"] = weights.words * own
        self.parts["neighbours"] = weights.neighbours * self._own_for_notes(_normalised(near * corpus.is_filled), own)
        self.parts["session"] = weights.session * self._own_for_notes(corpus.by_slot(_normalised(session)), own)
        is_routine = (corpus.kind == KIND_CODES["action"]) & ~corpus.failed
        self.parts["routine"] = np.float32(-weights.routine_action) * is_routine * self.parts["neighbours"]

    def add_brevity_penalty(self) -> None:
        """Lower the score of short turns, since a few words seldom answer a question, however well they match."""
        self.parts["brevity"] = penalty = self.parts["neighbours"].copy()
        penalty *= -self._weights.brevity * self._corpus.brevity * (self.coverage < 0.99)

    def add_meaning(self, cosines: Floats) -> None:
        """Score by how far each cosine is above the mean. `cosines` is in the order of `Corpus.seqs`."""
        corpus, weights = self._corpus, self._weights
        self.cosine[corpus.slots] = cosines
        known = cosines[~np.isnan(cosines)]
        if not len(known):
            return
        mean = float(known.mean())
        own = np.asarray(np.maximum(self.cosine - mean, 0) / max(float(known.max()) - mean, 0.2), np.float32)
        # What has no vector yet is judged by its words, or the newest memories would always lose.
        unknown = np.flatnonzero(np.isnan(own))
        own[unknown] = self.coverage[unknown] * self.parts["words"][unknown] / weights.words
        squared = np.square(own)
        self.parts["meaning"] = meaning = self._own_for_notes(_normalised(self._spread_to_neighbours(squared)), squared)
        meaning *= weights.neighbours_meaning
        meaning += weights.meaning * own
        meaning += weights.session_meaning * corpus.by_slot(np.maximum.reduceat(own, corpus.session_starts))

    def add_period(self, period: Period) -> Mask:
        """Score by nearness to a period, and return a mask of the memories within it.

        People speak of things after they happen, so the score decays more slowly after the period than before it.
        """
        time, days_off = self._corpus.time, np.full(self._corpus.size, np.inf)
        for start, end in period.spans:
            days_off = np.minimum(days_off, np.maximum(np.maximum(4 * (start - time), time - end), 0) / 86400)
        nearness = np.exp(-days_off / self._weights.period_decay_days).astype(np.float32)
        self.parts["period"] = self._weights.period * nearness
        return np.asarray(days_off == 0)

    def _own_for_notes(self, context: Floats, own: Floats) -> Floats:
        """Return `context` with each note raised to its own score, since a note has no conversation around it."""
        notes = self._corpus.note_slots
        context[notes] = np.maximum(context[notes], own[notes])
        return context

    def _spread_to_neighbours(self, values: Floats) -> Floats:
        return np.convolve(values, self._kernel, "same")

    def _spread_from(self, slots: NDArray[np.intp], values: Floats) -> tuple[NDArray[np.intp] | slice, Floats]:
        """Spread the values of some slots to their neighbours. Return an index of the slots reached, and their values.

        The index may repeat a slot. NumPy's `+=` adds to such a slot only once, which is what is wanted.
        """
        spread = np.zeros(self._corpus.size, np.float32)
        if len(slots) > self._corpus.size * _SPARSE_SHARE:
            spread[slots] = values
            return slice(None), self._spread_to_neighbours(spread)
        around = (np.arange(len(self._kernel)) - len(self._kernel) // 2)[:, None] + slots
        for neighbours, weight in zip(around, self._kernel, strict=True):
            spread[neighbours] += weight * values
        return around.ravel(), spread[around.ravel()]

    def _length_norm(self, lengths: Floats, average: float, k1: float) -> Floats:
        b = self._weights.b
        return (k1 * (1 - b + b * lengths / max(average, 1))).astype(np.float32)


def inverse_document_frequency(document_frequency: int, documents: int) -> float:
    return float(np.log1p((documents - document_frequency + 0.5) / (document_frequency + 0.5)))


def _normalised(values: Floats) -> Floats:
    """Return the values scaled so that the largest is 1."""
    return values / max(float(values.max()), 1e-9)
