"""Scores a corpus for one query, and picks the candidates that are worth loading from the database."""

import math
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from indexer.index.analysis import terms
from indexer.index.postings import KIND_CODES
from indexer.index.view import IndexView
from logs.db import mentions
from recall.search.corpus import Corpus, Floats, Mask, highest
from recall.search.hit import Hit
from recall.search.lookup import TermLookup
from recall.search.query import Query
from recall.search.scores import Scores
from recall.search.weights import Weights

_MIN_COSINE = 0.25
_MIN_TERMS_OF_A_QUESTION = 3
_FULL_COVERAGE = 0.999
OVERFETCH = 10
"""How many slots are sorted for each candidate wanted, since many turn out to be duplicates."""
_SESSIONS_REPRESENTED = 10
_TURNS_AFTER_FAILURE = 2


class Ranking:
    """Scores the query's words and period at construction. The `add_` methods add further parts."""

    def __init__(
        self, index: IndexView, corpus: Corpus, query: Query, weights: Weights, *, dedupe_across_sessions: bool
    ) -> None:
        self._index, self.corpus, self.query, self._weights = index, corpus, query, weights
        self._dedupe_across_sessions = dedupe_across_sessions
        self.has_more = False
        """Whether the last call of `best` left candidates out."""
        self.lookup = TermLookup(index, corpus, query, weights)
        self.scores = scores = Scores(corpus, weights)
        scores.add_words(self.lookup.postings)
        self.eligible = scores.coverage > 0
        """The memories that match the query at all."""
        # A question is often answered in other words, by the next turn. A lookup of a word or two is not.
        known_terms = sum(len(postings.slots) > 0 for postings in self.lookup.postings)
        if known_terms >= _MIN_TERMS_OF_A_QUESTION and len(query.text.split()) > 3:
            self.eligible |= scores.near_coverage > 0
            scores.add_brevity_penalty()
        if query.period:
            within = scores.add_period(query.period)
            if query.time_terms.issuperset(query.terms) or not self.eligible.any():
                self.eligible |= within

    def add_meaning(self, cosines: Floats) -> None:
        self.scores.add_meaning(cosines)
        self.eligible |= self.scores.cosine >= _MIN_COSINE

    def add_mentions(self, db: Connection) -> None:
        """Raise every note that mentions a file, an identifier or a keyword that the query has."""
        if not len(self.corpus.note_slots):
            return
        bonus = np.zeros(self.corpus.size, np.float32)
        for name in self.query.possible_mentions:
            is_named = name in self.query.code_mentions or name == mentions.canonical(self.query.text)
            weight = self._weights.named_mention if is_named else self._weights.keyword_mention
            slots = self.corpus.slot_of[mentions.notes_naming(db, name)]
            bonus[slots] = np.maximum(bonus[slots], weight)
        self._add_part("entities", bonus)

    def add_edits(self, seqs: list[int]) -> None:
        """Raise these edits of the file that the search is filtered by."""
        if seqs:
            self._add_part("file", self.corpus.mask_of(seqs) * np.float32(self._weights.file_edit))

    def add_answers(self, bonus: Floats) -> None:
        """Raise the memories whose passages the reranker found to answer the query."""
        self._add_part("answer", bonus)

    def admit_all(self) -> None:
        """Make every memory a candidate, so that filters without a query list the newest first."""
        self._add_part("listed", np.full(self.corpus.size, 0.01, np.float32))

    def with_phrase_words(self) -> Mask:
        """Return a mask of the memories that have every word of the quoted phrases, in any order."""
        mask = self.corpus.is_filled.copy()
        for term in {term for phrase in self.query.phrases for term in terms(phrase)}:
            mask &= self.corpus.mask_of(self._index.postings(term)[0])
        return mask

    def every_match(self, allowed: Mask) -> NDArray[np.intp]:
        """Return the slots that have the phrases' words, or else all of the query's, best first and then newest."""
        matching = allowed & self.eligible & self.corpus.is_filled
        if self.query.phrases:
            matching &= self.with_phrase_words()
        elif self.query.terms:
            matching &= self.scores.coverage >= _FULL_COVERAGE
        total = self.scores.total()
        slots = np.flatnonzero(self.corpus.best_of_each_topic(matching, total))
        return slots[np.lexsort((-self.corpus.time[slots], -total[slots]))]

    def best(self, allowed: Mask, count: int) -> list[Hit]:
        """Return the best `count` distinct texts, best first, and then the best hit of each of the top sessions."""
        corpus = self.corpus
        self.scores.parts.pop("aftermath", None)
        total = self.scores.total()
        self._raise_turns_after_failure(total, allowed)
        is_candidate = corpus.best_of_each_topic(self.eligible & allowed & corpus.is_filled, total)
        top = highest(total, is_candidate, OVERFETCH * count)
        digests = corpus.digest if self._dedupe_across_sessions else corpus.digest ^ corpus.session
        distinct = without_duplicates(top[np.argsort(-(total[top] + corpus.time_tiebreak[top]))], digests)
        self.has_more = int(np.count_nonzero(is_candidate)) > len(top) or len(distinct) > count
        # One huge session can fill the top by itself, so the best of other sessions join it.
        keys = (total + 1) * is_candidate
        peaks, starts = np.maximum.reduceat(keys, corpus.session_starts), np.append(corpus.session_starts, corpus.size)
        newest = np.maximum.reduceat(corpus.time_tiebreak, corpus.session_starts)
        session_bests = []
        for session in np.argsort(-(peaks + newest))[:_SESSIONS_REPRESENTED]:
            if peaks[session]:
                own = slice(starts[session], starts[session + 1])
                session_bests.append(own.start + np.argmax(keys[own] + corpus.time_tiebreak[own]))
        return self._hits(without_duplicates(np.append(distinct[:count], np.array(session_bests, np.intp)), digests))

    def _hits(self, slots: NDArray[np.intp]) -> list[Hit]:
        corpus, scores = self.corpus, self.scores
        parts = {name: values[slots].tolist() for name, values in scores.parts.items()}
        columns = (corpus.shown_as, corpus.seq_of, corpus.session, corpus.kind, corpus.time)
        measures = (scores.coverage, scores.near_coverage, scores.cosine)
        rows = zip(*(array[slots].tolist() for array in (*columns, *measures)), strict=True)
        return [
            Hit(
                seq,
                matched_seq,
                session,
                kind == KIND_CODES["note"],
                time,
                {name: values[number] for name, values in parts.items() if values[number]},
                coverage,
                near_coverage,
                None if math.isnan(cosine) else cosine,
            )
            for number, (seq, matched_seq, session, kind, time, coverage, near_coverage, cosine) in enumerate(rows)
        ]

    def _add_part(self, name: str, bonus: Floats) -> None:
        self.scores.parts[name] = bonus
        self.eligible |= bonus > 0

    def _raise_turns_after_failure(self, total: Floats, allowed: Mask) -> None:
        """If the best match is a failure, raise what was done next to just below it. This updates `total`."""
        top = int(np.argmax(total * allowed))
        if self.corpus.failed[top] and self.scores.coverage[top] > 0:
            bonus = np.zeros(self.corpus.size, np.float32)
            after = slice(top + 1, top + 1 + _TURNS_AFTER_FAILURE)
            bonus[after] = np.maximum(self._weights.after_failure * total[top] - total[after], 1e-6)
            self._add_part("aftermath", bonus)
            total += bonus


def without_duplicates(slots: NDArray[np.intp], digests: NDArray[np.int64]) -> NDArray[np.intp]:
    """Return the first slot of each digest, in their order."""
    return slots[np.sort(np.unique(digests[slots], return_index=True)[1])]
